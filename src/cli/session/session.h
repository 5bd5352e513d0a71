/* The `session` command, which tells the Python package what a line gives without running it.
 * All local.
 *
 * Each line of standard input is a request in JSON, and draws one line of JSON on standard output:
 *
 *   {"check": JOB}     reads a job's keys, and looks at no file
 *   {"open": JOB}      scans the job's one input, and describes it
 *   {"line": TEXT, "operands": {NAME: HANDLE}, "result": NAME}   describes what the line assigns
 *   {"details": HANDLE}   an object's members, and an array's coordinates and attributes
 *
 * The answer has `warnings`, and either `value` or `error`. Objects stay until the session ends, so
 * an input is scanned once and a line is run once. An error comes with `crowded` if earlier lines
 * may be its cause, by having filled the graph. The package and the program are installed together,
 * and nothing else relies on this exchange. */
#pragma once

#include "script/object.h"

#include <jansson.h>

/* Answers until standard input ends. */
sm_status sm_command_session(sm_error *err);

/* The objects that have been described. A handle is a position among them. */
typedef struct {
    sm_graph *graph;
    sm_object *items;
    size_t count;
} sm_kept_objects;

/* Keeps the object and its items. Gives its `kind`, its `handle` and what the kind has, or NULL if
 * memory runs out. */
json_t *sm_object_json(sm_kept_objects *kept, sm_object object);

/* Reads the ends of an array's coordinates. NULL if memory runs out. */
json_t *sm_object_details_json(sm_graph *graph, sm_object object);
