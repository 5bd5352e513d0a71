/* What `info` knows of a file is a *listing*, the JSON that docs/command-line.md describes. All
 * local. */
#pragma once

#include "cli/fields.h"

/* Notes in `differences`, which is an object, how a later file's listing differs from the first. */
void sm_listing_compare(const json_t *first, const json_t *other, json_t *differences);

/* Attributes are shown if the listing has them. */
void sm_listing_describe(sm_text *out, const json_t *listing);
