/* numcodecs' filters on values. They round and wrap as NumPy does, to give the same bits. */
#include "codec/stages.h"

#include "base/checked.h"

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
    const double scale = round_to(working, stage.scale), offset = round_to(working, stage.offset);
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double value = load_real(stored, work->in + i * (size_t)stored.bytes);
        if (stage.kind == SM_STAGE_DELTA && i > 0) value = round_to(working, previous + value);
        if (stage.kind == SM_STAGE_SCALE_OFFSET)
            value = round_to(working, round_to(working, value / scale) + offset);
        if (!store_real(plain, work->out + i * (size_t)plain.bytes, value)) return false;
        previous = value;
    }
    return true;
}

sm_status sm_undo_values(sm_stage_work *work, sm_error *err)
{
    const form stored = form_of(work->stage->stored), plain = form_of(work->stage->plain);
    const size_t count = work->in_bytes / (size_t)stored.bytes;
    if (work->in_bytes % (size_t)stored.bytes != 0) return sm_stage_damaged(work, err);
    SM_TRY(sm_stage_gives(work, sm_mul(count, (size_t)plain.bytes), err));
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
