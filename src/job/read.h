/* Reading the nodes of an unpacked job into the types of its spec. All local.
 *
 * A function that reads one value accepts NULL for a key that was left out, and then leaves the
 * default in its result. It also rewrites the node in its one standard spelling, so that jobs which
 * differ only in spelling get the same JSON and the same identity. */
#pragma once

#include "job/spec.h"
#include "job/yaml.h"

typedef struct {
    sm_arena *arena;
    sm_notes *notes;
    sm_error *err;
    const char *subject; /* "inputs.u", or NULL. Merges make one line part of several inputs. */
} sm_parser;

/* Fails at the node's place. */
#define sm_refuse(in, node, ...) \
    sm_fail_yaml((in)->err, sm_place_within(in, (node)->place, &(sm_phrase){""}), __VA_ARGS__)

/* The place with the subject after it, in `room`. */
sm_yaml_place sm_place_within(const sm_parser *in, sm_yaml_place place, sm_phrase *room);

/* Fails with "<key> must be <expected>, not <what it is>". */
#define sm_refuse_value(in, node, expected) (sm_value_error(in, node, expected), SM_INVALID)
void sm_value_error(const sm_parser *in, const sm_yaml *node, const char *expected);

/* Makes a node that was left empty a list or mapping without items. Gives whether the node is of
 * that kind now. */
bool sm_yaml_is(sm_yaml *node, sm_yaml_kind kind);

/* Treats one value as a list of one. */
sm_yaml *sm_yaml_values(sm_yaml *node, size_t *count);

/* Lists of words end with NULL, and match in any letter case. */
int sm_word_find(const char *const *words, const char *word); /* or -1 */

/* `; did you mean "center"?`, or nothing if no word is near. */
sm_phrase sm_show_nearest(const char *const *words, const char *word);

/* recipes.c: fails with a line of `compute` if one does the step or statistic `word`. */
sm_status sm_refuse_for_compute(const sm_parser *in, const sm_yaml *node, const char *noun,
                                const char *word);

sm_phrase sm_show_words(const char *const *words); /* a, b, c */

/* The keys of a section: "input", "steps", "center", "blosc" and so on. */
const char *const *sm_section_keys(const char *section);

/* Checks that the node is a mapping in which each key is one of the section's, once. */
sm_status sm_read_keys(const sm_parser *in, sm_yaml *map, const char *section);

/* Finds a key that has no default. `example` is a value to suggest. */
sm_status sm_require(const sm_parser *in, const sm_yaml *map, const char *key, const char *example,
                     sm_yaml **node);

/* 1 or 0 for a word such as "yes" or "off", else -1. */
int sm_yaml_truth(const sm_yaml *node);

sm_status sm_read_path(const sm_parser *in, const sm_yaml *node, const char **path); /* no URL */

/* A path, or an address in an object store. */
sm_status sm_read_location(const sm_parser *in, const sm_yaml *node, const char **path);
sm_status sm_read_bool(const sm_parser *in, sm_yaml *node, bool *value);
sm_status sm_read_word(const sm_parser *in, sm_yaml *node, const char *const *words, int *index);
sm_status sm_read_whole(const sm_parser *in, sm_yaml *node, long double least, long double most,
                        long double *value);
sm_status sm_read_int(const sm_parser *in, sm_yaml *node, int least, int most, int *value);
sm_status sm_read_real(const sm_parser *in, sm_yaml *node, double *value); /* finite */
sm_status sm_read_nonnegative(const sm_parser *in, sm_yaml *node, double *value);
sm_status sm_read_type(const sm_parser *in, sm_yaml *node, sm_type *type);

/* Replaces the node's text by a JSON number or truth value. */
sm_status sm_yaml_set_literal(const sm_parser *in, sm_yaml *node, const char *literal);

/* The name of an array, without slashes at either end. */
sm_status sm_read_dataset(const sm_parser *in, const sm_yaml *node, const char **name);

/* Whether `bytes` bytes of a name are "", "." or "..", which would lead to another array. */
bool sm_part_is_unusable(const char *part, size_t bytes);

/* Refuses a node that speaks of more axes than an array can have. */
sm_status sm_check_axis_count(const sm_parser *in, const sm_yaml *node, size_t count);

sm_status sm_read_axis(const sm_parser *in, sm_yaml *node, sm_axis_ref *axis);

/* One axis, a list of them, or "all". */
sm_status sm_read_axes(const sm_parser *in, sm_yaml *node, sm_axis_list *axes);

/* The axis that the key of item `index` names. Refuses one that an earlier key has named. */
sm_status sm_read_axis_key(const sm_parser *in, const sm_yaml *map, size_t index,
                           sm_axis_ref *axis);

sm_status sm_read_transpose(const sm_parser *in, sm_yaml *node, sm_axis_list *axes);
sm_status sm_read_selection(const sm_parser *in, sm_yaml *node, sm_selection *selection);

/* One position or a list of them, as a selector of the list kind. */
sm_status sm_read_positions(const sm_parser *in, sm_yaml *node, sm_selector *selector);

/* Checks the braces in output.path and a dataset, which is NULL if not given: that their fields
 * mean something in this job, and give each run of it a destination of its own. */
sm_status sm_check_fields(const sm_parser *in, const sm_yaml *path, const sm_yaml *dataset,
                          const sm_spec *spec, bool *per_file);

/* Fills {array}, and leaves the other fields. */
sm_status sm_fill_array_field(const sm_parser *in, const char *array, const char *pattern,
                              const char **text);

sm_status sm_read_grid(const sm_parser *in, sm_yaml *node, sm_grid_spec *grid);
sm_compressor sm_default_compressor(sm_compression kind);
sm_status sm_read_compressor(const sm_parser *in, sm_yaml *node, sm_compressor *compressor,
                             const char **where);

/* What the node says is laid over what `attrs` holds already. */
sm_status sm_read_attrs(const sm_parser *in, sm_yaml *map, sm_attrs_spec *attrs);

/* Checks, once they are read, that an array's dataset, chunks, shards and compressor suit each
 * other and the format. Each is that of the mapping `own`, or else that of the output. */
sm_status sm_check_storage(const sm_parser *in, const sm_yaml *output, const sm_yaml *own,
                           sm_format format);

/* The sections. The output is read last, as it is checked against the others. */
sm_status sm_read_input(const sm_parser *in, sm_yaml *map, sm_input_spec *input);
sm_status sm_read_generate(const sm_parser *in, sm_yaml *map, const sm_recipe **recipe);
sm_status sm_read_raw(const sm_parser *in, sm_yaml *map, const sm_raw **raw);
sm_status sm_read_compute(const sm_parser *in, const sm_yaml *root, sm_spec *spec); /* and inputs */
sm_status sm_read_steps(const sm_parser *in, sm_yaml *list, sm_spec *spec);
sm_status sm_read_statistics(const sm_parser *in, sm_yaml *map, sm_spec *spec);
sm_status sm_read_output(const sm_parser *in, sm_yaml *map, sm_spec *spec);
sm_status sm_read_multiscale(const sm_parser *in, sm_yaml *map, sm_output_spec *output);
sm_status sm_read_arrays(const sm_parser *in, const sm_yaml *map, sm_spec *spec); /* the output's */

void sm_warn_of_unused_inputs(const sm_parser *in, const sm_spec *spec);
