/* The block headers of a DEFLATE stream (RFC 1951), and the tables that kernel/inflate_avx2.c
 * decodes a block by. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Reads a stream from its lowest bit. Zeros follow its end, and `at` goes on counting. */
typedef struct {
    const uint8_t *data;
    size_t bytes, at;
    uint64_t bits;
    unsigned count; /* of those bits that are taken from `data`; more may be there */
} sm_bit_reader;

/* Both make `count` at least 56. The first needs 8 bytes at `at`. */
static inline void sm_bits_refill_inside(sm_bit_reader *r)
{
    uint64_t word;
    memcpy(&word, r->data + r->at, sizeof word);
    r->bits |= word << r->count;
    r->at += (r->count ^ 63) >> 3;
    r->count |= 56;
}

static inline void sm_bits_refill(sm_bit_reader *r)
{
    if (r->at + 8 <= r->bytes) sm_bits_refill_inside(r);
    for (; r->count < 56; r->count += 8, r->at++)
        r->bits |= (uint64_t)(r->at < r->bytes ? r->data[r->at] : 0) << r->count;
}

static inline unsigned sm_bits_take(sm_bit_reader *r, unsigned count)
{
    const unsigned value = (unsigned)r->bits & ((1u << count) - 1);
    r->bits >>= count;
    r->count -= count;
    return value;
}

/* Skips to the next whole byte, which `at` then is. */
static inline void sm_bits_align(sm_bit_reader *r)
{
    *r = (sm_bit_reader){r->data, r->bytes, r->at - r->count / 8, 0, 0};
}

enum {
    SM_DEFLATE_END = 256,     /* the symbol that ends a block; those above it are lengths */
    SM_DEFLATE_SYMBOLS = 288, /* of which the last two are invalid */
    SM_DEFLATE_DISTANCES = 30,
    SM_HUFFMAN_LONGEST = 15,
    SM_HUFFMAN_LOOKUP_BITS = 9,
    SM_STEP_BITS = 12,
    SM_STEP_BYTES = 16
};

/* A canonical Huffman code. Symbols are listed in the order of their codes. */
typedef struct {
    uint16_t first[SM_HUFFMAN_LONGEST + 2]; /* in the list, for each length of code */
    uint16_t symbols[SM_DEFLATE_SYMBOLS];
    uint16_t codes[SM_DEFLATE_SYMBOLS];           /* as the stream has them, first bit lowest */
    uint16_t lookup[1 << SM_HUFFMAN_LOOKUP_BITS]; /* 16 * symbol + length; 0 for a longer code */
} sm_huffman;

/* What `lookup` has no room for. */
unsigned sm_huffman_find_long(const sm_huffman *code, uint16_t bits);

/* Gives SM_DEFLATE_SYMBOLS for bits that are no code. */
static inline unsigned sm_huffman_take(const sm_huffman *code, sm_bit_reader *reader)
{
    unsigned found = code->lookup[reader->bits % (1 << SM_HUFFMAN_LOOKUP_BITS)];
    if (!found) found = sm_huffman_find_long(code, (uint16_t)reader->bits);
    sm_bits_take(reader, found % 16);
    return found / 16;
}

/* All that the next SM_STEP_BITS bits decide: one or two literals, or a whole short match but for
 * the extra bits of its distance. */
typedef struct {
    uint8_t bits;   /* that it takes, those extra bits included */
    uint8_t length; /* of its output: 1 or 2 for literals; 0 where the bits decide neither */
    union {
        uint8_t literals[2];
        struct {
            uint8_t distance, code_bits; /* the symbol, and the bits before its extra ones */
        };
    };
} sm_deflate_step;

typedef struct {
    /* Literals are loaded as a whole vector, so a few more steps follow the last. */
    sm_deflate_step steps[(1 << SM_STEP_BITS) + SM_STEP_BYTES / sizeof(sm_deflate_step)];
    sm_huffman symbols, distances;
    bool mostly_literals;
} sm_deflate_tables;

/* What the symbols of lengths, from 257, and of distances stand for. Any byte indexes the last. */
extern const uint8_t sm_length_extra_bits[29], sm_distance_extra_bits[SM_DEFLATE_DISTANCES];
extern const uint16_t sm_length_bases[29], sm_distance_bases[256];

void sm_deflate_use_fixed_codes(sm_deflate_tables *tables);

/* Reads the codes that a dynamic block begins with. False if they are invalid or incomplete. */
bool sm_deflate_read_codes(sm_deflate_tables *tables, sm_bit_reader *reader);
