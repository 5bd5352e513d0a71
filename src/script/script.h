/* Runs the lines of `compute`, which builds the graph's nodes. All local. */
#pragma once

#include "script/object.h"

typedef struct {
    const char *name;
    const struct sm_variable *variable;
} sm_script_input;

typedef struct {
    sm_assignment *assignments; /* in the order of the lines */
    size_t assignment_count;
    struct sm_interpreter *interpreter;
} sm_script;

/* Everything that it gives lives in the graph's arena. */
sm_status sm_script_run(sm_script *script, const sm_spec *spec, sm_graph *graph,
                        const sm_script_input *inputs, size_t input_count, sm_error *err);

/* Runs lines that see only `names`, a dict, and gives what `name` holds after them. */
sm_status sm_script_evaluate(const sm_syntax *lines, sm_graph *graph, sm_object names,
                             const char *name, sm_object *result, sm_error *err);

/* What an input's or an assigned name holds after the last line, as an array: a number or a list of
 * numbers becomes one. The message of a failure has no place. */
sm_status sm_script_array(const sm_script *script, const char *name,
                          const struct sm_variable **variable, sm_error *err);
