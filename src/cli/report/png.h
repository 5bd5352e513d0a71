/* Pictures inside the page. All local. */
#pragma once

#include "base/text.h"

typedef struct {
    uint8_t rgb[256][3];
} sm_palette;

/* Appends a PNG as a data URI. `pixels` holds rows of indices into the palette. */
void sm_png_append_uri(sm_text *out, const uint8_t *pixels, uint32_t rows, uint32_t columns,
                       const sm_palette *palette);
