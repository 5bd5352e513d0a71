#include "script/times.h"

#include <math.h>
#include <string.h>

static long double stored_at(const sm_times *times, uint64_t i)
{
    const sm_node *values = times->values;
    const long double value = sm_value_get(values->type, (const uint64_t *)values->values + i);
    return values->type == SM_INT64 && value == SM_NO_TIME ? NAN : value;
}

static sm_status read_units(const sm_call *call, const sm_variable *x, sm_time_units *units)
{
    const char *text = sm_attrs_text(&x->attrs, "units"),
               *calendar = sm_attrs_text(&x->attrs, "calendar");
    if (!sm_units_are_time(text) || !sm_type_is_real(x->dtype))
        return sm_call_fail(call,
                            "%s holds no dates, which need units such as \"days since 2001-01-01\"",
                            x->name ? x->name : sm_show_object(sm_array_object(x)).text);
    if (sm_time_units_read(text, calendar, units)) return SM_OK;
    if (units->calendar == SM_CALENDAR_UNKNOWN)
        return sm_call_fail(call, "the calendar \"%s\" is none of CF's, so its times have no dates",
                            calendar);
    return sm_call_fail(call,
                        "the units \"%s\" give no dates; they must be weeks or a shorter unit "
                        "since a date",
                        text);
}

sm_status sm_times_read(const sm_call *call, const sm_variable *x, sm_times *times)
{
    SM_TRY(read_units(call, x, &times->units));
    SM_TRY(sm_call_evaluate(call, x->node, sm_working_type(sm_operand_of(x)), &times->values));
    times->count = sm_node_volume(x->node);
    for (uint64_t i = 0; i < times->count; i++)
        if (!isnan(stored_at(times, i)) && sm_time_at(times, i) == SM_NO_INSTANT)
            return sm_call_fail(call, "the time %Lg %s is beyond any date", stored_at(times, i),
                                sm_attrs_text(&x->attrs, "units"));
    return SM_OK;
}

sm_instant sm_time_at(const sm_times *times, uint64_t i)
{
    sm_instant instant;
    return sm_time_decode(&times->units, stored_at(times, i), &instant) ? instant : SM_NO_INSTANT;
}

bool sm_times_are_datetime64(const sm_times *times)
{
    bool fit = times->units.calendar <= SM_CALENDAR_PROLEPTIC;
    for (uint64_t i = 0; fit && i < times->count; i++) {
        const sm_instant at = sm_time_at(times, i);
        fit = at == SM_NO_INSTANT || (at > INT64_MIN && at <= INT64_MAX);
    }
    return fit;
}

/* ---- From dates to numbers ---- */

/* Fills `values` with float64 or int64. Gives false unless `dtype` holds each instant exactly. */
static bool encode(const sm_time_units *units, sm_type dtype, const sm_instant *instants,
                   uint64_t count, uint64_t *values)
{
    const sm_type type = sm_type_is_float(dtype) ? SM_FLOAT64 : SM_INT64;
    for (uint64_t i = 0; i < count; i++) {
        if (instants[i] == SM_NO_INSTANT) {
            if (!sm_type_is_float(dtype) && dtype != SM_INT64) return false;
            sm_value_set(type, &values[i], type == SM_INT64 ? (long double)SM_NO_TIME : NAN);
            continue;
        }
        uint64_t stored;
        sm_instant back;
        if (!sm_value_set(dtype, &stored, sm_time_encode(units, instants[i]))) return false;
        const long double value = sm_value_get(dtype, &stored);
        if (!sm_time_decode(units, value, &back) || back != instants[i] ||
            !sm_value_set(type, &values[i], value))
            return false;
    }
    return true;
}

sm_status sm_variable_of_instants(const sm_call *call, const sm_instant *instants, uint64_t count,
                                  const sm_variable *like, sm_variable *x)
{
    static const char *const finer[] = {"days",         "hours",        "minutes",    "seconds",
                                        "milliseconds", "microseconds", "nanoseconds"};
    sm_graph *graph = call->graph;
    const char *given = sm_attrs_text(&like->attrs, "units");
    sm_time_units units = {.unit = sm_span_unit(given)};
    uint64_t *values;
    if (!units.unit) SM_TRY(read_units(call, like, &units));
    SM_TRY(SM_RESERVE(call, values, count));
    sm_type dtype = like->dtype;
    const char *unit = NULL;
    for (size_t i = 0; !encode(&units, dtype, instants, count, values); i++) {
        if (i == SM_COUNT(finer))
            return sm_call_fail(call, "the times are too fine to be counted from %s in 64 bits",
                                sm_show_instant(units.calendar, units.epoch).text);
        dtype = SM_INT64;
        units.unit = sm_span_unit(unit = finer[i]);
    }
    const sm_type type = sm_type_is_float(dtype) ? SM_FLOAT64 : SM_INT64;
    *x = sm_variable_of(sm_node_constant(graph, type, 1, &count, values), dtype);
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_attrs_after(&like->attrs, SM_AVERAGED, NULL, graph->arena, &x->attrs, call->err));
    if (!unit) return SM_OK;
    const char *text, *since = strcasestr(given, " since ");
    SM_TRY(sm_arena_print(graph->arena, &text, call->err, "%s%s", unit, since ? since : ""));
    return sm_attrs_put_text(&x->attrs, graph->arena, "units", text, call->err);
}

/* ---- The fields of dates ---- */

typedef enum {
    YEAR,
    QUARTER,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    DAY_OF_WEEK,
    DAY_OF_YEAR,
    DAYS_IN_MONTH,
    SEASON
} date_field;

static const char *const field_names[] = {"year",      "quarter",       "month",  "day",
                                          "hour",      "minute",        "second", "dayofweek",
                                          "dayofyear", "days_in_month", "season", NULL};

static int field_of(sm_calendar calendar, sm_date date, date_field field)
{
    switch (field) {
    case YEAR: return date.year;
    case QUARTER: return (date.month + 2) / 3;
    case MONTH: return date.month;
    case DAY: return date.day;
    case HOUR: return (int)(date.clock / SM_HOUR);
    case MINUTE: return (int)(date.clock / SM_MINUTE % 60);
    case SECOND: return (int)(date.clock / SM_SECOND % 60);
    case DAY_OF_WEEK: return sm_day_of_week(calendar, date);
    case DAY_OF_YEAR: return sm_day_of_year(calendar, date);
    case DAYS_IN_MONTH: return sm_days_in_month(calendar, date);
    default: return date.month / 3 % 4;
    }
}

static sm_status take_field(const sm_call *call, const sm_variable *x, date_field field,
                            sm_variable *result)
{
    static const char *const seasons[] = {"DJF", "MAM", "JJA", "SON"};
    sm_times times;
    union {
        double number;
        const char *text;
    } * values;
    SM_TRY(sm_times_read(call, x, &times));
    SM_TRY(SM_RESERVE(call, values, times.count));
    const sm_calendar calendar = times.units.calendar;
    sm_operand made = {NULL, field == SEASON ? SM_TEXT : SM_INT64, 0};
    for (uint64_t i = 0; i < times.count; i++) {
        const sm_instant at = sm_time_at(&times, i);
        const bool missing = at == SM_NO_INSTANT;
        const int value = missing ? 0 : field_of(calendar, sm_date_at(calendar, at), field);
        made.bound = fmax(made.bound, fabs((double)value));
        if (field == SEASON) {
            values[i].text = missing ? "nan" : seasons[value];
            continue;
        }
        values[i].number = missing ? NAN : (double)value;
        if (missing) made.dtype = SM_FLOAT64;
    }
    made.node = sm_node_constant(call->graph, field == SEASON ? SM_TEXT : SM_FLOAT64, x->node->ndim,
                                 x->node->shape, values);
    *result = *x;
    sm_variable_set(result, made);
    result->name = field_names[field];
    result->attrs = (sm_attrs){0};
    return sm_graph_check(call->graph, call->err);
}

sm_status sm_date_field(const sm_call *call, const sm_variable *x, const char *field,
                        sm_variable *result)
{
    sm_object name = sm_string_object(field);
    int which;
    name.role = "the field of a date";
    SM_TRY(sm_to_choice(call, name, field_names, &which));
    return take_field(call, x, (date_field)which, result);
}

static sm_status dt(const sm_call *call, sm_object *result)
{
    const sm_variable *x = call->arguments[0].array;
    SM_TRY(read_units(call, x, &(sm_time_units){0}));
    return sm_return_instance(call, "DatetimeAccessor", x, sizeof *x, result);
}

static sm_status dt_field(const sm_call *call, sm_object *result)
{
    sm_variable values;
    SM_TRY(
        take_field(call, call->arguments[0].state, (date_field)call->function->variant, &values));
    return sm_return_array(call, &values, result);
}

static sm_status datetime64(const sm_call *call, sm_object *result)
{
    sm_arena *arena = call->graph->arena;
    const sm_object text = sm_argument(call, "date");
    sm_period period;
    /* NumPy takes "20200203" for a year. */
    if (text.kind != SM_OBJECT_STRING || strspn(text.text, "0123456789") != 4 ||
        !sm_period_parse(SM_CALENDAR_PROLEPTIC, text.text, &period))
        return sm_refuse_object(call, text, "a date such as \"2020-02-03T12:30\"");
    sm_variable like = {.dtype = SM_INT64}, x;
    SM_TRY(sm_attrs_put_text(&like.attrs, arena, "units", "seconds since 1970-01-01", call->err));
    SM_TRY(sm_attrs_put_text(&like.attrs, arena, "calendar", "proleptic_gregorian", call->err));
    SM_TRY(sm_variable_of_instants(call, &period.start, 1, &like, &x));
    SM_TRY(sm_variable_reshape(call, &x, 0, NULL));
    return sm_return_array(call, &x, result);
}

#define FIELD(name, field)                                               \
    {                                                                    \
        "DatetimeAccessor." name, NULL, dt_field, field, SM_KEEPS_LABELS \
    }

const sm_function sm_time_functions[] = {
    {"np.datetime64", "date, /", datetime64, 0, SM_KEEPS_LABELS},
    {"DataArray.dt", NULL, dt, 0, SM_KEEPS_LABELS},
    FIELD("year", YEAR),
    FIELD("quarter", QUARTER),
    FIELD("month", MONTH),
    FIELD("day", DAY),
    FIELD("hour", HOUR),
    FIELD("minute", MINUTE),
    FIELD("second", SECOND),
    FIELD("dayofweek", DAY_OF_WEEK),
    FIELD("dayofyear", DAY_OF_YEAR),
    FIELD("days_in_month", DAYS_IN_MONTH),
    FIELD("season", SEASON),
    {0},
};
