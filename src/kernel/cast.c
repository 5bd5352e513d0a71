#include "kernel/cast.h"

#include <string.h>

#define SWAP_EACH(word_type, swap)                                        \
    for (size_t i = 0; i < count; i++) {                                  \
        word_type word;                                                   \
        memcpy(&word, (const char *)from + i * sizeof word, sizeof word); \
        word = swap(word);                                                \
        memcpy((char *)to + i * sizeof word, &word, sizeof word);         \
    }

void sm_swap_bytes(void *to, const void *from, size_t count, sm_type type)
{
    if (sm_type_part(type) != type) count *= 2;
    switch (sm_type_bytes(sm_type_part(type))) {
    case 2: SWAP_EACH(uint16_t, __builtin_bswap16) break;
    case 4: SWAP_EACH(uint32_t, __builtin_bswap32) break;
    case 8: SWAP_EACH(uint64_t, __builtin_bswap64) break;
    default: memmove(to, from, count);
    }
}

/* Gives the index of the first value that does not fit, or `count`. */
static size_t cast_each(void *to, sm_type to_type, const void *from, sm_type from_type,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const long double x =
            sm_value_get(from_type, (const char *)from + i * sm_type_bytes(from_type));
        if (!sm_value_set(to_type, (char *)to + i * sm_type_bytes(to_type), x)) return i;
    }
    return count;
}

/* Whether float64 holds each of these 64-bit integers. */
static bool all_small(const void *from, size_t count, sm_type type)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)from + 8 * i, 8);
        seen |= type == SM_INT64 ? word + (UINT64_C(1) << 52) : word;
    }
    return seen >> 53 == 0;
}

bool sm_cast_run(const sm_kernels *kernels, void *to, sm_type to_type, const void *from,
                 sm_type from_type, size_t count)
{
    if (to_type == from_type) {
        memcpy(to, from, count * sm_type_bytes(to_type));
        return true;
    }
    if (sm_type_part(from_type) != from_type) {
        count *= 2;
        from_type = sm_type_part(from_type);
        to_type = sm_type_part(to_type);
    }
    if (to_type == SM_FLOAT64) {
        kernels->widen[from_type](to, from, count);
        return true;
    }
    const bool long_integers = from_type == SM_INT64 || from_type == SM_UINT64;
    if (!kernels->narrow[to_type] || (long_integers && !all_small(from, count, from_type)))
        return cast_each(to, to_type, from, from_type, count) == count;
    if (from_type == SM_FLOAT64 && (uintptr_t)from % sizeof(double) == 0)
        return kernels->narrow[to_type](to, from, count);

    double wide[2 * SM_COPY_RUN];
    kernels->widen[from_type](wide, from, count);
    return kernels->narrow[to_type](to, wide, count);
}

typedef struct {
    const sm_kernels *kernels;
    sm_type to, from;
    bool saturates;
    long double misfit;
} casting;

static bool cast_step(void *user, void *to, const void *from, size_t count)
{
    casting *cast = user;
    if (sm_cast_run(cast->kernels, to, cast->to, from, cast->from, count) || cast->saturates)
        return true;
    const sm_type part = sm_type_part(cast->from);
    const size_t at = part == cast->from
                          ? cast_each(to, cast->to, from, part, count)
                          : cast_each(to, sm_type_part(cast->to), from, part, 2 * count);
    cast->misfit = sm_value_get(part, (const char *)from + at * sm_type_bytes(part));
    return false;
}

bool sm_cast_saturating(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from,
                        long double *misfit)
{
    const bool long_integers = from->type == SM_INT64 || from->type == SM_UINT64;
    casting cast = {kernels, to->type, from->type,
                    sm_type_kind(sm_type_part(to->type)) == 'f' && !long_integers, 0};
    const bool fits = sm_copy_through(kernels, to, from, cast_step, &cast);
    *misfit = cast.misfit;
    return fits;
}

sm_status sm_cast(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, sm_error *err)
{
    casting cast = {kernels, to->type, from->type, false, 0};
    if (to->type == from->type)
        sm_copy(kernels, to, from);
    else if (!sm_copy_through(kernels, to, from, cast_step, &cast))
        return sm_fail(
            err, SM_FAILED,
            "the value %.*Lg does not fit %s; choose another output.dtype, or clip first",
            sm_type_is_integer(from->type) ? 20 : 10, cast.misfit, sm_type_name(to->type));
    return SM_OK;
}
