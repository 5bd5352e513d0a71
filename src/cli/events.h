/* Lines of JSON on standard output, for a program that follows a run. All local.
 *
 * A reader that has gone away is no reason to end a job, so the events of a run cannot fail. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

/* Prints one line at once, and releases `json`. Gives false if it is NULL or cannot be written. */
bool sm_event_print(json_t *json);

void sm_event_progress(const sm_progress *progress);
void sm_event_message(sm_message_kind kind, const char *text);
void sm_event_report(json_t *report);
