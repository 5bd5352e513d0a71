/* The arrays that one input gives: their names, types, labels and chunks. */
#pragma once

#include "format/sink.h"
#include "plan/program.h"

typedef enum { SM_ROLE_COORDINATE, SM_ROLE_STATISTIC, SM_ROLE_ARRAY } sm_role;

typedef struct {
    sm_role role;
    sm_target target;
    size_t stat; /* of a statistic */

    /* Of a coordinate: its values, in which the first `dropped` axes have one position. */
    sm_view view;
    int dropped;
    sm_axes axes; /* of the frame, that it runs along */
    bool listed;  /* in the `coordinates` attribute */
    bool own;     /* it is made for this array, so no other can share it */
} sm_member;

typedef struct {
    const sm_spec *spec;
    const sm_input *input;
    sm_program program;
    sm_format format;
    const char *dataset;
    const sm_unpacking *unpacking; /* for arithmetic, of what the view leaves; or NULL */
    bool level; /* of an OME-Zarr image, whose levels share their axes' names but not their lengths
                 */
    sm_member *members; /* coordinates, statistics, the array: the order of publishing */
    size_t member_count;
    const sm_member *selected; /* all coordinates, also those that only statistics' axes had */
    size_t selected_count;
} sm_result;

/* Fills in all but the chunks. Everything lives in `arena`. */
sm_status sm_result_make(const sm_spec *spec, const sm_input *input, sm_format format,
                         const char *dataset, sm_arena *arena, sm_notes *notes, sm_result *result,
                         sm_error *err);

/* The main array, or NULL. */
sm_member *sm_result_array(const sm_result *result);

/* Adds the coordinates as they are seen through `view`, which is the frame after the
 * last step. `dims` has a name for each of its axes that is not dropped. */
sm_status sm_result_add_coordinates(sm_result *result, const sm_view *view, const char *const *dims,
                                    sm_arena *arena, sm_notes *notes, sm_error *err);

/* Appends a zeroed member. Earlier ones may move. */
sm_status sm_result_add(sm_result *result, sm_role role, const char *last_part, sm_arena *arena,
                        sm_member **member, sm_error *err);

bool sm_format_holds(sm_format format, sm_type type);
