/* Reading the library's JSON and putting it in words. What is missing reads as "" or 0.
 * All local. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* The caller releases `*json` with json_decref. */
sm_status sm_fields_parse(const char *text, json_t **json, sm_error *err);

const char *sm_field_text(const json_t *object, const char *key);
double sm_field_number(const json_t *object, const char *key);
uint64_t sm_field_count(const json_t *object, const char *key);
sm_phrase sm_field_bytes(const json_t *object, const char *key);

/* A list of extents as "[64, 8192]", or `otherwise` if the field is no list. */
sm_phrase sm_field_shape(const json_t *object, const char *key, const char *otherwise);

/* The item's text, or "" if it is none. */
const char *sm_item_text(const json_t *list, size_t index);

/* The first `most` arrays of a plan, with results before statistics and those before coordinates.
 * The caller releases the list with json_decref. */
json_t *sm_leading_arrays(const json_t *plan, size_t most);

/* Appends text from a user's files in the way that is safe for its destination. */
typedef void sm_quoter(sm_text *out, const char *string);

/* Of an array in a plan or a preview: "out.zarr: group/x", and "channel, time". */
void sm_describe_place(sm_text *out, const json_t *array, sm_quoter *escape);
void sm_describe_dims(sm_text *out, const json_t *array, sm_quoter *escape);

/* "(time: 12, lat: 90)", or "[12, 90]" if no axis has a name. */
void sm_describe_axes(sm_text *out, const json_t *array, sm_quoter *escape);

/* Appends a line for each coordinate of a plan: "lat: -30 to 45 degrees_north". */
void sm_describe_ranges(sm_text *out, const json_t *plan, const char *indent, sm_quoter *escape);

/* Whether any axis of the array has a name. */
bool sm_has_dims(const json_t *array);

sm_phrase sm_show_seconds(double seconds);                 /* 0.25 s, 3 min 20 s */
sm_phrase sm_show_count(uint64_t count, const char *noun); /* 1 rank, 2 passes */

/* The parts into which a report divides each rank's time. */
enum { SM_PHASE_COUNT = 6 };
extern const char *const sm_phases[SM_PHASE_COUNT];

/* The sum of a field over the ranks of a report. */
uint64_t sm_ranks_total(const json_t *report, const char *key);

/* The largest value of a field among the ranks of a report. */
uint64_t sm_ranks_most(const json_t *report, const char *key);
