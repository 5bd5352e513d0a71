/* Whether a coordinate continues the stored one, and where in that it lies. */
#include "base/checked.h"
#include "labels/calendar.h"
#include "publish/append.h"
#include "publish/stored.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { READ_AT_ONCE = 4096 };

static sm_type type_of(const sm_continuation *c)
{
    return c->stored && c->stored->unpacking.as ? (sm_type)c->stored->unpacking.as
                                                : c->values->type;
}

static long double number_at(const sm_continuation *c, const void *values, uint64_t i)
{
    return sm_value_get(type_of(c), (const char *)values + i * sm_type_bytes(type_of(c)));
}

static sm_phrase show(const sm_continuation *c, long double number)
{
    sm_phrase phrase = {""};
    const sm_unpacking *u = c->stored ? &c->stored->unpacking : NULL;
    if (u && u->packed) number = number * u->scale + u->offset;
    if (!sm_show_time(number, sm_attrs_text(c->attrs, "units"), sm_attrs_text(c->attrs, "calendar"),
                      &phrase))
        sm_phrase_append(&phrase, "%.15Lg", number);
    return phrase;
}

/* What one look at all stored numbers tells. */
typedef struct {
    uint64_t count;
    long double first, last, least, greatest;
    uint64_t position; /* of the last that is the first new one, or `count` */
} summary;

static sm_status sum_up(const sm_continuation *c, long double wanted, summary *s, sm_error *err)
{
    const uint64_t count = c->stored ? c->stored->info.shape[0] : 0;
    *s = (summary){count, NAN, NAN, INFINITY, -INFINITY, count};
    if (count == 0) return SM_OK;
    const sm_origin origin = sm_stored_origin(c->stored);
    uint64_t room[READ_AT_ONCE];
    for (uint64_t start = 0; start < count; start += READ_AT_ONCE) {
        const sm_box box = {1, {start}, {sm_min(READ_AT_ONCE, count - start)}};
        const sm_slab slab = sm_slab_in(room, origin.info.type, &box, box.count);
        SM_TRY(sm_reader_read_box(c->graph->reader, &origin, &slab, err));
        if (start == 0) s->first = number_at(c, room, 0);
        for (uint64_t i = 0; i < box.count[0]; i++) {
            s->last = number_at(c, room, i);
            s->least = fminl(s->least, s->last);
            s->greatest = fmaxl(s->greatest, s->last);
            if (s->last == wanted) s->position = start + i;
        }
    }
    return SM_OK;
}

/* One value has no direction, so the new ones decide. Times go forward unless they say otherwise.
 */
static bool rises(const sm_continuation *c, const summary *s, const void *values, uint64_t count)
{
    if (s->count > 1) return s->last >= s->first;
    if (count > 1) return number_at(c, values, 1) >= number_at(c, values, 0);
    return sm_units_are_time(sm_attrs_text(c->attrs, "units")) ||
           !(number_at(c, values, 0) < s->last);
}

static sm_status check_numbers(const sm_continuation *c, const void *values, sm_error *err)
{
    const uint64_t count = c->values->shape[0];
    const long double first = number_at(c, values, 0);
    summary s;
    SM_TRY(sum_up(c, first, &s, err));
    const bool up = rises(c, &s, values, count);
    if (s.count && !(up ? first > s.greatest : first < s.least))
        return sm_fail(err, SM_INVALID,
                       "%s runs from %s to %s, and this result begins at %s, so it does not "
                       "continue that%s",
                       c->shown, show(c, s.first).text, show(c, s.last).text, show(c, first).text,
                       s.position < s.count ? "; it may have been appended already, which "
                                              "'slabmill verify' tells"
                                            : "; append only what lies beyond the end");
    for (uint64_t i = 1; i < count; i++) {
        const long double before = number_at(c, values, i - 1), now = number_at(c, values, i);
        if (!(up ? now > before : now < before))
            return sm_fail(err, SM_INVALID,
                           "%s must %s all the way, but in this result %s is followed by %s; sort "
                           "the input, and leave out what repeats",
                           c->shown, up ? "rise" : "fall", show(c, before).text, show(c, now).text);
    }
    return isnan(first) ? sm_fail(err, SM_INVALID, "%s would be NaN", c->shown) : SM_OK;
}

static sm_status stored_names(const sm_continuation *c, const char *const **names, uint64_t *count,
                              sm_error *err)
{
    const sm_node *constant;
    *names = NULL;
    *count = c->stored ? c->stored->info.shape[0] : 0;
    if (*count == 0) return SM_OK;
    SM_TRY(sm_graph_evaluate(c->graph, c->stored_values, &constant, err));
    *names = constant->values;
    return SM_OK;
}

static sm_status check_names(const sm_continuation *c, const char *const *values, sm_error *err)
{
    const uint64_t count = c->values->shape[0];
    const char *const *stored;
    uint64_t stored_count;
    SM_TRY(stored_names(c, &stored, &stored_count, err));
    const char **sorted = sm_arena_copy(c->graph->arena, values, count * sizeof *values);
    if (!sorted) return sm_fail_memory(err);
    qsort(sorted, count, sizeof *sorted, sm_compare_strings);
    for (uint64_t i = 0; i < stored_count; i++)
        if (bsearch(&stored[i], sorted, count, sizeof *sorted, sm_compare_strings))
            return sm_fail(err, SM_INVALID,
                           "%s has '%.200s' already, so this result does not continue it; it may "
                           "have been appended, which 'slabmill verify' tells",
                           c->shown, stored[i]);
    return SM_OK;
}

static sm_status evaluate(const sm_continuation *c, const void **values, sm_error *err)
{
    const sm_node *constant;
    if (c->values->type != SM_TEXT && c->values->type > SM_FLOAT64)
        return sm_fail(err, SM_INVALID,
                       "%s must hold real numbers, times or strings to append along", c->shown);
    SM_TRY(sm_graph_evaluate(c->graph, c->values, &constant, err));
    *values = constant->values;
    return SM_OK;
}

sm_status sm_continuation_check(const sm_continuation *c, sm_error *err)
{
    const void *values;
    SM_TRY(evaluate(c, &values, err));
    return c->values->type == SM_TEXT ? check_names(c, values, err) : check_numbers(c, values, err);
}

sm_status sm_continuation_find(const sm_continuation *c, uint64_t *position, sm_error *err)
{
    const void *values;
    sm_phrase first = {""};
    summary s = {0};
    SM_TRY(evaluate(c, &values, err));
    if (c->values->type == SM_TEXT) {
        const char *const *names, *name = *(const char *const *)values;
        SM_TRY(stored_names(c, &names, &s.count, err));
        while (s.position < s.count && strcmp(names[s.position], name) != 0) s.position++;
        sm_phrase_append(&first, "'%s'", name);
    } else {
        SM_TRY(sum_up(c, number_at(c, values, 0), &s, err));
        first = show(c, number_at(c, values, 0));
    }
    *position = s.position;
    if (s.position + c->values->shape[0] <= s.count) return SM_OK;
    return sm_fail(err, SM_FAILED, "%s lacks the job's positions from %s on; run the job first",
                   c->shown, first.text);
}
