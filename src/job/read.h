/* Reading the nodes of an unpacked job into the types of its spec. All local.
 *
 * A function that reads one value accepts NULL for a key that was left out, and then leaves the
 * default in its result. It also rewrites the node in its one standard spelling, so that jobs which
 * differ only in spelling get the same JSON and the same identity. */
#pragma once

#include "job/node.h"
#include "job/spec.h"

typedef struct {
    sm_arena *arena;
    sm_notes *notes;
    sm_error *err;
} sm_parser;

/* Fails at the node's place. */
#define sm_refuse(in, node, ...) sm_fail_at((in)->err, (node)->place, __VA_ARGS__)

/* Fails with "<key> must be <expected>, not <what it is>". */
#define sm_refuse_value(in, node, expected) (sm_value_error(in, node, expected), SM_INVALID)
void sm_value_error(const sm_parser *in, const sm_node *node, const char *expected);

/* Makes a node that was left empty a list or mapping without items. Gives whether the node is of
 * that kind now. */
bool sm_node_is(sm_node *node, sm_node_kind kind);

/* Treats one value as a list of one. */
sm_node *sm_node_values(sm_node *node, size_t *count);

/* Lists of words end with NULL, and match in any letter case. */
int sm_word_find(const char *const *words, const char *word); /* or -1 */
const char *sm_word_nearest(const char *const *words, const char *word);
sm_phrase sm_show_words(const char *const *words); /* a, b, c */

/* The keys of a section: "input", "steps", "center", "blosc" and so on. */
const char *const *sm_section_keys(const char *section);

/* Checks that the node is a mapping in which each key is one of the section's, once. */
sm_status sm_read_keys(const sm_parser *in, sm_node *map, const char *section);

/* Finds a key that has no default. `example` is a value to suggest. */
sm_status sm_require(const sm_parser *in, const sm_node *map, const char *key, const char *example,
                     sm_node **node);

/* 1 or 0 for a word such as "yes" or "off", else -1. */
int sm_node_truth(const sm_node *node);

sm_status sm_read_path(const sm_parser *in, const sm_node *node, const char **path); /* no URL */
sm_status sm_read_bool(const sm_parser *in, sm_node *node, bool *value);
sm_status sm_read_word(const sm_parser *in, sm_node *node, const char *const *words, int *index);
sm_status sm_read_whole(const sm_parser *in, sm_node *node, long double least, long double most,
                        long double *value);
sm_status sm_read_int(const sm_parser *in, sm_node *node, int least, int most, int *value);
sm_status sm_read_real(const sm_parser *in, sm_node *node, double *value); /* finite */
sm_status sm_read_nonnegative(const sm_parser *in, sm_node *node, double *value);
sm_status sm_read_type(const sm_parser *in, sm_node *node, sm_type *type);

/* Replaces the node's text by a JSON number or truth value. */
sm_status sm_node_set_literal(const sm_parser *in, sm_node *node, const char *literal);

/* The name of an array, without slashes at either end. */
sm_status sm_read_dataset(const sm_parser *in, const sm_node *node, const char **name);

/* Whether `bytes` bytes of a name are "", "." or "..", which would lead to another array. */
bool sm_part_is_unusable(const char *part, size_t bytes);

/* Refuses a node that speaks of more axes than an array can have. */
sm_status sm_check_axis_count(const sm_parser *in, const sm_node *node, size_t count);

sm_status sm_read_axis(const sm_parser *in, sm_node *node, sm_axis_ref *axis);

/* One axis, a list of them, or "all". */
sm_status sm_read_axes(const sm_parser *in, sm_node *node, sm_axis_list *axes);

/* The axis that the key of item `index` names. Refuses one that an earlier key has named. */
sm_status sm_read_axis_key(const sm_parser *in, const sm_node *map, size_t index,
                           sm_axis_ref *axis);

sm_status sm_read_transpose(const sm_parser *in, sm_node *node, sm_axis_list *axes);
sm_status sm_read_selection(const sm_parser *in, sm_node *node, sm_selection *selection);

/* One position or a list of them, as a selector of the list kind. */
sm_status sm_read_positions(const sm_parser *in, sm_node *node, sm_selector *selector);

/* Checks the braces in output.path or output.dataset, and adds what they hold to `*fields`. */
enum { SM_FIELD_NAME = 1, SM_FIELD_STEM = 2, SM_FIELD_PARENT = 4 };
sm_status sm_read_template(const sm_parser *in, const sm_node *node, unsigned *fields);

/* The sections. The output is read last, as it is checked against the others. */
sm_status sm_read_input(const sm_parser *in, sm_node *map, sm_input_spec *input);
sm_status sm_read_generate(const sm_parser *in, sm_node *map, const sm_recipe **recipe);
sm_status sm_read_steps(const sm_parser *in, sm_node *list, sm_spec *spec);
sm_status sm_read_statistics(const sm_parser *in, sm_node *map, sm_spec *spec);
sm_status sm_read_output(const sm_parser *in, sm_node *map, sm_spec *spec);
