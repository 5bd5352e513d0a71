#include "labels/date.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const calendar_names[SM_CALENDAR_UNKNOWN][2] = {
    [SM_CALENDAR_STANDARD] = {"standard", "gregorian"},
    [SM_CALENDAR_PROLEPTIC] = {"proleptic_gregorian"},
    [SM_CALENDAR_JULIAN] = {"julian"},
    [SM_CALENDAR_NO_LEAP] = {"noleap", "365_day"},
    [SM_CALENDAR_ALL_LEAP] = {"all_leap", "366_day"},
    [SM_CALENDAR_360_DAY] = {"360_day"},
};

sm_calendar sm_calendar_named(const char *name)
{
    for (int calendar = 0; name && calendar < SM_CALENDAR_UNKNOWN; calendar++)
        for (int i = 0; i < 2 && calendar_names[calendar][i]; i++)
            if (strcasecmp(name, calendar_names[calendar][i]) == 0) return (sm_calendar)calendar;
    return name ? SM_CALENDAR_UNKNOWN : SM_CALENDAR_STANDARD;
}

const char *sm_calendar_name(sm_calendar calendar)
{
    return calendar_names[calendar][0];
}

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Within this file years are counted through a year 0, which two calendars call -1. */
static bool lacks_year_zero(sm_calendar calendar)
{
    return calendar == SM_CALENDAR_STANDARD || calendar == SM_CALENDAR_JULIAN;
}

static int64_t counted_year(sm_calendar calendar, int year)
{
    return year + (year < 0 && lacks_year_zero(calendar));
}

static int named_year(sm_calendar calendar, int64_t year)
{
    return (int)year - (year <= 0 && lacks_year_zero(calendar));
}

/* Days from an origin of the calendar's own. Years begin in March, so a leap day comes last. */
static int64_t day_number(sm_calendar calendar, int64_t year, int64_t month, int64_t day)
{
    if (calendar == SM_CALENDAR_360_DAY) return (year * 12 + month) * 30 + day;
    if (calendar == SM_CALENDAR_STANDARD && year * 10000 + month * 100 + day < 15821015)
        calendar = SM_CALENDAR_JULIAN;
    const int64_t y = year - (month < 3), days = 365 * y + (153 * ((month + 9) % 12) + 2) / 5 + day;
    switch (calendar) {
    case SM_CALENDAR_NO_LEAP: return days;
    case SM_CALENDAR_ALL_LEAP: return days + y;
    case SM_CALENDAR_JULIAN: return days + floor_div(y, 4) - 2; /* meets the Gregorian in 1582 */
    default: return days + floor_div(y, 4) - floor_div(y, 100) + floor_div(y, 400);
    }
}

static int64_t day_number_of(sm_calendar calendar, sm_date date)
{
    return day_number(calendar, counted_year(calendar, date.year), date.month, date.day);
}

sm_instant sm_date_instant(sm_calendar calendar, sm_date date)
{
    const int64_t days = day_number_of(calendar, date) - day_number(calendar, 1970, 1, 1);
    return (sm_instant)days * SM_DAY + date.clock;
}

sm_date sm_date_at(sm_calendar calendar, sm_instant instant)
{
    const int64_t clock = (int64_t)((instant % SM_DAY + SM_DAY) % SM_DAY);
    const int64_t days = (int64_t)((instant - clock) / SM_DAY) + day_number(calendar, 1970, 1, 1);
    if (calendar == SM_CALENDAR_STANDARD && days < day_number(calendar, 1582, 10, 15))
        return sm_date_at(SM_CALENDAR_JULIAN,
                          (sm_instant)(days - day_number(SM_CALENDAR_JULIAN, 1970, 1, 1)) * SM_DAY +
                              clock);
    if (calendar == SM_CALENDAR_STANDARD) calendar = SM_CALENDAR_PROLEPTIC;

    /* Every calendar repeats after 400 years, so the guess is within a year. */
    const int64_t origin = day_number(calendar, 0, 1, 1);
    int64_t year = floor_div(400 * (days - origin), day_number(calendar, 400, 1, 1) - origin) + 1;
    while (day_number(calendar, year, 1, 1) > days) year--;
    int month = 12;
    while (day_number(calendar, year, month, 1) > days) month--;
    return (sm_date){named_year(calendar, year), month,
                     (int)(days - day_number(calendar, year, month, 0)), clock};
}

sm_date sm_month_start(sm_calendar calendar, sm_date date, int months)
{
    const int64_t count = counted_year(calendar, date.year) * 12 + date.month - 1 + months;
    const int64_t year = floor_div(count, 12);
    return (sm_date){named_year(calendar, year), (int)(count - 12 * year) + 1, 1, 0};
}

int sm_days_in_month(sm_calendar calendar, sm_date date)
{
    return (int)(day_number_of(calendar, sm_month_start(calendar, date, 1)) -
                 day_number_of(calendar, sm_month_start(calendar, date, 0)));
}

int sm_day_of_year(sm_calendar calendar, sm_date date)
{
    return (int)(day_number_of(calendar, date) -
                 day_number_of(calendar, (sm_date){date.year, 1, 0, 0}));
}

int sm_day_of_week(sm_calendar calendar, sm_date date)
{
    const int64_t monday = calendar <= SM_CALENDAR_JULIAN
                               ? day_number(SM_CALENDAR_PROLEPTIC, 2001, 1, 1)
                               : day_number(calendar, 0, 1, 1);
    const int64_t days = day_number_of(calendar, date) - monday;
    return (int)(days - 7 * floor_div(days, 7));
}

/* Takes a number of `least` to `most` digits. */
static bool take_digits(const char **text, int least, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && isdigit((unsigned char)**text); count++)
        *number = 10 * *number + *(*text)++ - '0';
    return count >= least;
}

bool sm_period_parse(sm_calendar calendar, const char *text, sm_period *period)
{
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FIELDS };
    static const char *const marks[FIELDS] = {"", "-/", "-/", "T ", ":", ":"};
    int field[FIELDS] = {0, 1, 1}, last = YEAR;
    if (!take_digits(&text, 4, strspn(text, "0123456789") == 5 ? 5 : 4, &field[YEAR])) return false;
    while (*text && last < SECOND) {
        const bool marked = strchr(marks[++last], *text);
        text += marked;
        if (!take_digits(&text, marked ? 1 : 2, 2, &field[last])) return false;
    }
    sm_date date = {field[YEAR], field[MONTH], field[DAY],
                    field[HOUR] * SM_HOUR + field[MINUTE] * SM_MINUTE + field[SECOND] * SM_SECOND};
    int64_t length = last == DAY      ? SM_DAY
                     : last == HOUR   ? SM_HOUR
                     : last == MINUTE ? SM_MINUTE
                                      : SM_SECOND;
    /* A fraction stands for a whole millisecond, microsecond or nanosecond. */
    if (*text == '.' && isdigit((unsigned char)text[1])) {
        text++;
        for (int64_t worth = SM_SECOND / 10; worth && isdigit((unsigned char)*text); worth /= 10) {
            date.clock += (*text++ - '0') * worth;
            if (worth < length) length /= 1000;
        }
    }
    if (*text || date.month < 1 || date.month > 12 || field[MINUTE] > 59 || field[SECOND] > 59)
        return false;
    period->start = sm_date_instant(calendar, date);
    period->end =
        last < DAY
            ? sm_date_instant(calendar, sm_month_start(calendar, date, last == YEAR ? 12 : 1))
            : period->start + length;
    const sm_date found = sm_date_at(calendar, period->start);
    return found.year == date.year && found.month == date.month && found.day == date.day;
}

sm_phrase sm_show_instant(sm_calendar calendar, sm_instant instant)
{
    const sm_date date = sm_date_at(calendar, instant);
    sm_phrase shown = {""};
    sm_phrase_append(&shown, "%04d-%02d-%02d", date.year, date.month, date.day);
    const int seconds = (int)(date.clock / SM_SECOND);
    if (date.clock)
        sm_phrase_append(&shown, " %02d:%02d:%02d", seconds / 3600, seconds / 60 % 60,
                         seconds % 60);
    int fraction = (int)(date.clock % SM_SECOND), digits = 9;
    for (; fraction && fraction % 10 == 0; fraction /= 10) digits--;
    if (fraction) sm_phrase_append(&shown, ".%0*d", digits, fraction);
    return shown;
}
