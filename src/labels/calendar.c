#include "labels/calendar.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool sm_same_calendar(const char *a, const char *b)
{
    const sm_calendar kind = sm_calendar_named(a);
    return kind == sm_calendar_named(b) && (kind != SM_CALENDAR_UNKNOWN || strcasecmp(a, b) == 0);
}

bool sm_calendars_meet(const char *a, const char *b)
{
    return sm_same_calendar(a, b) || (sm_calendar_named(a) <= SM_CALENDAR_PROLEPTIC &&
                                      sm_calendar_named(b) <= SM_CALENDAR_PROLEPTIC);
}

bool sm_units_are_time(const char *units)
{
    return units && strcasestr(units, " since ");
}

static int64_t unit_named(const char *word, size_t length)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {
        {"week", 7 * SM_DAY},  {"day", SM_DAY},    {"d", SM_DAY},         {"hour", SM_HOUR},
        {"hr", SM_HOUR},       {"h", SM_HOUR},     {"minute", SM_MINUTE}, {"min", SM_MINUTE},
        {"second", SM_SECOND}, {"sec", SM_SECOND}, {"s", SM_SECOND},      {"millisecond", 1000000},
        {"msec", 1000000},     {"ms", 1000000},    {"microsecond", 1000}, {"usec", 1000},
        {"us", 1000},          {"nanosecond", 1},  {"nsec", 1},           {"ns", 1}};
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
int64_t sm_span_unit(const char *units)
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
    return sm_span_unit(units) != 0;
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
        for (int64_t worth = SM_SECOND / 10; isdigit((unsigned char)*++text); worth /= 10)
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
        (((hour - sign * zone_hour) * 60 + minute - sign * zone_minute) * 60 + second) * SM_SECOND +
        fraction;
    return text[strspn(text, " ")] == '\0';
}

bool sm_time_units_read(const char *text, const char *calendar, sm_time_units *units)
{
    units->calendar = sm_calendar_named(calendar);
    if (!text || units->calendar == SM_CALENDAR_UNKNOWN) return false;
    const char *since = strcasestr(text, " since ");
    text += strspn(text, " ");
    units->unit = unit_named(text, strcspn(text, " "));
    if (units->calendar == SM_CALENDAR_360_DAY && strncasecmp(text, "months ", 7) == 0)
        units->unit = 30 * SM_DAY;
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
    units->epoch =
        sm_date_instant(units->calendar, (sm_date){(int)year, (int)month, (int)day, clock});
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

static sm_retiming retiming_of(sm_time_units a, sm_time_units b)
{
    const int64_t common = common_divisor(common_divisor(a.unit, b.unit), a.epoch - b.epoch);
    return (sm_retiming){.offset = (a.epoch - b.epoch) / common,
                         .factor = a.unit / common,
                         .divisor = b.unit / common};
}

bool sm_retiming_between(const char *from, const char *from_calendar, const char *to,
                         const char *to_calendar, sm_retiming *retiming)
{
    sm_time_units a, b;
    if (!sm_calendars_meet(from_calendar, to_calendar) ||
        !sm_time_units_read(from, from_calendar, &a) || !sm_time_units_read(to, to_calendar, &b))
        return false;
    *retiming = a.calendar == b.calendar && a.unit == b.unit && a.epoch == b.epoch
                    ? (sm_retiming){0}
                    : retiming_of(a, b);
    if (a.calendar == b.calendar) return true;
    const sm_instant reform = sm_date_instant(SM_CALENDAR_PROLEPTIC, (sm_date){1582, 10, 15, 0});
    retiming->bounded = true;
    retiming->earliest = (double)((long double)(reform - a.epoch) / a.unit);
    return true;
}

bool sm_retiming_of_spans(const char *from, const char *to, sm_retiming *retiming)
{
    const sm_time_units a = {.unit = sm_span_unit(from)}, b = {.unit = sm_span_unit(to)};
    if (!a.unit || !b.unit) return false;
    *retiming = a.unit == b.unit ? (sm_retiming){0} : retiming_of(a, b);
    return true;
}

bool sm_time_decode(const sm_time_units *units, long double value, sm_instant *instant)
{
    if (!(fabsl(value * units->unit + (long double)units->epoch) < 3.6e8L * SM_DAY)) return false;
    const long double whole = floorl(value), rest = (value - whole) * units->unit;
    int64_t fraction = llrintl(rest);
    if (units->unit > SM_SECOND) {
        const long double seconds = rintl(rest / SM_SECOND) * SM_SECOND;
        fraction = fabsl(rest - seconds) < 1000 ? (int64_t)seconds : llrintl(rest / 1000) * 1000;
    }
    *instant = units->epoch + (sm_instant)whole * units->unit + fraction;
    return true;
}

long double sm_time_encode(const sm_time_units *units, sm_instant instant)
{
    const sm_instant since = instant - units->epoch, whole = since / units->unit;
    return (long double)whole + (long double)(since % units->unit) / units->unit;
}

bool sm_show_time(long double time, const char *units, const char *calendar, sm_phrase *date)
{
    sm_time_units parsed;
    sm_instant at;
    if (!sm_time_units_read(units, calendar, &parsed) || !sm_time_decode(&parsed, time, &at))
        return false;
    /* A fraction of a long unit comes from a float, whose last digits are noise. */
    const int64_t grain = parsed.unit > SM_SECOND && time != floorl(time) ? 1000000 : 1;
    at += grain / 2;
    *date = sm_show_instant(parsed.calendar, at - (at % grain + grain) % grain);
    return true;
}
