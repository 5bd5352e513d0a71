#include "format/unpack.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

_Static_assert(sizeof(sm_unpacking) == 160, "variants are compared by their bytes");

typedef struct {
    const sm_kernels *kernels;
    const sm_unpacking *unpacking;
    sm_type to, from;
    bool swapped;
    uint64_t default_fill;
    bool seeks_fill, seeks_outliers;
    bool met_ambiguous, met_outlier, met_early;
} conversion;

bool sm_netcdf_default_fill(sm_type type, uint64_t *bits)
{
    static const long double fills[SM_TYPE_COUNT] = {
        [SM_INT8] = -127,           [SM_INT16] = -32767,          [SM_INT32] = -2147483647,
        [SM_INT64] = INT64_MIN + 2, [SM_UINT8] = UINT8_MAX,       [SM_UINT16] = UINT16_MAX,
        [SM_UINT32] = UINT32_MAX,   [SM_UINT64] = UINT64_MAX - 1, [SM_FLOAT32] = 0x1.ep122,
        [SM_FLOAT64] = 0x1.ep122};
    *bits = 0;
    return fills[type] != 0 && sm_value_set(type, bits, fills[type]);
}

bool sm_unpacking_is_plain(const sm_unpacking *u)
{
    return !u->missing_count && !u->packed && !u->as && !u->time.factor;
}

bool sm_unpacking_equal(const sm_unpacking *a, const sm_unpacking *b)
{
    return a->time.offset == b->time.offset && a->time.factor == b->time.factor &&
           a->time.divisor == b->time.divisor && a->packed == b->packed && a->scale == b->scale &&
           a->offset == b->offset && a->as == b->as && a->missing_count == b->missing_count &&
           memcmp(a->missing, b->missing, sizeof a->missing) == 0;
}

bool sm_unpacking_is_idle(const sm_unpacking *u)
{
    return sm_unpacking_is_plain(u) && !u->default_fill && !u->not_a_time && !u->ranged;
}

sm_type sm_unpacked_type(const sm_unpacking *u, sm_type stored)
{
    const bool masked_or_packed =
        u->missing_count || u->packed || u->not_a_time || u->default_fill >= SM_FILL_MISSING;
    if (u->whole && u->time.divisor <= 1) return SM_INT64;
    if (u->time.factor)
        return sm_type_is_integer(stored) && u->time.divisor == 1 && !masked_or_packed ? SM_INT64
                                                                                       : SM_FLOAT64;
    if (!masked_or_packed) return u->as ? (sm_type)u->as : stored;
    return !u->packed && sm_type_is_float(stored) ? stored : SM_FLOAT64;
}

static void mask(sm_type type, double *values, const void *stored, size_t count, uint64_t missing)
{
    if (type == SM_INT64 || type == SM_UINT64) { /* float64 would confuse neighbours */
        for (size_t i = 0; i < count; i++)
            if (memcmp((const char *)stored + 8 * i, &missing, 8) == 0) values[i] = NAN;
    } else {
        const double sentinel = (double)sm_value_get(type, &missing);
        for (size_t i = 0; i < count; i++) values[i] = values[i] == sentinel ? NAN : values[i];
    }
}

/* Whole numbers are converted exactly, and may be rounded only so far that they can be told from
 * their neighbours. Gives false where the result cannot be. */
static bool retime_integer(const conversion *c, const sm_retiming *time, void *to, const void *from)
{
    const sm_int128 ticks = (sm_int128)sm_value_get(c->from, from) * time->factor + time->offset;
    const long double exact = (long double)ticks / time->divisor;
    if (!sm_value_set(c->to, to, exact)) return false;
    return 2 * fabsl(sm_value_get(c->to, to) - exact) * time->divisor < time->factor;
}

static bool retime(const conversion *c, char *to, const char *from, const double *values,
                   size_t count)
{
    static const sm_retiming unchanged = {.factor = 1, .divisor = 1};
    const sm_retiming *time = c->unpacking->time.factor ? &c->unpacking->time : &unchanged;
    const bool whole = sm_type_is_integer(c->from) && !c->unpacking->packed;
    const long double missing = c->to == SM_INT64 ? (long double)SM_NO_TIME : NAN;
    for (size_t i = 0; i < count; i++, to += sm_type_bytes(c->to), from += sm_type_bytes(c->from)) {
        const long double ticks = (long double)values[i] * time->factor + (long double)time->offset;
        const bool stored = isnan(values[i]) ? sm_value_set(c->to, to, missing)
                            : whole          ? retime_integer(c, time, to, from)
                                             : sm_value_set(c->to, to, ticks / time->divisor);
        if (!stored) return false;
    }
    return true;
}

static bool unpack_step(void *user, void *to, const void *from, size_t count)
{
    conversion *c = user;
    const sm_unpacking *u = c->unpacking;
    alignas(64) unsigned char native[SM_COPY_RUN * SM_MAX_ITEM_BYTES];
    if (c->swapped) {
        sm_swap_bytes(native, from, count, c->from);
        from = native;
    }
    /* Widening hides the wait for memory, which a search would not, so it comes first if it can. */
    const bool times = u->time.factor || u->whole,
               direct = !times && c->to == SM_FLOAT64 && (uintptr_t)to % sizeof(double) == 0;
    alignas(64) double room[SM_COPY_RUN];
    double *values = direct ? to : room;
    if (direct) c->kernels->widen[c->from](values, from, count);

    /* Looking for a mark is far quicker than masking it, and these seldom occur. */
    const bool filled = c->seeks_fill &&
                        c->kernels->holds(from, count, sm_type_bytes(c->from), c->default_fill),
               unwritten = filled && u->default_fill >= SM_FILL_MISSING,
               timeless = u->not_a_time && c->kernels->holds(from, count, 8, (uint64_t)SM_NO_TIME),
               changes = u->missing_count || u->packed || u->time.factor || unwritten || timeless;
    c->met_ambiguous |= filled && !unwritten;
    if (!changes && !c->seeks_outliers)
        return direct || sm_cast_run(c->kernels, to, c->to, from, c->from, count);

    if (!direct) c->kernels->widen[c->from](values, from, count);
    for (uint32_t m = 0; m < u->missing_count; m++)
        mask(c->from, values, from, count, u->missing[m]);
    if (unwritten) mask(c->from, values, from, count, c->default_fill);
    if (timeless) mask(c->from, values, from, count, (uint64_t)SM_NO_TIME);
    if (u->packed) c->kernels->scale(values, count, u->scale, u->offset);

    if (c->seeks_outliers && !c->met_outlier)
        c->met_outlier = c->kernels->any_outside(values, count, u->low, u->high);
    c->met_early =
        u->time.bounded && c->kernels->any_outside(values, count, u->time.earliest, INFINITY);
    if (times && changes) return !c->met_early && retime(c, to, from, values, count);
    return direct || (changes ? sm_cast_run(c->kernels, to, c->to, values, SM_FLOAT64, count)
                              : sm_cast_run(c->kernels, to, c->to, from, c->from, count));
}

sm_status sm_unpack(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, bool swapped,
                    const sm_unpacking *unpacking, sm_screening screening, sm_error *err)
{
    static const sm_unpacking idle;
    if (!unpacking) unpacking = &idle;
    if (!swapped && to->type == from->type && sm_unpacking_is_idle(unpacking)) {
        sm_copy(kernels, to, from);
        return SM_OK;
    }
    conversion c = {.kernels = kernels,
                    .unpacking = unpacking,
                    .to = to->type,
                    .from = unpacking->as ? (sm_type)unpacking->as : from->type,
                    .swapped = swapped,
                    .seeks_outliers = unpacking->ranged && screening.notes};
    c.seeks_fill = unpacking->default_fill && sm_netcdf_default_fill(from->type, &c.default_fill);
    if (!sm_copy_through(kernels, to, from, unpack_step, &c))
        return sm_fail(err, SM_INVALID, "%s",
                       c.met_early ? "it has dates before 1582-10-15, where its calendar and the "
                                     "first file's differ; convert one of them"
                                   : "its times cannot be put in the first file's units without "
                                     "loss; list a file with finer units first");
    if (c.met_ambiguous)
        sm_warn(screening.notes,
                "'%s' holds %.0Lf, netCDF's default fill value, which is taken as a number; if it "
                "marks missing values, make it the variable's _FillValue",
                screening.name, sm_value_get(from->type, &c.default_fill));
    if (c.met_outlier)
        sm_warn(screening.notes,
                "'%s' holds values outside its valid_range, valid_min or valid_max, which are "
                "taken as numbers; if they are missing, list them in its missing_value",
                screening.name);
    return SM_OK;
}
