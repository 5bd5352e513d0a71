/* Finding and describing the arrays of one file. All local; what they give lives in `arena`. */
#pragma once

#include "catalog/series.h"

typedef struct {
    const char *path, *name;
    sm_array_info info;
    sm_array_labels labels;
    sm_unpacking unpacking; /* zeroed if the attributes make no sense and `strict` is off */
    const char *owner;      /* the array whose files it depends on; */
    uint64_t file_stamp;    /* without one, the stamp of `path`, or 0 */
} sm_description;

sm_status sm_describe(sm_handles *handles, const char *path, const char *name, bool strict,
                      sm_arena *arena, sm_description *array, sm_error *err);

/* Describes a coordinate, whose times must not pass through floats if they are integers. */
sm_status sm_describe_label(sm_handles *handles, const char *path, const char *name,
                            sm_arena *arena, sm_description *array, sm_error *err);

/* Describes the array of numbers that `pattern` means; if that is NULL, the file's only one.
 * `key` is the input's, for messages. */
sm_status sm_describe_data(sm_handles *handles, const char *path, const char *pattern,
                           const char *key, bool strict, sm_arena *arena, sm_description *array,
                           sm_error *err);

/* Describes the attribute `name` of the array or group that `pattern` means; if that is NULL, of
 * the root. It is named as in "u@time". */
sm_status sm_describe_attribute(sm_handles *handles, const char *path, const char *pattern,
                                const char *name, const char *key, sm_arena *arena,
                                sm_description *array, sm_error *err);

/* The name of the array that `pattern` means, as for sm_describe_data. */
sm_status sm_choose_array(sm_handles *handles, const char *path, const char *pattern,
                          const char *key, sm_arena *arena, const char **name, sm_error *err);

/* Adds the files that a described array depends on. */
sm_status sm_description_stamps(sm_handles *handles, const sm_description *array, sm_stamps *stamps,
                                sm_error *err);

/* Looks for `word` as CF does from the array `from`: in its group, then in those above. Gives NULL
 * if there is no such array. */
sm_status sm_find_relative(sm_source *source, const char *from, const char *word, sm_arena *arena,
                           const char **name, sm_error *err);

/* The name of the array `word` beside `data`, if that is NWB's and has one; else NULL. */
sm_status sm_find_nwb_sibling(sm_source *source, const sm_description *data, const char *word,
                              sm_arena *arena, const char **name, sm_error *err);

/* Gives the next word of a list of names, or NULL, and moves `*list` on. `*list` may be NULL. */
sm_status sm_next_word(const char **list, sm_arena *arena, const char **word, sm_error *err);

/* Whether these attributes name the array `last_part` as a coordinate, bounds or projection. */
bool sm_refers_to(const sm_attrs *attrs, const char *last_part);

/* The name that an unnamed axis gets in a format that needs one. It holds the length, so that it
 * cannot clash, and on input it counts as no name. */
sm_status sm_stand_in_name(int axis, uint64_t length, sm_arena *arena, const char **name,
                           sm_error *err);
bool sm_is_stand_in_name(const char *name);

/* "runs/a.h5: x" */
sm_phrase sm_show_array(const char *path, const char *name);
