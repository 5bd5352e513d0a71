/* What the program can be asked to do. */
#pragma once

#include "base/text.h"
#include "cli/arguments.h"

/* Local, and without MPI. Each appends its answer, for standard output, to `out`. */
void sm_command_help(sm_command command, sm_text *out);
void sm_command_version(sm_text *out);
sm_status sm_command_plan(const sm_arguments *args, sm_text *out, sm_error *err);
sm_status sm_command_info(const sm_arguments *args, sm_text *out, sm_error *err);

/* Collective: `run` and `verify`, from the start of MPI to its end, with all their messages.
 * `parsed` and `err` are the outcome of reading the command line. */
sm_status sm_command_run(const sm_arguments *args, sm_status parsed, sm_error *err);
