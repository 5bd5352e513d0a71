/* The closing words of a run. */
#pragma once

#include <jansson.h>

/* Local. Says on standard error what was written or verified, and where the time went. */
void sm_summary_print(const json_t *report);
