/* A run's report as one HTML page that needs no script and no other file. All local. */
#pragma once

#include "cli/fields.h"

/* Appends the whole page. */
void sm_page_render(sm_text *out, json_t *report);

/* Its sections with pictures. */
void sm_page_add_previews(sm_text *out, const json_t *report);
void sm_page_add_ranks(sm_text *out, const json_t *report);
void sm_page_add_graph(sm_text *out, const json_t *plan);

/* Colours that are told apart easily, counted from 1; grey for 0. */
const char *sm_page_colour(uint64_t number);
