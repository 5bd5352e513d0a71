/* Dates in the calendars of the CF conventions, as cftime has them. All local. */
#pragma once

#include "base/text.h"
#include "format/unpack.h"

typedef enum {
    SM_CALENDAR_STANDARD, /* Julian up to 1582-10-04, and Gregorian from the next day, the 15th */
    SM_CALENDAR_PROLEPTIC,
    SM_CALENDAR_JULIAN,
    SM_CALENDAR_NO_LEAP,
    SM_CALENDAR_ALL_LEAP,
    SM_CALENDAR_360_DAY,
    SM_CALENDAR_UNKNOWN
} sm_calendar;

/* NULL is the standard one. */
sm_calendar sm_calendar_named(const char *name);
const char *sm_calendar_name(sm_calendar calendar);

/* Nanoseconds since its calendar's 1970-01-01. Its year has at most six digits. */
typedef sm_int128 sm_instant;

#define SM_SECOND INT64_C(1000000000)
#define SM_MINUTE (60 * SM_SECOND)
#define SM_HOUR (3600 * SM_SECOND)
#define SM_DAY (86400 * SM_SECOND)
#define SM_NO_INSTANT (-((sm_instant)1 << 120)) /* a missing time */

/* The standard and the Julian calendar have no year 0. */
typedef struct {
    int year, month, day; /* the last two count from 1 */
    int64_t clock;        /* nanoseconds since midnight */
} sm_date;

sm_date sm_date_at(sm_calendar calendar, sm_instant instant);

/* A day or a clock that is too great runs on into the next month or day. */
sm_instant sm_date_instant(sm_calendar calendar, sm_date date);

/* Midnight on the first of the month that is `months` after the date's, or before it. */
sm_date sm_month_start(sm_calendar calendar, sm_date date, int months);

int sm_days_in_month(sm_calendar calendar, sm_date date);
int sm_day_of_year(sm_calendar calendar, sm_date date); /* from 1 */
int sm_day_of_week(sm_calendar calendar, sm_date date); /* Monday is 0 */

/* The time that a date or a part of one covers, such as all of "2020-02". */
typedef struct {
    sm_instant start, end; /* the end is not part of it */
} sm_period;

/* Reads "2020-02-03T12:30:05.25", "2020-02-03 12:30" or "20200203", of which any end may be left
 * off. Gives false if it is something else, or the calendar has no such day. */
bool sm_period_parse(sm_calendar calendar, const char *text, sm_period *period);

/* "2001-01-03", or "2001-01-03 12:00:00.5" if it is not midnight. */
sm_phrase sm_show_instant(sm_calendar calendar, sm_instant instant);
