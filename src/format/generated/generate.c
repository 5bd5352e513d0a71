#include "format/generated/generate.h"

#include "base/checked.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

enum { BATCH = SM_COPY_RUN };

__extension__ typedef unsigned __int128 uint128;

typedef union {
    alignas(64) double reals[BATCH];
    uint64_t words[BATCH];
} batch;

/* The greatest value of `type` below `limit`, or the least that is not below it. */
static double neighbour(sm_type type, double limit, bool below)
{
    if (type == SM_FLOAT64) return below ? nextafter(limit, -INFINITY) : limit;
    if (type == SM_FLOAT32) {
        const float near = (float)limit;
        return (near < limit) == below ? near : nextafterf(near, below ? -INFINITY : INFINITY);
    }
    const double near = sm_half_to_double(sm_half_from_double(limit));
    if ((near < limit) == below) return near;
    const double nudge = fmax(fabs(near) * 0x1.4p-11, 0x1p-24);
    return sm_half_to_double(sm_half_from_double(below ? near - nudge : near + nudge));
}

static void make_uniform(const sm_kernels *kernels, const sm_recipe *recipe, batch *b, size_t count)
{
    for (size_t i = 0; i < count; i++) b->reals[i] = (double)(int64_t)(b->words[i] >> 11) * 0x1p-53;
    kernels->scale(b->reals, count, recipe->high - recipe->low, recipe->low);
    /* Rounding must not carry a value out of [low, high). */
    kernels->clip(b->reals, count, neighbour(recipe->type, recipe->low, false),
                  neighbour(recipe->type, recipe->high, true));
}

static void make_integers(const sm_kernels *kernels, const sm_recipe *recipe, uint64_t group,
                          batch *b, size_t count)
{
    /* Scaling 64 bits favours some values by choices / 2^64, so wide ranges take 128. */
    batch more;
    const bool wide = recipe->choices > UINT64_C(1) << 24;
    if (wide) kernels->random_bits(more.words, recipe->seed, 1, group, count / SM_RANDOM_GROUP);
    for (size_t i = 0; i < count; i++) {
        const uint128 low = wide ? (uint128)more.words[i] * recipe->choices >> 64 : 0;
        if (recipe->choices)
            b->words[i] = (uint64_t)(((uint128)b->words[i] * recipe->choices + low) >> 64);
        b->words[i] += (uint64_t)recipe->first;
    }
}

/* Gives the type of what it made. */
static sm_type make_batch(const sm_kernels *kernels, const sm_recipe *recipe, uint64_t group,
                          size_t groups, batch *b)
{
    const size_t count = groups * SM_RANDOM_GROUP;
    if (recipe->distribution == SM_NORMAL) {
        kernels->random_normal(b->reals, recipe->seed, group, groups);
        kernels->scale(b->reals, count, recipe->std, recipe->mean);
        return SM_FLOAT64;
    }
    kernels->random_bits(b->words, recipe->seed, 0, group, groups);
    if (recipe->distribution == SM_UNIFORM) {
        make_uniform(kernels, recipe, b, count);
        return SM_FLOAT64;
    }
    make_integers(kernels, recipe, group, b, count);
    return recipe->type == SM_UINT64 ? SM_UINT64 : SM_INT64;
}

sm_status sm_generate(const sm_kernels *kernels, const sm_recipe *recipe, uint64_t first,
                      uint64_t count, void *values, sm_error *err)
{
    const uint64_t item_bytes = sm_type_bytes(recipe->type);
    for (uint64_t done = 0; done < count;) {
        const uint64_t at = first + done, skip = at % SM_RANDOM_GROUP;
        const uint64_t run = sm_min(count - done, BATCH - skip);
        batch b;
        const sm_type made = make_batch(kernels, recipe, at / SM_RANDOM_GROUP,
                                        sm_ceil_div(skip + run, SM_RANDOM_GROUP), &b);
        if (!sm_cast_run(kernels, (char *)values + done * item_bytes, recipe->type, b.words + skip,
                         made, run))
            return sm_fail(err, SM_FAILED,
                           "a generated value does not fit %s; choose a wider dtype",
                           sm_type_name(recipe->type));
        done += run;
    }
    return SM_OK;
}
