#include "labels/calendar.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { STANDARD, PROLEPTIC, JULIAN, NO_LEAP, ALL_LEAP, DAYS_360, UNKNOWN } calendar_kind;

#define SECOND INT64_C(1000000000) /* everything is counted in nanoseconds */
#define DAY (86400 * SECOND)

typedef struct {
    int64_t unit;
    sm_int128 epoch;
} time_units;

static calendar_kind calendar_named(const char *name)
{
    static const struct {
        const char *name;
        calendar_kind kind;
    } known[] = {
        {"standard", STANDARD}, {"gregorian", STANDARD}, {"proleptic_gregorian", PROLEPTIC},
        {"julian", JULIAN},     {"noleap", NO_LEAP},     {"365_day", NO_LEAP},
        {"all_leap", ALL_LEAP}, {"366_day", ALL_LEAP},   {"360_day", DAYS_360}};
    for (size_t i = 0; name && i < SM_COUNT(known); i++)
        if (strcasecmp(name, known[i].name) == 0) return known[i].kind;
    return name ? UNKNOWN : STANDARD;
}

bool sm_same_calendar(const char *a, const char *b)
{
    const calendar_kind kind = calendar_named(a);
    return kind == calendar_named(b) && (kind != UNKNOWN || strcasecmp(a, b) == 0);
}

bool sm_calendars_meet(const char *a, const char *b)
{
    return sm_same_calendar(a, b) ||
           (calendar_named(a) <= PROLEPTIC && calendar_named(b) <= PROLEPTIC);
}

bool sm_units_are_time(const char *units)
{
    return units && strcasestr(units, " since ");
}

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Days from an origin of the calendar's own. Years begin in March, so a leap day comes last. */
static int64_t day_number(calendar_kind calendar, int64_t year, int64_t month, int64_t day)
{
    if (calendar == DAYS_360) return (year * 12 + month) * 30 + day;
    if (calendar == STANDARD) {
        calendar = year * 10000 + month * 100 + day < 15821015 ? JULIAN : PROLEPTIC;
        year += year < 0; /* it has no year 0 */
    } else if (calendar == JULIAN) {
        year += year < 0;
    }
    const int64_t y = year - (month < 3), days = 365 * y + (153 * ((month + 9) % 12) + 2) / 5 + day;
    if (calendar == NO_LEAP) return days;
    if (calendar == ALL_LEAP) return days + y;
    if (calendar == JULIAN) return days + floor_div(y, 4) - 2; /* to meet the Gregorian in 1582 */
    return days + floor_div(y, 4) - floor_div(y, 100) + floor_div(y, 400);
}

static int64_t unit_named(const char *word, size_t length)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"week", 7 * DAY},
                 {"day", DAY},
                 {"d", DAY},
                 {"hour", 3600 * SECOND},
                 {"hr", 3600 * SECOND},
                 {"h", 3600 * SECOND},
                 {"minute", 60 * SECOND},
                 {"min", 60 * SECOND},
                 {"second", SECOND},
                 {"sec", SECOND},
                 {"s", SECOND},
                 {"millisecond", 1000000},
                 {"msec", 1000000},
                 {"ms", 1000000},
                 {"microsecond", 1000},
                 {"usec", 1000},
                 {"us", 1000},
                 {"nanosecond", 1},
                 {"nsec", 1},
                 {"ns", 1}};
    for (size_t i = 0; i < SM_COUNT(units); i++) {
        const size_t known = strlen(units[i].name);
        const bool plural = length == known + 1 && tolower((unsigned char)word[known]) == 's';
        if ((length == known || plural) && strncasecmp(word, units[i].name, known) == 0)
            return units[i].nanoseconds;
    }
    return 0;
}

/* With no epoch to show that it is a time, a symbol's case counts, and it has no plural: "S" is a
 * conductance and "ds" a tenth of a second. */
static int64_t span_named(const char *units)
{
    const size_t length = units ? strlen(units) : 0;
    if (length == 0) return 0;
    if (length <= 2 && !sm_same_text(units, "d") && !sm_same_text(units, "h") &&
        !sm_same_text(units, "hr") && !sm_same_text(units + (strchr("mun", *units) != NULL), "s"))
        return 0;
    return unit_named(units, length);
}

bool sm_units_are_span(const char *units)
{
    return span_named(units) != 0;
}

/* Takes one of the `marks` (unless there are none) and the number after it, if both are there. */
static bool take_number(const char **text, const char *marks, int64_t *number)
{
    const char *digits = *text + (*marks != '\0');
    if ((*marks && (!**text || !strchr(marks, **text))) || !isdigit((unsigned char)*digits))
        return false;
    const size_t length = strspn(digits, "0123456789");
    if (length > 9) return false;
    *number = strtol(digits, NULL, 10);
    *text = digits + length;
    return true;
}

/* The nanoseconds in "12:30:05.25 +01:00", of which any end may be left off. */
static bool parse_clock(const char *text, int64_t *nanoseconds)
{
    int64_t hour = 0, minute = 0, second = 0, fraction = 0, zone_hour = 0, zone_minute = 0;
    text += strspn(text, " Tt_");
    if (take_number(&text, "", &hour) && take_number(&text, ":", &minute) &&
        take_number(&text, ":", &second) && *text == '.')
        for (int64_t worth = SECOND / 10; isdigit((unsigned char)*++text); worth /= 10)
            fraction += (*text - '0') * worth;

    text += strspn(text, " ");
    text += strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0
                ? 3
                : toupper((unsigned char)*text) == 'Z';
    const int64_t sign = *text == '-' ? -1 : 1;
    const char *zone = text;
    if ((take_number(&text, "+-", &zone_hour) || take_number(&text, "", &zone_hour)) &&
        !take_number(&text, ":", &zone_minute) && text - zone > 3) {
        zone_minute = zone_hour % 100;
        zone_hour /= 100;
    }
    if (hour > 24 || minute > 59 || second > 60 || zone_hour > 24 || zone_minute > 59) return false;
    *nanoseconds =
        (((hour - sign * zone_hour) * 60 + minute - sign * zone_minute) * 60 + second) * SECOND +
        fraction;
    return text[strspn(text, " ")] == '\0';
}

static bool parse_units(const char *text, calendar_kind calendar, time_units *units)
{
    const char *since = strcasestr(text, " since ");
    text += strspn(text, " ");
    units->unit = unit_named(text, strcspn(text, " "));
    if (!since || !units->unit) return false;

    text = since + 6 + strspn(since + 6, " ");
    int64_t year, month = 1, day = 1, clock;
    if (take_number(&text, "-", &year))
        year = -year;
    else if (!take_number(&text, "", &year))
        return false;
    if (take_number(&text, "-", &month)) take_number(&text, "-", &day);
    if (llabs(year) > 999999 || month < 1 || month > 12 || day < 1 || day > 31 ||
        !parse_clock(text, &clock))
        return false;
    units->epoch = (sm_int128)day_number(calendar, year, month, day) * DAY + clock;
    return true;
}

static int64_t common_divisor(int64_t a, sm_int128 b)
{
    int64_t rest = llabs((int64_t)(b % a));
    while (rest) {
        const int64_t next = a % rest;
        a = rest;
        rest = next;
    }
    return a;
}

static sm_retiming retiming_of(time_units a, time_units b)
{
    const int64_t common = common_divisor(common_divisor(a.unit, b.unit), a.epoch - b.epoch);
    return (sm_retiming){.offset = (a.epoch - b.epoch) / common,
                         .factor = a.unit / common,
                         .divisor = b.unit / common};
}

bool sm_retiming_between(const char *from, const char *from_calendar, const char *to,
                         const char *to_calendar, sm_retiming *retiming)
{
    const calendar_kind kind = calendar_named(from_calendar), wanted = calendar_named(to_calendar);
    time_units a, b;
    if (kind == UNKNOWN || !sm_calendars_meet(from_calendar, to_calendar) ||
        !parse_units(from, kind, &a) || !parse_units(to, wanted, &b))
        return false;
    *retiming = kind == wanted && a.unit == b.unit && a.epoch == b.epoch ? (sm_retiming){0}
                                                                         : retiming_of(a, b);
    if (kind == wanted) return true;
    const sm_int128 reform = (sm_int128)day_number(PROLEPTIC, 1582, 10, 15) * DAY;
    retiming->bounded = true;
    retiming->earliest = (double)((long double)(reform - a.epoch) / a.unit);
    return true;
}

bool sm_retiming_of_spans(const char *from, const char *to, sm_retiming *retiming)
{
    const time_units a = {.unit = span_named(from)}, b = {.unit = span_named(to)};
    if (!a.unit || !b.unit) return false;
    *retiming = a.unit == b.unit ? (sm_retiming){0} : retiming_of(a, b);
    return true;
}

static void show_date(calendar_kind calendar, int64_t days, sm_phrase *date)
{
    int64_t year = -2000000, month = 12, day = 31;
    for (int64_t step = 1 << 21; step > 0; step /= 2)
        if (day_number(calendar, year + step, 1, 1) <= days) year += step;
    if (year == 0 && (calendar == STANDARD || calendar == JULIAN)) year = -1; /* the same year */
    while (day_number(calendar, year, month, 1) > days) month--;
    while (day_number(calendar, year, month, day) != days) day--;
    sm_phrase_append(date, "%04lld-%02lld-%02lld", (long long)year, (long long)month,
                     (long long)day);
}

bool sm_show_time(long double time, const char *units, const char *calendar, sm_phrase *date)
{
    const calendar_kind kind = calendar_named(calendar);
    time_units parsed;
    if (kind == UNKNOWN || !sm_units_are_time(units) || !parse_units(units, kind, &parsed) ||
        !(fabsl(time * parsed.unit + (long double)parsed.epoch) < 3.6e8L * DAY))
        return false;
    /* A fraction of the unit comes from a float, whose last digits are noise. */
    const long double whole = floorl(time), grain = parsed.unit > SECOND ? 1e6L : 1;
    const sm_int128 at = parsed.epoch + (sm_int128)whole * parsed.unit +
                         (sm_int128)(rintl((time - whole) * parsed.unit / grain) * grain);
    const int64_t clock = (int64_t)((at % DAY + DAY) % DAY);
    *date = (sm_phrase){""};
    show_date(kind, (int64_t)((at - clock) / DAY), date);
    const int seconds = (int)(clock / SECOND);
    if (clock)
        sm_phrase_append(date, " %02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    int fraction = (int)(clock % SECOND), digits = 9;
    for (; fraction && fraction % 10 == 0; fraction /= 10) digits--;
    if (fraction) sm_phrase_append(date, ".%0*d", digits, fraction);
    return true;
}
