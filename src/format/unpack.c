#include "format/unpack.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

typedef struct {
    const sm_kernels *kernels;
    const sm_unpacking *unpacking;
    sm_type to, from;
    bool swapped;
} conversion;

static bool is_masked_or_packed(const sm_unpacking *u)
{
    return u->missing_count || u->packed;
}

bool sm_unpacking_is_idle(const sm_unpacking *u)
{
    return !is_masked_or_packed(u) && !u->as && !u->time.factor;
}

bool sm_unpacking_equal(const sm_unpacking *a, const sm_unpacking *b)
{
    return a->time.offset == b->time.offset && a->time.factor == b->time.factor &&
           a->time.divisor == b->time.divisor && a->packed == b->packed && a->scale == b->scale &&
           a->offset == b->offset && a->as == b->as && a->whole == b->whole &&
           a->missing_count == b->missing_count &&
           memcmp(a->missing, b->missing, sizeof a->missing) == 0;
}

sm_type sm_unpacked_type(const sm_unpacking *u, sm_type stored)
{
    if (u->whole && u->time.divisor <= 1) return SM_INT64;
    if (u->time.factor)
        return sm_type_is_integer(stored) && u->time.divisor == 1 && !is_masked_or_packed(u)
                   ? SM_INT64
                   : SM_FLOAT64;
    if (!is_masked_or_packed(u)) return u->as ? (sm_type)u->as : stored;
    return !u->packed && sm_type_kind(stored) == 'f' ? stored : SM_FLOAT64;
}

static void mask(const conversion *c, double *values, const void *stored, size_t count)
{
    for (uint32_t m = 0; m < c->unpacking->missing_count; m++) {
        const uint64_t *missing = &c->unpacking->missing[m];
        if (c->from == SM_INT64 || c->from == SM_UINT64) { /* float64 would confuse neighbours */
            for (size_t i = 0; i < count; i++)
                if (memcmp((const char *)stored + 8 * i, missing, 8) == 0) values[i] = NAN;
        } else {
            const double sentinel = (double)sm_value_get(c->from, missing);
            for (size_t i = 0; i < count; i++) values[i] = values[i] == sentinel ? NAN : values[i];
        }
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
    const conversion *c = user;
    const sm_unpacking *u = c->unpacking;
    alignas(64) unsigned char native[SM_COPY_RUN * SM_MAX_ITEM_BYTES];
    if (c->swapped) {
        sm_swap_bytes(native, from, count, c->from);
        from = native;
    }
    if (!is_masked_or_packed(u) && !u->time.factor)
        return sm_cast_run(c->kernels, to, c->to, from, c->from, count);

    alignas(64) double values[SM_COPY_RUN];
    c->kernels->widen[c->from](values, from, count);
    mask(c, values, from, count);
    if (u->packed) c->kernels->scale(values, count, u->scale, u->offset);
    if (u->time.factor || u->whole) return retime(c, to, from, values, count);
    return sm_cast_run(c->kernels, to, c->to, values, SM_FLOAT64, count);
}

sm_status sm_unpack(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, bool swapped,
                    const sm_unpacking *unpacking, sm_error *err)
{
    static const sm_unpacking idle;
    if (!unpacking) unpacking = &idle;
    if (!swapped && to->type == from->type && sm_unpacking_is_idle(unpacking)) {
        sm_copy(kernels, to, from);
        return SM_OK;
    }
    conversion c = {kernels, unpacking, to->type,
                    unpacking->as ? (sm_type)unpacking->as : from->type, swapped};
    if (sm_copy_through(kernels, to, from, unpack_step, &c)) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "its times cannot be put in the first file's units without loss; list a file "
                   "with finer units first");
}
