/* Groups by periods of time, as pandas cuts them. */
#include "script/grouping.h"
#include "script/indexing.h"
#include "script/times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const month_names[] = {"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL",
                                          "AUG", "SEP", "OCT", "NOV", "DEC", NULL};
static const char *const day_names[] = {"MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN", NULL};

typedef struct {
    const char *name;
    int64_t nanoseconds; /* or else: */
    int months;
    bool at_end; /* a period is known by its last day, and has all of that */
    const char *const *anchors;
    int anchor;
} period;

static const period periods[] = {
    {"ms", .nanoseconds = SM_SECOND / 1000},
    {"s", .nanoseconds = SM_SECOND},
    {"min", .nanoseconds = SM_MINUTE},
    {"h", .nanoseconds = SM_HOUR},
    {"D", .nanoseconds = SM_DAY},
    {"W", 7 * SM_DAY, 0, true, day_names, 6},
    {"MS", .months = 1},
    {"ME", .months = 1, true},
    {"QS", 0, 3, false, month_names, 0},
    {"QE", 0, 3, true, month_names, 11},
    {"YS", 0, 12, false, month_names, 0},
    {"YE", 0, 12, true, month_names, 11},
};

/* The instants at which periods meet are its *marks*. Mark 0 is the last up to the first time. */
typedef struct {
    period period;
    int64_t multiple;
    sm_calendar calendar;
    sm_date origin;
} frequency;

static sm_status read_frequency(const sm_call *call, sm_object given, frequency *f)
{
    char *name = NULL;
    if (given.kind == SM_OBJECT_STRING) {
        f->multiple = strtol(given.text, &name, 10);
        if (name == given.text) f->multiple = 1;
    }
    for (const period *p = periods; name && p < periods + SM_COUNT(periods); p++) {
        const char *rest = name + strcspn(name, "-");
        if (strlen(p->name) != (size_t)(rest - name) ||
            strncmp(p->name, name, strlen(p->name)) != 0)
            continue;
        f->period = *p;
        bool known = !*rest;
        for (int i = 0; *rest && p->anchors && p->anchors[i]; i++)
            if (strcmp(rest + 1, p->anchors[i]) == 0) known = true, f->period.anchor = i;
        if (known && f->multiple > 0 && f->multiple <= (p->months ? 10000 : 1000000000))
            return SM_OK;
    }
    given.role = "the frequency";
    return sm_refuse_object(call, given,
                            "one of ms, s, min, h, D, W, MS, ME, QS, QE, YS and YE, perhaps with a "
                            "multiple or an anchor, as in \"6h\" or \"QS-DEC\"");
}

static sm_instant mark(const frequency *f, int64_t index)
{
    if (!f->period.months)
        return sm_date_instant(f->calendar, f->origin) + (sm_instant)index * f->period.nanoseconds;
    const sm_date start =
        sm_month_start(f->calendar, f->origin, (int)index * f->period.months + f->period.at_end);
    return sm_date_instant(f->calendar, start) - (f->period.at_end ? SM_DAY : 0);
}

/* Periods within a day are counted from the first midnight. */
static void set_origin(frequency *f, sm_instant first)
{
    const period *p = &f->period;
    f->origin = sm_date_at(f->calendar, first);
    if (p->months) {
        f->origin = sm_month_start(f->calendar, f->origin,
                                   -((f->origin.month + 11 - p->anchor) % p->months));
        if (mark(f, 0) > first) f->origin = sm_month_start(f->calendar, f->origin, -p->months);
        return;
    }
    const int days = p->anchors ? (sm_day_of_week(f->calendar, f->origin) + 7 - p->anchor) % 7 : 0;
    const sm_instant back = p->nanoseconds < SM_DAY
                                ? f->origin.clock % ((sm_instant)f->multiple * p->nanoseconds)
                                : f->origin.clock + days * SM_DAY;
    f->origin = sm_date_at(f->calendar, first - back);
}

static sm_status read_side(const sm_call *call, const char *name, bool *right)
{
    static const char *const sides[] = {"left", "right", NULL};
    int side = *right;
    if (!sm_is_none(sm_argument(call, name)))
        SM_TRY(sm_to_choice(call, sm_argument(call, name), sides, &side));
    *right = side;
    return SM_OK;
}

static sm_status check_order(const sm_call *call, const sm_times *times, const char *name)
{
    for (uint64_t i = 0; i < times->count; i++) {
        const sm_instant at = sm_time_at(times, i);
        if (at == SM_NO_INSTANT)
            return sm_call_fail(call, "%s is missing at position %llu; select the others first",
                                name, (unsigned long long)i);
        if (i && at < sm_time_at(times, i - 1))
            return sm_call_fail(call, "%s goes back to %s at position %llu; use sortby first", name,
                                sm_show_instant(times->units.calendar, at).text,
                                (unsigned long long)i);
    }
    return SM_OK;
}

typedef struct {
    frequency frequency;
    int64_t first_mark;
    sm_instant overhang; /* of each bin, beyond its mark */
} bins;

static sm_instant edge(const bins *b, int64_t bin)
{
    return mark(&b->frequency, b->first_mark + bin * b->frequency.multiple);
}

static sm_status lay_out_bins(const sm_call *call, const sm_times *times, bins *b)
{
    frequency *f = &b->frequency;
    const sm_instant first = sm_time_at(times, 0);
    f->calendar = times->units.calendar;
    set_origin(f, first);
    bool right = f->period.at_end;
    SM_TRY(read_side(call, "closed", &right));
    if (!right) return SM_OK;
    /* With other periods, pandas and cftime differ in the empty bins that they put at the ends. */
    const bool within_day = !f->period.months && f->period.nanoseconds < SM_DAY;
    if (!within_day && !f->period.at_end)
        return sm_call_fail(call, "closed=\"right\" is for periods within a day and those that end "
                                  "on one; use \"24h\" for days");
    b->overhang = within_day ? 1 : SM_DAY;
    const bool on_mark = first < mark(f, 0) + b->overhang;
    b->first_mark = on_mark ? -f->multiple : within_day ? 0 : 1 - f->multiple;
    return SM_OK;
}

static int64_t bin_from(const bins *b, int64_t bin, sm_instant at)
{
    const frequency *f = &b->frequency;
    if (!f->period.months) {
        const sm_instant passed =
            (at - b->overhang - edge(b, 0)) / ((sm_instant)f->multiple * f->period.nanoseconds);
        return passed < INT32_MAX ? (int64_t)passed : INT32_MAX;
    }
    while (at >= edge(b, bin + 1) + b->overhang) bin++;
    return bin;
}

static sm_status resample(const sm_call *call, sm_object *result)
{
    sm_object indexer;
    SM_TRY(sm_dims_argument(call, "indexer", &indexer));
    if (indexer.count != 2 || indexer.items[0].kind != SM_OBJECT_STRING)
        return sm_call_fail(call, "give one dimension and its frequency, as in time=\"MS\"");
    const char *name = indexer.items[0].text;
    sm_variable by, coordinate;
    sm_times times;
    sm_grouping g;
    const sm_node *labels;
    bins b = {0};
    SM_TRY(sm_get_coordinate(call, call->arguments[0].array, name, &by));
    if (by.node->ndim != 1)
        return sm_call_fail(call, "%s must have one dimension, not %s", name,
                            sm_show_variable(&by).text);
    SM_TRY(read_frequency(call, indexer.items[1], &b.frequency));
    SM_TRY(sm_times_read(call, &by, &times));
    SM_TRY(check_order(call, &times, name));
    SM_TRY(lay_out_bins(call, &times, &b));
    SM_TRY(sm_grouping_begin(call, &by, &g, &labels));

    int32_t *places;
    SM_TRY(SM_RESERVE(call, places, times.count));
    for (uint64_t i = 0; i < times.count; i++)
        places[i] = (int32_t)bin_from(&b, i ? places[i - 1] : 0, sm_time_at(&times, i));
    g.dim = name;
    g.length = (uint64_t)places[times.count - 1] + 1;
    if (g.length > INT32_MAX) return sm_call_fail(call, "there can be 2**31 periods");

    bool right = b.frequency.period.at_end;
    sm_instant *instants;
    SM_TRY(read_side(call, "label", &right));
    SM_TRY(SM_RESERVE(call, instants, g.length));
    for (uint64_t i = 0; i < g.length; i++) instants[i] = edge(&b, (int64_t)i + right);
    SM_TRY(sm_variable_of_instants(call, instants, g.length, &by, &coordinate));
    g.coordinate = sm_coordinate_of(call->graph, &coordinate, name, __builtin_ctz(g.axes));
    return sm_return_grouping(call, &g, labels, places, result);
}

const sm_function sm_resample_functions[] = {
    {"DataArray.resample", "a, /, indexer=None, *, closed=None, label=None, **dims", resample, 0,
     SM_KEEPS_LABELS},
    {0},
};
