/* Zarr's filters on values. They round and wrap as NumPy does, to give the same bits. */
#include "codec/stages.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

/* A type, with what the loops ask of it at every value. */
typedef struct {
    int bytes;
    char kind;
    bool swapped;
} form;

typedef union {
    uint64_t bits;
    float single;
    double wide;
} any_value;

static form form_of(sm_stage_type type)
{
    return (form){(int)sm_type_bytes(type.type), sm_type_kind(type.type), type.swapped};
}

static inline uint64_t reorder(form type, uint64_t bits)
{
    return type.swapped ? __builtin_bswap64(bits) >> (64 - 8 * type.bytes) : bits;
}

/* Signed integers come sign-extended. */
static inline uint64_t load_bits(form type, const uint8_t *from)
{
    uint64_t bits = 0;
    switch (type.bytes) {
    case 1: bits = *from; break;
    case 2: memcpy(&bits, from, 2); break;
    case 4: memcpy(&bits, from, 4); break;
    default: memcpy(&bits, from, 8); break;
    }
    const uint64_t sign = type.kind == 'i' ? UINT64_C(1) << (8 * type.bytes - 1) : 0;
    return (reorder(type, bits) ^ sign) - sign;
}

static inline void store_bits(form type, uint8_t *to, uint64_t bits)
{
    bits = reorder(type, type.kind == 'b' ? bits != 0 : bits);
    switch (type.bytes) {
    case 1: *to = (uint8_t)bits; break;
    case 2: memcpy(to, &bits, 2); break;
    case 4: memcpy(to, &bits, 4); break;
    default: memcpy(to, &bits, 8); break;
    }
}

static inline double load_real(form type, const uint8_t *from)
{
    const any_value any = {load_bits(type, from)};
    if (type.kind != 'f') return type.kind == 'i' ? (double)(int64_t)any.bits : (double)any.bits;
    if (type.bytes == 2) return sm_half_to_double((uint16_t)any.bits);
    return type.bytes == 4 ? any.single : any.wide;
}

/* Gives false for a value that no integer holds, whose cast NumPy leaves undefined. */
static inline bool store_real(form type, uint8_t *to, double value)
{
    any_value any = {0};
    if (type.kind == 'b')
        any.bits = value != 0;
    else if (type.kind != 'f' && !(value >= -0x1p63 && value < 0x1p64))
        return false;
    else if (type.kind != 'f')
        any.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    else if (type.bytes == 2)
        any.bits = sm_half_from_double(value);
    else if (type.bytes == 4)
        any.single = (float)value;
    else
        any.wide = value;
    store_bits(type, to, any.bits);
    return true;
}

static inline double round_to(sm_type type, double value)
{
    if (type == SM_FLOAT16) return sm_half_to_double(sm_half_from_double(value));
    return type == SM_FLOAT32 ? (float)value : value;
}

static void undo_integers(const sm_stage_work *work, form stored, form plain, size_t count)
{
    const bool delta = work->stage->kind == SM_STAGE_DELTA;
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++) {
        value = (delta ? value : 0) + load_bits(stored, work->in + i * (size_t)stored.bytes);
        store_bits(plain, work->out + i * (size_t)plain.bytes, value);
    }
}

static bool undo_reals(const sm_stage_work *work, form stored, form plain, size_t count)
{
    const sm_stage stage = *work->stage;
    const sm_type working = stage.kind == SM_STAGE_DELTA
                                ? sm_type_promote(stage.stored.type, stage.plain.type)
                                : stage.stored.type;
    const double scale = round_to(working, (double)stage.scale),
                 offset = round_to(working, (double)stage.offset);
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double value = load_real(stored, work->in + i * (size_t)stored.bytes);
        if (stage.kind == SM_STAGE_DELTA && i > 0) value = round_to(working, previous + value);
        if (stage.kind == SM_STAGE_SCALE_OFFSET || stage.kind == SM_STAGE_RESCALE)
            value = round_to(working, round_to(working, value / scale) + offset);
        if (!store_real(plain, work->out + i * (size_t)plain.bytes, value)) return false;
        previous = value;
    }
    return true;
}

static inline long double load_exact(form type, const uint8_t *from)
{
    if (type.kind == 'f') return load_real(type, from);
    const uint64_t bits = load_bits(type, from);
    return type.kind == 'i' ? (long double)(int64_t)bits : (long double)bits;
}

/* Of a whole number within 2^64 of zero, modulo that. */
static inline uint64_t bits_of(long double whole)
{
    return whole < 0 ? -(uint64_t)-whole : (uint64_t)whole;
}

static inline long double least_of(form type)
{
    return type.kind == 'i' ? -(long double)(UINT64_C(1) << (8 * type.bytes - 1)) : 0;
}

static inline long double most_of(form type)
{
    return least_of(type) + (long double)(UINT64_MAX >> (64 - 8 * type.bytes));
}

/* A value that does not divide, or that leaves its type, cannot have been written. */
static bool rescale_integers(const sm_stage_work *work, form stored, form plain, size_t count)
{
    const long double scale = work->stage->scale, offset = work->stage->offset;
    for (size_t i = 0; i < count; i++) {
        const long double scaled = load_exact(stored, work->in + i * (size_t)stored.bytes);
        const long double quotient = rintl(scaled / scale), value = quotient + offset;
        if (quotient * scale != scaled || value < least_of(plain) || value > most_of(plain))
            return false;
        store_bits(plain, work->out + i * (size_t)plain.bytes, bits_of(value));
    }
    return true;
}

static bool convert_to_integer(const sm_conversion *how, form type, uint8_t *to, long double value)
{
    static long double (*const rounders[])(long double) = {[SM_ROUND_EVEN] = rintl,
                                                           [SM_ROUND_TO_ZERO] = truncl,
                                                           [SM_ROUND_UP] = ceill,
                                                           [SM_ROUND_DOWN] = floorl,
                                                           [SM_ROUND_AWAY] = roundl};
    const long double least = least_of(type), most = most_of(type);
    long double whole = rounders[how->rounding](value);
    if (isnan(whole)) return false;
    if (whole < least || whole > most) {
        if (how->overflow == SM_OVERFLOW_CLAMPS)
            whole = whole < least ? least : most;
        else if (how->overflow == SM_OVERFLOW_WRAPS && isfinite(whole))
            whole = fmodl(whole, 0x1p64L);
        else
            return false;
    }
    store_bits(type, to, bits_of(whole));
    return true;
}

/* Floats of one sign are ordered as their bits are, so a neighbour is one step away. */
static bool convert_to_float(const sm_conversion *how, form type, uint8_t *to, long double value)
{
    store_real(type, to, type.bytes == 4 ? (float)value : (double)value);
    const long double nearest = load_real(type, to);
    if (nearest == value || isnan(value)) return true;
    if (isinf(nearest)) return how->overflow == SM_OVERFLOW_CLAMPS;

    const bool is_outer = fabsl(nearest) > fabsl(value);
    const uint64_t inner = load_bits(type, to) - is_outer;
    store_bits(type, to, is_outer ? inner : inner + 1);
    const bool tie = (nearest + load_real(type, to)) / 2 == value;
    const bool outwards = how->rounding == SM_ROUND_UP     ? value > 0
                          : how->rounding == SM_ROUND_DOWN ? value < 0
                          : how->rounding == SM_ROUND_AWAY
                              ? is_outer || tie
                              : how->rounding == SM_ROUND_EVEN && is_outer;
    store_bits(type, to, inner + outwards);
    return isfinite(load_real(type, to)) || how->overflow == SM_OVERFLOW_CLAMPS;
}

static bool convert_values(const sm_stage_work *work, form stored, form plain, size_t count)
{
    const sm_conversion *how = &work->stage->conversion;
    long double keys[SM_MAX_MAPPED_VALUES] = {0};
    for (int m = 0; m < how->mapped_count; m++)
        keys[m] = sm_value_get(work->stage->stored.type, &how->mapped[m].stored);
    for (size_t i = 0; i < count; i++) {
        const long double value = load_exact(stored, work->in + i * (size_t)stored.bytes);
        uint8_t *to = work->out + i * (size_t)plain.bytes;
        int m = 0;
        while (m < how->mapped_count && keys[m] != value && !(isnan(keys[m]) && isnan(value))) m++;
        if (m < how->mapped_count)
            store_bits(plain, to, how->mapped[m].plain);
        else if (!(plain.kind == 'f' ? convert_to_float : convert_to_integer)(how, plain, to,
                                                                              value))
            return false;
    }
    return true;
}

sm_status sm_undo_values(sm_stage_work *work, sm_error *err)
{
    const form stored = form_of(work->stage->stored), plain = form_of(work->stage->plain);
    const size_t count = work->in_bytes / (size_t)stored.bytes;
    if (work->in_bytes % (size_t)stored.bytes != 0) return sm_stage_damaged(work, err);
    SM_TRY(sm_stage_gives(work, sm_mul(count, (size_t)plain.bytes), err));
    if (work->stage->kind == SM_STAGE_CONVERT)
        return convert_values(work, stored, plain, count) ? SM_OK : sm_stage_damaged(work, err);
    if (work->stage->kind == SM_STAGE_RESCALE && plain.kind != 'f')
        return rescale_integers(work, stored, plain, count) ? SM_OK : sm_stage_damaged(work, err);
    if (stored.kind == 'f' || plain.kind == 'f' || work->stage->kind == SM_STAGE_SCALE_OFFSET)
        return undo_reals(work, stored, plain, count) ? SM_OK : sm_stage_damaged(work, err);
    undo_integers(work, stored, plain, count);
    return SM_OK;
}

/* A byte that counts the unused bits at the end, then the bits, highest first. */
sm_status sm_undo_packbits(sm_stage_work *work, sm_error *err)
{
    if (work->in_bytes < 2 || work->in[0] > 7) return sm_stage_damaged(work, err);
    SM_TRY(sm_stage_gives(work, 8 * (work->in_bytes - 1) - work->in[0], err));
    for (size_t i = 0; i < work->out_bytes; i++)
        work->out[i] = work->in[1 + i / 8] >> (7 - i % 8) & 1;
    return SM_OK;
}
