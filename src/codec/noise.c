/* zstd gains from uneven byte counts and from repeats. Both are sampled, piece by piece; a long run
 * of pieces with neither is noise. docs/compression.md gives the reasoning behind the numbers. */
#include "codec/noise.h"

#include "base/checked.h"

#include <string.h>

enum {
    PIECE_BYTES = 2048,
    MOST_PIECES = 512,
    LEAST_RUN = 4, /* pieces; a shorter run would not pay for the headers of two more frames */

    COUNTED_BYTES = 16, /* of every COUNTING_STEP */
    COUNTING_STEP = 64,
    PIECE_SAMPLES = PIECE_BYTES / COUNTING_STEP * COUNTED_BYTES,
    CHI_SQUARE_LIMIT = 255 + 100, /* 4.4 standard deviations above the mean for noise */

    WORD_BYTES = 4, /* the shortest repeat that is worth a match */
    WORD_STEP = 32,
    ANCHOR_MASK = WORD_STEP - 1,
    ANCHOR = 0x0D,
    BY_CHANCE = 1, /* ends of repeats in a piece */
    PIECES_PER_LOST_WORD = 8
};

_Static_assert(SM_MOST_STRETCHES > 2 * MOST_PIECES / LEAST_RUN, "room for every run and gap");

typedef struct {
    const uint8_t *data;
    size_t bytes, pieces; /* bytes after the last whole piece are never taken for noise */
    uint32_t random;

    bool even[MOST_PIECES];   /* in its byte counts */
    int repeats[MOST_PIECES]; /* ends of repeats that it holds */
    int leaps[MOST_PIECES];   /* repeats that begin here or earlier, and end later */

    /* A word's hash picks the slot. The rest of the hash is stored there, above its piece + 1. */
    uint32_t *table;
    int table_bits;
} survey;

static int table_bits_for(size_t bytes)
{
    int bits = 10; /* leaves room in a slot for any piece's number */
    while ((size_t)8 << bits < bytes) bits++;
    return bits;
}

void sm_noise_finder_free(sm_noise_finder *finder)
{
    sm_bytes_free(&finder->table);
}

bool sm_noise_finder_prepare(sm_noise_finder *finder, const sm_byte_kernels *kernels, size_t bytes)
{
    sm_error ignored;
    finder->kernels = kernels;
    return sm_bytes_reserve(&finder->table, sizeof(uint32_t) << table_bits_for(bytes), &ignored) ==
           SM_OK;
}

/* Samples fall at random, so that no period in the data can hide between them. */
static uint32_t next_random(uint32_t *state)
{
    return *state = *state * 1664525 + 1013904223;
}

static void count_bytes(survey *s, size_t piece, uint32_t counts[256])
{
    const uint8_t *in = s->data + piece * PIECE_BYTES;
    uint32_t state = s->random;
    for (size_t at = 0; at < PIECE_BYTES; at += COUNTING_STEP) {
        const uint8_t *sample = in + at + COUNTED_BYTES * (size_t)(next_random(&state) >> 30);
        uint32_t words[COUNTED_BYTES / 4];
        memcpy(words, sample, sizeof words);
#pragma GCC unroll 16
        for (size_t i = 0; i < COUNTED_BYTES; i++) counts[words[i / 4] >> i % 4 * 8 & 0xFF]++;
    }
    s->random = state;
}

/* Pearson's test, from the sum of the squared counts. */
static bool is_even(uint64_t squares, uint64_t samples, uint64_t limit)
{
    return 256 * squares <= (samples + limit) * samples;
}

static bool piece_is_even(survey *s, size_t piece, uint32_t totals[256])
{
    uint32_t counts[256] = {0};
    count_bytes(s, piece, counts);
    uint32_t squares = 0;
    for (size_t i = 0; i < 256; i++) squares += counts[i] * counts[i];
    if (!is_even(squares, PIECE_SAMPLES, CHI_SQUARE_LIMIT)) return false;
    for (size_t i = 0; i < 256; i++) totals[i] += counts[i];
    return true;
}

/* The pieces of a run together show a skew too slight to see in one. A very long run shows even one
 * that is worth only 0.14% of its bytes, which is let pass. */
static bool run_is_even(const uint32_t totals[256], size_t pieces)
{
    const uint64_t samples = pieces * PIECE_SAMPLES;
    uint64_t squares = 0;
    for (size_t i = 0; i < 256; i++) squares += (uint64_t)totals[i] * totals[i];
    return is_even(squares, samples, sm_max(CHI_SQUARE_LIMIT, 255 + samples / 64));
}

/* Marks the long runs of even pieces, and tells whether there are any. */
static bool find_even_runs(survey *s)
{
    bool any = false;
    for (size_t first = 0, end; first + LEAST_RUN <= s->pieces; first = end + 1) {
        uint32_t totals[256] = {0};
        for (end = first; end < s->pieces && piece_is_even(s, end, totals);) end++;
        if (end - first >= LEAST_RUN && run_is_even(totals, end - first)) {
            for (size_t i = first; i < end; i++) s->even[i] = true;
            any = true;
        }
        /* Striding keeps the search cheap in data without noise. */
        if (end == first && !any && end >= LEAST_RUN) end += LEAST_RUN - 1;
    }
    return any;
}

/* Lists where to take a piece's words, and gives their number. Anchors, which go by content, meet
 * both copies of a long repeat. Random places meet a short one that has no anchor but recurs. */
static size_t choose_words(survey *s, const sm_byte_kernels *kernels, const uint8_t *in,
                           size_t bytes, uint16_t places[PIECE_BYTES + 8])
{
    uint64_t marks[PIECE_BYTES / 64];
    kernels->mark(marks, in, bytes, ANCHOR_MASK, ANCHOR);
    size_t count = 0;
    for (size_t i = 0; i < bytes / 64; i++) {
        const uint32_t random = next_random(&s->random);
        uint64_t mark = marks[i];
        for (size_t half = 0; half < 64 / WORD_STEP; half++) {
            const size_t at = half * WORD_STEP + (random >> (27 - 5 * half)) % WORD_STEP;
            places[count] = (uint16_t)(64 * i + at);
            count += ~mark >> at & 1; /* taken twice, it would look like a repeat */
        }
        /* Four at a time, as a branch for each would mostly be mispredicted. */
        do {
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++) {
                places[count] =
                    (uint16_t)(64 * i + (size_t)__builtin_ctzll(mark | UINT64_C(1) << 63));
                count += mark != 0;
                mark &= mark - 1;
            }
        } while (mark);
    }
    return count;
}

static void note_repeat(survey *s, size_t from, size_t to)
{
    s->repeats[from]++;
    s->repeats[to]++;
    s->leaps[from]++;
    s->leaps[to]--;
}

static void find_repeats(survey *s, const sm_byte_kernels *kernels)
{
    uint32_t *const table = s->table;
    const int bits = s->table_bits;
    memset(table, 0, sizeof *table << bits);
    const size_t end = s->bytes - (WORD_BYTES - 1);
    for (size_t piece = 0; piece * PIECE_BYTES < end; piece++) {
        const uint8_t *in = s->data + piece * PIECE_BYTES;
        const size_t bytes = sm_min(end - piece * PIECE_BYTES, PIECE_BYTES) / 64 * 64;
        uint16_t places[PIECE_BYTES + 8];
        const size_t count = choose_words(s, kernels, in, bytes, places);
        for (size_t i = 0; i < count; i++) {
            uint32_t word;
            memcpy(&word, in + places[i], sizeof word);
            const uint32_t hash = word * 0x9E3779B1, rest = hash << bits;
            uint32_t *slot = &table[hash >> (32 - bits)];
            const uint32_t earlier = (*slot ^ rest) - 1;
            *slot = rest | (uint32_t)(piece + 1);
            if (earlier <= piece) note_repeat(s, earlier, piece);
        }
    }
    for (size_t piece = 1; piece < s->pieces; piece++) s->leaps[piece] += s->leaps[piece - 1];
}

/* Whether zstd meets a repeat in noise is a matter of luck, which any cut would change. So a stream
 * is cut only if its noise has no more repeats than chance gives: a few at most. */
static bool noise_repeats(const survey *s)
{
    size_t count = 0;
    for (size_t i = 1; i + 1 < s->pieces; i++)
        count += s->even[i - 1] && s->even[i] && s->even[i + 1] && s->repeats[i] > 0;
    return count > 2 + s->pieces / 32;
}

/* Cutting at a run loses the repeats that leap over it, each of which stands for WORD_STEP bytes.
 */
static size_t noise_at(const survey *s, size_t first)
{
    size_t pieces = 0;
    while (first + pieces < s->pieces && s->even[first + pieces] &&
           s->repeats[first + pieces] <= BY_CHANCE)
        pieces++;
    const bool worthwhile =
        pieces >= LEAST_RUN && (size_t)s->leaps[first] <= pieces / PIECES_PER_LOST_WORD;
    return worthwhile ? pieces : 0;
}

/* Sampling can miss some 100 bytes of repeats, which matters little only beside a long run. */
static sm_stretch gap_between(const survey *s, size_t first, size_t end, size_t run)
{
    bool skewed = end - first <= run / 8;
    for (size_t i = first; i < end; i++) skewed = skewed && s->repeats[i] <= BY_CHANCE;
    return (sm_stretch){skewed ? SM_STRETCH_SKEWED : SM_STRETCH_OTHER, (end - first) * PIECE_BYTES};
}

size_t sm_find_noise(sm_noise_finder *finder, const uint8_t *data, size_t bytes,
                     sm_stretch stretches[SM_MOST_STRETCHES])
{
    survey s = {.data = data,
                .bytes = bytes,
                .pieces = bytes / PIECE_BYTES,
                .table = (uint32_t *)finder->table.data,
                .table_bits = table_bits_for(bytes)};
    size_t count = 0, done = 0;
    const bool any = find_even_runs(&s);
    if (any) find_repeats(&s, finder->kernels);
    const size_t pieces = any && !noise_repeats(&s) ? s.pieces : 0;
    for (size_t piece = 0; piece < pieces; piece++) {
        const size_t run = noise_at(&s, piece);
        if (run == 0) continue;
        if (piece > done) stretches[count++] = gap_between(&s, done, piece, run);
        stretches[count++] = (sm_stretch){SM_STRETCH_NOISE, run * PIECE_BYTES};
        done = piece += run;
    }
    if (done * PIECE_BYTES < bytes)
        stretches[count++] = (sm_stretch){SM_STRETCH_OTHER, bytes - done * PIECE_BYTES};
    return count;
}
