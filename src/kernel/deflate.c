#include "kernel/deflate.h"

const uint8_t sm_length_extra_bits[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2,
                                        2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 0};
const uint16_t sm_length_bases[] = {3,  4,  5,  6,  7,  8,  9,  10, 11,  13,  15,  17,  19,  23, 27,
                                    31, 35, 43, 51, 59, 67, 83, 99, 115, 131, 163, 195, 227, 258};
const uint8_t sm_distance_extra_bits[] = {0, 0, 0, 0, 1, 1, 2, 2,  3,  3,  4,  4,  5,  5,  6,
                                          6, 7, 7, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13};
const uint16_t sm_distance_bases[256] = {
    1,   2,   3,   4,   5,   7,    9,    13,   17,   25,   33,   49,   65,    97,    129,
    193, 257, 385, 513, 769, 1025, 1537, 2049, 3073, 4097, 6145, 8193, 12289, 16385, 24577};

enum { LONGEST = SM_HUFFMAN_LONGEST, LAST_SHORT_LENGTH = 267 };

static unsigned reversed(unsigned code, unsigned length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0F0F) << 4 | (code >> 4 & 0x0F0F);
    return ((code & 0xFF) << 8 | code >> 8) >> (16 - length);
}

/* Tables are made for codes of one bit, and then doubled for each further bit. */
static void double_table(void *table, size_t item_bytes, unsigned bits)
{
    memcpy((char *)table + (item_bytes << (bits - 1)), table, item_bytes << (bits - 1));
}

/* Gives how many codes of the longest length are left unused, which is negative for too many. */
static int make_code(sm_huffman *code, const uint8_t *lengths, unsigned count)
{
    unsigned next[LONGEST + 1] = {0};
    for (unsigned symbol = 0; symbol < count; symbol++) next[lengths[symbol]]++;
    int unused = 1;
    code->first[1] = 0;
    for (unsigned length = 1; length <= LONGEST; length++) {
        unused = 2 * unused - (int)next[length];
        code->first[length + 1] = (uint16_t)(code->first[length] + next[length]);
        next[length] = code->first[length];
    }
    if (unused < 0) return unused;
    for (unsigned symbol = 0; symbol < count; symbol++)
        if (lengths[symbol]) code->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;

    code->lookup[0] = 0;
    for (unsigned length = 1, value = 0; length <= LONGEST; length++, value *= 2) {
        const bool listed = length <= SM_HUFFMAN_LOOKUP_BITS;
        if (listed) double_table(code->lookup, sizeof *code->lookup, length);
        for (unsigned i = code->first[length]; i < code->first[length + 1]; i++) {
            code->codes[i] = (uint16_t)reversed(value++, length);
            if (listed) code->lookup[code->codes[i]] = (uint16_t)(16u * code->symbols[i] + length);
        }
    }
    return unused;
}

unsigned sm_huffman_find_long(const sm_huffman *code, uint16_t bits)
{
    const unsigned ahead = reversed(bits, 16);
    for (unsigned length = SM_HUFFMAN_LOOKUP_BITS + 1; length <= LONGEST; length++) {
        const unsigned first = code->first[length], count = code->first[length + 1] - first;
        if (count == 0) continue;
        const unsigned place = (ahead >> (16 - length)) - reversed(code->codes[first], length);
        if (place < count) return 16u * code->symbols[first + place] + length;
    }
    return 16 * SM_DEFLATE_SYMBOLS;
}

/* The steps of exactly `bits` bits that begin with the literal `i` of the list. */
static void add_literal_steps(sm_deflate_tables *t, unsigned i, unsigned length, unsigned bits)
{
    const sm_huffman *code = &t->symbols;
    sm_deflate_step step = {(uint8_t)bits, 1, .literals = {(uint8_t)code->symbols[i]}};
    if (length == bits) {
        t->steps[code->codes[i]] = step;
        return;
    }
    step.length = 2;
    for (unsigned j = code->first[bits - length];
         j < code->first[bits - length + 1] && code->symbols[j] < SM_DEFLATE_END; j++) {
        step.literals[1] = (uint8_t)code->symbols[j];
        t->steps[code->codes[i] | code->codes[j] << length] = step;
    }
}

/* The same for a length. */
static void add_match_steps(sm_deflate_tables *t, unsigned i, unsigned length, unsigned bits)
{
    const sm_huffman *far = &t->distances;
    const unsigned index = t->symbols.symbols[i] - SM_DEFLATE_END - 1u,
                   before = length + sm_length_extra_bits[index];
    if (before >= bits) return;
    for (unsigned extra = 0; extra < 1u << sm_length_extra_bits[index]; extra++) {
        for (unsigned j = far->first[bits - before]; j < far->first[bits - before + 1]; j++) {
            const unsigned distance = far->symbols[j];
            t->steps[t->symbols.codes[i] | extra << length | (unsigned)far->codes[j] << before] =
                (sm_deflate_step){(uint8_t)(bits + sm_distance_extra_bits[distance]),
                                  (uint8_t)(sm_length_bases[index] + extra),
                                  .distance = (uint8_t)distance, .code_bits = (uint8_t)bits};
        }
    }
}

static void make_steps(sm_deflate_tables *t)
{
    const sm_huffman *code = &t->symbols;
    unsigned literals = 0; /* their share of all codes, which is about that of all symbols */
    for (unsigned length = 1; length <= LONGEST; length++)
        for (unsigned i = code->first[length]; i < code->first[length + 1]; i++)
            literals += (unsigned)(code->symbols[i] < SM_DEFLATE_END) << (LONGEST - length);
    t->mostly_literals = literals > (1 << LONGEST) / 100 * 95;

    t->steps[0] = (sm_deflate_step){0};
    for (unsigned bits = 1; bits <= SM_STEP_BITS; bits++) {
        double_table(t->steps, sizeof *t->steps, bits);
        for (unsigned length = 1; length <= bits; length++) {
            /* Codes of one length are listed with the literals first. */
            const bool paired = length == bits || code->first[bits - length + 1] > 0;
            unsigned i = code->first[length + 1];
            for (; i > code->first[length] && code->symbols[i - 1] >= SM_DEFLATE_END; i--)
                if (code->symbols[i - 1] > SM_DEFLATE_END &&
                    code->symbols[i - 1] <= LAST_SHORT_LENGTH)
                    add_match_steps(t, i - 1, length, bits);
            for (; paired && i > code->first[length]; i--)
                add_literal_steps(t, i - 1, length, bits);
        }
    }
}

void sm_deflate_use_fixed_codes(sm_deflate_tables *tables)
{
    uint8_t lengths[SM_DEFLATE_SYMBOLS];
    for (unsigned s = 0; s < SM_DEFLATE_SYMBOLS; s++)
        lengths[s] = s < 144 ? 8 : s < 256 ? 9 : s < 280 ? 7 : 8;
    make_code(&tables->symbols, lengths, SM_DEFLATE_SYMBOLS);
    memset(lengths, 5, SM_DEFLATE_DISTANCES);
    make_code(&tables->distances, lengths, SM_DEFLATE_DISTANCES);
    make_steps(tables);
}

/* The lengths of both codes are a series of runs, in a third code. */
static bool read_lengths(sm_bit_reader *reader, const sm_huffman *runs, uint8_t *lengths,
                         unsigned count)
{
    for (unsigned at = 0; at < count;) {
        sm_bits_refill(reader);
        const unsigned symbol = sm_huffman_take(runs, reader);
        if (symbol <= LONGEST) {
            lengths[at++] = (uint8_t)symbol;
            continue;
        }
        const unsigned run = symbol == 16   ? 3 + sm_bits_take(reader, 2)
                             : symbol == 17 ? 3 + sm_bits_take(reader, 3)
                                            : 11 + sm_bits_take(reader, 7);
        if (run > count - at || (symbol == 16 && at == 0)) return false;
        memset(lengths + at, symbol == 16 ? lengths[at - 1] : 0, run);
        at += run;
    }
    return true;
}

bool sm_deflate_read_codes(sm_deflate_tables *tables, sm_bit_reader *reader)
{
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[SM_DEFLATE_SYMBOLS + SM_DEFLATE_DISTANCES] = {0};
    sm_bits_refill(reader);
    const unsigned symbols = 257 + sm_bits_take(reader, 5), distances = 1 + sm_bits_take(reader, 5),
                   listed = 4 + sm_bits_take(reader, 4);
    for (unsigned i = 0; i < listed; i++) {
        sm_bits_refill(reader);
        lengths[order[i]] = (uint8_t)sm_bits_take(reader, 3);
    }
    if (symbols > SM_DEFLATE_SYMBOLS - 2 || distances > SM_DEFLATE_DISTANCES ||
        make_code(&tables->symbols, lengths, sizeof order) != 0 ||
        !read_lengths(reader, &tables->symbols, lengths, symbols + distances) ||
        make_code(&tables->symbols, lengths, symbols) != 0)
        return false;

    /* A block may have no distance, or one with a code of one bit. */
    const sm_huffman *far = &tables->distances;
    const int unused = make_code(&tables->distances, lengths + symbols, distances);
    if (unused < 0 || (unused > 0 && far->first[LONGEST + 1] > far->first[2])) return false;
    make_steps(tables);
    return true;
}
