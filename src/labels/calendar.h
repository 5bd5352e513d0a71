/* Times as the CF conventions store them: "hours since 2001-01-03", in some calendar. All local. */
#pragma once

#include "format/unpack.h"

bool sm_units_are_time(const char *units);

/* Whether two names mean one calendar. NULL is the standard one. */
bool sm_same_calendar(const char *a, const char *b);

/* How to express times in `from` units in `to` units; zeroed if they mean the same. Gives false if
 * the units or the calendar are not understood. */
bool sm_retiming_between(const char *from, const char *to, const char *calendar,
                         sm_retiming *retiming);
