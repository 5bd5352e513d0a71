/* Times as the CF conventions store them: "hours since 2001-01-03", in some calendar. All local. */
#pragma once

#include "labels/date.h"

/* "days since 2001-01-01", and "days". Both accept NULL. */
bool sm_units_are_time(const char *units);
bool sm_units_are_span(const char *units);

/* The nanoseconds in "days", or 0 if the units are no span of time. */
int64_t sm_span_unit(const char *units);

typedef struct {
    sm_calendar calendar;
    int64_t unit; /* in nanoseconds */
    sm_instant epoch;
} sm_time_units;

/* Gives false if the units or the calendar are not understood. Both may be NULL. */
bool sm_time_units_read(const char *text, const char *calendar, sm_time_units *units);

/* Whole numbers are exact. Fractions of units over a second are rounded to microseconds, as cftime
 * does it. Gives false for NaN, and if the year has over six digits. */
bool sm_time_decode(const sm_time_units *units, long double value, sm_instant *instant);
long double sm_time_encode(const sm_time_units *units, sm_instant instant);

/* Whether two names mean one calendar. NULL is the standard one. */
bool sm_same_calendar(const char *a, const char *b);

/* Whether they are one, or are the two that count the days since 1582-10-15 alike. */
bool sm_calendars_meet(const char *a, const char *b);

/* How to express times, or spans of time, in `from` units in `to` units; zeroed if they mean the
 * same. Both give false if the units or the calendars are not understood. */
bool sm_retiming_between(const char *from, const char *from_calendar, const char *to,
                         const char *to_calendar, sm_retiming *retiming);
bool sm_retiming_of_spans(const char *from, const char *to, sm_retiming *retiming);

/* Writes a time as "2001-01-03", or "2001-01-03 12:00:00.5" if it is not midnight. Gives false if
 * the units or the calendar are not understood, or the year has over six digits. */
bool sm_show_time(long double time, const char *units, const char *calendar, sm_phrase *date);
