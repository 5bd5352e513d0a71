#include "codec/echo.h"

#include "base/checked.h"

#include <stdbool.h>
#include <string.h>

enum {
    WINDOW_BYTES = 128, /* of each sample */
    WINDOW_STEP = 8192,

    LEAST_MATCH = 4,
    LONG = 15, /* a count in a token that further bytes continue */
    WIDE = 32  /* bytes that are copied or compared at once, whether or not they are needed */
};

/* Whether samples of a stretch tell apart all that those of the pattern do, but for about one byte
 * in each. Otherwise the stretch has more matches. */
static bool is_as_varied(const uint8_t *pattern, const uint8_t *in, size_t bytes, size_t step)
{
    const size_t windows = (bytes - WINDOW_BYTES) / step + 1,
                 first = (bytes - WINDOW_BYTES) % step / 2;
    size_t confused = 0;
    for (size_t start = first; start + WINDOW_BYTES <= bytes && confused <= windows;
         start += step) {
        uint16_t stood_for[256] = {0}; /* 256 more than a byte of the pattern */
        for (size_t i = start; i < start + WINDOW_BYTES; i++) {
            const unsigned now = 256u + pattern[i];
            confused += (stood_for[in[i]] ^ now) - 1 < 255;
            stood_for[in[i]] = (uint16_t)now;
        }
    }
    return confused <= windows;
}

/* Where the three streams are. */
typedef struct {
    const uint8_t *token; /* in the pattern's block */
    size_t at;            /* in the input */
    uint8_t *to;
    size_t missed; /* what a search might have saved so far */
} place;

/* Whether `length` bytes are equal, which are at most WIDE. */
static inline bool are_equal(const uint8_t *a, const uint8_t *b, size_t length)
{
    typedef uint64_t half __attribute__((vector_size(WIDE / 2), aligned(1), may_alias));
    static const uint64_t ones[2 * WIDE / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const half *x = (const half *)a, *y = (const half *)b,
               *wanted = (const half *)((const uint8_t *)ones + WIDE - length);
    const half differing = ((x[0] ^ y[0]) & wanted[0]) | ((x[1] ^ y[1]) & wanted[1]);
    return (differing[0] | differing[1]) == 0;
}

/* A match that holds beyond its end is a sign of what a search would have saved. */
static inline size_t missed_after(const uint8_t *end, size_t distance, size_t literals)
{
    return (3 + literals) & -(size_t)(*end == *(end - distance));
}

/* Takes sequences of modest length whose match holds, which differ only in their literals. Whether
 * a count goes on after its token is too random for a branch. */
static place repeat_sequences(place p, const uint8_t *in, size_t limit)
{
    while (p.at < limit) {
        const size_t counts = p.token[0], more = counts >> 4 == LONG,
                     longer = (counts & LONG) == LONG;
        const size_t literals = (counts >> 4) + (p.token[1] & -more), head = 1 + more + literals;
        if (literals > 2 * WIDE) break;
        const uint8_t *tail = p.token + head, *match = in + p.at + literals;
        const size_t distance = tail[0] | (size_t)tail[1] << 8,
                     length = (counts & LONG) + (tail[2] & -longer) + LEAST_MATCH;
        if (length > WIDE || !are_equal(match, match - distance, length)) break;
        memcpy(p.to, p.token, 2);
        memcpy(p.to + 1 + more, in + p.at, 2 * WIDE);
        memcpy(p.to + head, tail, 4);
        p = (place){tail + 2 + longer, p.at + literals + length, p.to + head + 2 + longer,
                    p.missed + missed_after(match + length, distance, literals)};
    }
    return p;
}

static size_t take_count(const uint8_t **at, size_t count)
{
    for (bool more = count == LONG; more; more = *(*at)++ == 255) count += **at;
    return count;
}

static uint8_t *put_count(uint8_t *out, size_t count)
{
    for (; count >= LONG + 255; count -= 255) *out++ = 255;
    if (count >= LONG) *out++ = (uint8_t)(count - LONG);
    return out;
}

static uint8_t *put_literals(uint8_t *out, const uint8_t *literals, size_t count,
                             size_t match_count)
{
    *out = (uint8_t)(sm_min(count, LONG) << 4 | sm_min(match_count, LONG));
    out = put_count(out + 1, count);
    memcpy(out, literals, count);
    return out + count;
}

/* A match that does not hold to its end is cut short, or left to the next literals. */
static size_t replay(const sm_pattern *pattern, const uint8_t *in, size_t *slack, uint8_t *out)
{
    place p = {pattern->packed, 0, out, 0};
    for (size_t done = 0;;) {
        if (done == p.at) p = repeat_sequences(p, in, pattern->bytes - 4 * WIDE), done = p.at;
        const unsigned counts = *p.token++;
        const size_t literals = take_count(&p.token, counts >> 4);
        if (literals >= 2 * WINDOW_BYTES &&
            !is_as_varied(pattern->plain + p.at, in + p.at, literals, 4 * WINDOW_BYTES))
            p.missed += literals;
        p.token += literals;
        p.at += literals;
        const size_t spent = (size_t)(p.to - out) + p.at - done + p.missed,
                     allowed = (size_t)(p.token - pattern->packed) + *slack;
        if (spent > allowed) return 0;
        if (p.at == pattern->bytes) {
            *slack = sm_min(*slack, allowed - spent);
            return (size_t)(put_literals(p.to, in + done, p.at - done, 0) - out);
        }

        const size_t distance = p.token[0] | (size_t)p.token[1] << 8;
        p.token += 2;
        const size_t length = take_count(&p.token, counts & LONG) + LEAST_MATCH;
        size_t equal = memcmp(in + p.at, in + p.at - distance, length) == 0 ? length : 0;
        while (equal < length && in[p.at + equal] == in[p.at + equal - distance]) equal++;
        if (equal >= LEAST_MATCH) {
            p.to = put_literals(p.to, in + done, p.at - done, equal - LEAST_MATCH);
            p.to[0] = (uint8_t)distance, p.to[1] = (uint8_t)(distance >> 8);
            p.to = put_count(p.to + 2, equal - LEAST_MATCH);
            done = p.at + equal;
        }
        p.at += length;
        p.missed += missed_after(in + p.at, distance, sm_min(literals, 2 * WIDE));
    }
}

size_t sm_echo_constant(const uint8_t *in, size_t bytes, uint8_t *out)
{
    enum { LAST_LITERALS = 5 }; /* that the format asks for */
    if (bytes < WINDOW_BYTES || memcmp(in, in + 1, bytes - 1) != 0) return 0;
    const size_t count = bytes - 1 - LAST_LITERALS - LEAST_MATCH;
    uint8_t *to = put_literals(out, in, 1, count);
    to[0] = 1, to[1] = 0;
    return (size_t)(put_literals(put_count(to + 2, count), in, LAST_LITERALS, 0) - out);
}

size_t sm_echo(const sm_pattern *pattern, const uint8_t *in, size_t *slack, uint8_t *out)
{
    /* A stream that shrinks much, or hardly, is quick to search. The upper bound also leaves room
     * for what is written beyond the last check. */
    const size_t bytes = pattern->bytes;
    if (bytes < 4 * WINDOW_STEP || pattern->packed_bytes < bytes / 8 ||
        pattern->packed_bytes + *slack > bytes - bytes / 16 ||
        !is_as_varied(pattern->plain, in, bytes, WINDOW_STEP))
        return 0;
    return replay(pattern, in, slack, out);
}
