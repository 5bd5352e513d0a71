/* Decodes DEFLATE. In compressed numbers, literals and short matches follow each other at random,
 * and a usual decoder spends most of its time on branches that it has mispredicted. Here both are
 * one lookup and one copy, with no branch between them. */
#include "base/checked.h"
#include "kernel/bytes.h"
#include "kernel/deflate.h"

#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    WINDOW_BYTES = 32768,
    WIDE = 32,
    MOST_WRITTEN_BYTES = SM_STEP_BYTES + 258 + 2 * WIDE /* in one turn of the quick loop */
};

typedef struct {
    uint8_t *begin, *at, *end;
} output;

typedef enum { GOING, ENDED, INVALID } state;

/* Row d shuffles a vector so that it repeats its first d bytes. */
#define REPEAT(d)                                                                           \
    {                                                                                       \
        0, 1 % (d), 2 % (d), 3 % (d), 4 % (d), 5 % (d), 6 % (d), 7 % (d), 8 % (d), 9 % (d), \
            10 % (d), 11 % (d), 12 % (d), 13 % (d), 14 % (d), 15 % (d)                      \
    }
static _Alignas(16) const uint8_t repeats[SM_STEP_BYTES + 1][SM_STEP_BYTES] = {
    {0},        REPEAT(1),  REPEAT(2),  REPEAT(3),  REPEAT(4),  REPEAT(5),
    REPEAT(6),  REPEAT(7),  REPEAT(8),  REPEAT(9),  REPEAT(10), REPEAT(11),
    REPEAT(12), REPEAT(13), REPEAT(14), REPEAT(15), REPEAT(16)};

INLINE __m128i load_repeated(const uint8_t *from, size_t period)
{
    return _mm_shuffle_epi8(_mm_loadu_si128((const __m128i_u *)from),
                            _mm_load_si128((const __m128i *)repeats[period]));
}

/* May write 2 * WIDE bytes beyond the match. */
INLINE void copy_roughly(uint8_t *to, size_t distance, size_t length)
{
    static const uint8_t whole_periods[] = {0,  16, 16, 15, 16, 15, 12, 14,
                                            16, 9,  10, 11, 12, 13, 14, 15};
    const uint8_t *const end = to + length;
    if (distance >= WIDE) {
        do {
            memcpy(to, to - distance, WIDE);
            memcpy(to + WIDE, to + WIDE - distance, WIDE);
        } while ((to += 2 * WIDE) < end);
    } else if (distance >= SM_STEP_BYTES) {
        do memcpy(to, to - distance, SM_STEP_BYTES);
        while ((to += SM_STEP_BYTES) < end);
    } else {
        const __m128i pattern = load_repeated(to - distance, distance);
        const size_t step = whole_periods[distance];
        do {
            for (int i = 0; i < 4; i++, to += step) _mm_storeu_si128((__m128i_u *)to, pattern);
        } while (to < end);
    }
}

/* The usual way, for any symbol. The reader must hold 48 bits. */
INLINE state decode_symbol(const sm_deflate_tables *t, sm_bit_reader *r, output *out, bool roomy)
{
    const unsigned symbol = sm_huffman_take(&t->symbols, r);
    if (symbol < SM_DEFLATE_END && (roomy || out->at < out->end)) {
        *out->at++ = (uint8_t)symbol;
        return GOING;
    }
    if (symbol <= SM_DEFLATE_END || symbol >= SM_DEFLATE_SYMBOLS - 2)
        return symbol == SM_DEFLATE_END ? ENDED : INVALID;
    const unsigned index = symbol - SM_DEFLATE_END - 1;
    const size_t length = sm_length_bases[index] + sm_bits_take(r, sm_length_extra_bits[index]);
    const unsigned far = sm_huffman_take(&t->distances, r);
    if (far >= SM_DEFLATE_DISTANCES) return INVALID;
    const size_t distance = sm_distance_bases[far] + sm_bits_take(r, sm_distance_extra_bits[far]);
    if (distance > (size_t)(out->at - out->begin)) return INVALID;
    if (roomy) {
        copy_roughly(out->at, distance, length);
    } else {
        if (length > (size_t)(out->end - out->at)) return INVALID;
        for (uint8_t *to = out->at; to < out->at + length; to++) *to = *(to - distance);
    }
    out->at += length;
    return GOING;
}

/* Gives false, and takes nothing, where the table has no step. Takes at most 25 bits. */
INLINE bool take_step(const sm_deflate_tables *t, sm_bit_reader *r, output *out, bool early)
{
    const sm_deflate_step *step = &t->steps[r->bits % (1 << SM_STEP_BITS)];
    const size_t length = step->length;
    const unsigned bits = step->bits;
    if (__builtin_expect(length == 0, 0)) return false;

    /* For literals this is nonsense, which is dropped. Compilers would do that by a branch. */
    size_t distance =
        sm_distance_bases[step->distance] + (_bzhi_u64(r->bits, bits) >> (step->code_bits % 64));
    const uint8_t *from = out->at;
    const size_t before = (size_t)(out->at - out->begin), reach = distance;
    __asm__(
        "sub %[period], %[from];"
        "cmp $3, %[length]; cmovb %[literals], %[from]; cmovb %[most], %[period];"
        "cmp %[most], %[period]; cmova %[most], %[period]"
        : [from] "+&r"(from), [period] "+&r"(distance)
        : [length] "r"(length), [literals] "r"(step->literals), [most] "r"((size_t)SM_STEP_BYTES)
        : "cc");
    if (early && __builtin_expect((reach > before) & (length > 2), 0)) return false;

    _mm_storeu_si128((__m128i_u *)out->at, load_repeated(from, distance));
    out->at += length;
    r->bits >>= bits;
    r->count -= bits;
    return true;
}

/* For blocks in which a branch on literals is nearly always right. Takes at most 48 bits. */
INLINE bool take_literals(const sm_deflate_tables *t, sm_bit_reader *r, output *out)
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const sm_deflate_step step = t->steps[r->bits % (1 << SM_STEP_BITS)];
        if (__builtin_expect(step.length != 1, 0)) return false;
        r->bits >>= step.bits;
        r->count -= step.bits;
        *out->at++ = step.literals[0];
    }
    return true;
}

/* Only `EARLY` in the output can a distance lead out of it. */
typedef enum { EARLY, LATE, LITERALS } manner;

/* Goes on until the output has `limit` bytes or the input nears its end. The copies of the reader
 * and the output stay in registers. */
INLINE state decode_quickly(const sm_deflate_tables *t, sm_bit_reader *reader, output *so_far,
                            size_t limit, manner how)
{
    sm_bit_reader r = *reader;
    output out = *so_far;
    state now = GOING;
    while (out.at < out.begin + limit && r.at + 3 * sizeof r.bits <= r.bytes) {
        sm_bits_refill_inside(&r);
        if (how == LITERALS) {
            if (take_literals(t, &r, &out)) continue;
            sm_bits_refill_inside(&r);
        }
        if (take_step(t, &r, &out, how != LATE) &&
            (how == LITERALS || take_step(t, &r, &out, how != LATE)))
            continue;
        sm_bits_refill_inside(&r);
        now = decode_symbol(t, &r, &out, true);
        if (now != GOING) break;
    }
    *reader = r;
    *so_far = out;
    return now;
}

static bool decode_block(const sm_deflate_tables *t, sm_bit_reader *r, output *out)
{
    const size_t roomy = sm_less((size_t)(out->end - out->begin), MOST_WRITTEN_BYTES);
    state now = t->mostly_literals ? decode_quickly(t, r, out, roomy, LITERALS)
                                   : decode_quickly(t, r, out, sm_min(roomy, WINDOW_BYTES), EARLY);
    if (now == GOING && out->at - out->begin >= WINDOW_BYTES)
        now = decode_quickly(t, r, out, roomy, LATE);
    while (now == GOING) {
        sm_bits_refill(r);
        now = decode_symbol(t, r, out, false);
    }
    return now == ENDED;
}

static bool copy_stored(sm_bit_reader *r, output *out)
{
    uint16_t lengths[2];
    sm_bits_align(r);
    if (r->at + sizeof lengths > r->bytes) return false;
    memcpy(lengths, r->data + r->at, sizeof lengths);
    r->at += sizeof lengths;
    if ((lengths[0] ^ lengths[1]) != UINT16_MAX || *lengths > r->bytes - r->at ||
        *lengths > out->end - out->at)
        return false;
    memcpy(out->at, r->data + r->at, *lengths);
    out->at += *lengths;
    r->at += *lengths;
    return true;
}

bool sm_inflate_avx2(void *to, size_t *to_bytes, const void *from, size_t *from_bytes)
{
    enum { STORED, FIXED, DYNAMIC };
    _Alignas(64) sm_deflate_tables tables;
    sm_bit_reader r = {.data = from, .bytes = *from_bytes};
    output out = {to, to, (uint8_t *)to + *to_bytes};
    for (bool last = false; !last;) {
        sm_bits_refill(&r);
        last = sm_bits_take(&r, 1);
        const unsigned kind = sm_bits_take(&r, 2);
        if (kind == FIXED) sm_deflate_use_fixed_codes(&tables);
        const bool coded = kind == FIXED || (kind == DYNAMIC && sm_deflate_read_codes(&tables, &r));
        if (!(coded ? decode_block(&tables, &r, &out) : kind == STORED && copy_stored(&r, &out)))
            return false;
    }
    sm_bits_align(&r);
    *to_bytes = (size_t)(out.at - out.begin);
    *from_bytes = r.at;
    return r.at <= r.bytes;
}
