/* The command line, and the job that it describes. Every call is local. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef enum {
    SM_COMMAND_NONE,
    SM_COMMAND_RUN,
    SM_COMMAND_VERIFY,
    SM_COMMAND_PLAN,
    SM_COMMAND_INFO,
    SM_COMMAND_SESSION,
    SM_COMMAND_COUNT
} sm_command;

/* The texts are borrowed from argv. */
typedef struct {
    sm_command command;
    const char *path;      /* the job file, which is - for standard input; may be NULL */
    const char **patterns; /* what `info` describes */
    size_t pattern_count;
    const char **settings; /* each KEY=VALUE */
    size_t setting_count;
    const char *report;
    int ranks;
    bool help, version, overwrite, restart, quiet, json, attrs;
} sm_arguments;

/* After a failure, `args->command` is still set if the command itself was understood. */
sm_status sm_arguments_parse(int argc, char **argv, sm_arena *arena, sm_arguments *args,
                             sm_error *err);

/* Loads the job file, if any, and applies the settings. The caller frees `*job` in any case. */
sm_status sm_arguments_load_job(const sm_arguments *args, sm_job **job, sm_error *err);
