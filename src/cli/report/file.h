/* The file that --report names. Every call is local. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

bool sm_report_is_html(const char *path);

/* Finds out before a run whether its report could be written, and makes the folder for it.
 * `job_path` may be NULL. */
sm_status sm_report_prepare(const char *path, const char *job_path, sm_error *err);

/* Writes the report, given both as text and parsed. It appears whole or not at all. */
sm_status sm_report_save(const char *path, const char *text, json_t *report, sm_error *err);
