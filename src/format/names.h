/* The names that a format and its usual readers can take. Every call is pure, and refuses with
 * SM_INVALID. A name is refused only where a reader is known to fail on it or to misread it. */
#pragma once

#include "format/sink.h"

/* An array's name with the groups above it, in the output at the absolute `path`. */
sm_status sm_names_check_array(sm_format format, const char *path, const char *name, sm_error *err);

/* The names of an array, of its dimensions and of its attributes. */
sm_status sm_names_check_target(sm_format format, const char *path, const sm_target *target,
                                sm_error *err);

sm_status sm_names_check_attrs(sm_format format, const sm_attrs *attrs, sm_error *err);
