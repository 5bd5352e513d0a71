#include "labels/conventions.h"

#include "base/text.h"
#include "labels/calendar.h"

/* Its kind and its numbers define a projection. The other texts have many spellings. */
static sm_status match_projection(const sm_attrs *attrs, const sm_attrs *first, sm_error *err)
{
    static const char kind[] = "grid_mapping_name";
    if (!sm_attrs_find(first, kind)) return SM_OK;
    for (const sm_attr *wanted = first->items; wanted < first->items + first->count; wanted++) {
        const sm_attr *found = sm_attrs_find(attrs, wanted->name);
        const bool same = !found || *wanted->name == '_' ||
                          (wanted->type != SM_TEXT
                               ? sm_attr_near(found, wanted)
                               : !sm_same_text(wanted->name, kind) || sm_attr_equal(found, wanted));
        if (!same)
            return sm_fail(err, SM_INVALID,
                           "its %s is not the first file's; put them on one grid first",
                           wanted->name);
    }
    return SM_OK;
}

static const char *calendar_of(const sm_attrs *attrs, const sm_attrs *parent)
{
    const char *own = sm_attrs_text(attrs, "calendar");
    return own || !parent ? own : sm_attrs_text(parent, "calendar");
}

sm_status sm_match_units_under(const sm_attrs *parent, const sm_attrs *attrs, const sm_attrs *first,
                               sm_retiming *retiming, sm_error *err)
{
    SM_TRY(match_projection(attrs, first, err));
    const char *units = sm_attrs_text(attrs, "units"), *wanted = sm_attrs_text(first, "units");
    const char *calendar = calendar_of(attrs, parent), *first_calendar = calendar_of(first, parent);
    const bool times = sm_units_are_time(units) && sm_units_are_time(wanted);
    if ((times || (calendar && first_calendar)) && !sm_calendars_meet(calendar, first_calendar))
        return sm_fail(err, SM_INVALID,
                       "its calendar is '%s', but the first file's is '%s'; convert one of them",
                       calendar ? calendar : "standard",
                       first_calendar ? first_calendar : "standard");
    if (!units || !wanted) return SM_OK;
    if (sm_same_text(units, wanted) && (!times || sm_same_calendar(calendar, first_calendar)))
        return SM_OK;
    if (times ? sm_retiming_between(units, calendar, wanted, first_calendar, retiming)
              : sm_retiming_of_spans(units, wanted, retiming))
        return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "its units are '%s', but the first file's are '%s'; convert one of them", units,
                   wanted);
}

sm_status sm_match_units(const sm_attrs *attrs, const sm_attrs *first, sm_retiming *retiming,
                         sm_error *err)
{
    return sm_match_units_under(NULL, attrs, first, retiming, err);
}
