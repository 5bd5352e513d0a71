/* The encoder against stock c-blosc, which must read every frame and make none much smaller.
 * An argument gives the number of random cases for each kind of data. */
#include "base/checked.h"
#include "codec/encoder.h"
#include "draw.h"
#include "kernel/cpu.h"

#include <blosc.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROOM = 3400000 };

static uint8_t data[ROOM], stock[ROOM + BLOSC_MAX_OVERHEAD], found[ROOM];
static sm_byte_kernels versions[2]; /* plain C, then the best that this CPU has */
static long cases_per_kind = 40;

/* From 1 to 2^bits, with every order of magnitude as likely. */
static size_t any_scale(size_t bits)
{
    return 1 + below((size_t)2 << below(bits));
}

static double uniform(void)
{
    return (double)(draw() >> 11) * 0x1p-53;
}

/* Stores a number as the likeliest type of that size, and gives the bytes that it took. */
static size_t put(uint8_t *to, size_t room, size_t item, double value)
{
    const float single = (float)value;
    const int64_t whole = (int64_t)value;
    const size_t bytes = sm_min(room, item > 8 ? 8 : item);
    memcpy(to, item == 4 ? (const void *)&single : item < 8 ? (const void *)&whole : &value, bytes);
    return bytes;
}

typedef void maker(uint8_t *to, size_t bytes, size_t item);

static void noise(uint8_t *to, size_t bytes, size_t item)
{
    (void)item;
    for (size_t i = 0; i < bytes; i++) to[i] = (uint8_t)draw();
}

static void fractions(uint8_t *to, size_t bytes, size_t item)
{
    const double scale = item == 4 || item >= 8 ? 1 : 50000;
    for (size_t i = 0; i < bytes;) i += put(to + i, bytes - i, item, scale * uniform());
}

static void smooth(uint8_t *to, size_t bytes, size_t item)
{
    const double period = (double)any_scale(16), rough = 1 / (double)any_scale(30);
    for (size_t i = 0; i < bytes;)
        i += put(to + i, bytes - i, item, 9000 * (sin((double)i / period) + rough * uniform()));
}

static void small_integers(uint8_t *to, size_t bytes, size_t item)
{
    const size_t range = any_scale(12);
    const double mean = below(2) ? 0 : 100 * uniform();
    for (size_t i = 0; i < bytes;) i += put(to + i, bytes - i, item, (double)below(range) - mean);
}

static void constant(uint8_t *to, size_t bytes, size_t item)
{
    const double value = below(2) ? 0 : 1000 * uniform();
    for (size_t i = 0; i < bytes;) i += put(to + i, bytes - i, item, value);
}

static void sparse(uint8_t *to, size_t bytes, size_t item)
{
    const size_t rarity = any_scale(10);
    for (size_t i = 0; i < bytes;)
        i += put(to + i, bytes - i, item, below(rarity) ? 0 : 1e6 * uniform());
}

static void image(uint8_t *to, size_t bytes, size_t item)
{
    const size_t row = item * (8 + below(500));
    noise(to, bytes, item);
    for (size_t i = row; i < bytes; i++)
        to[i] = i / row % 8 ? to[i - row] : i / item % 8 ? to[i - item] : to[i] & 0xF0;
}

/* Text where the words are letters; a table of measured values where they are whole items. */
static void words(uint8_t *to, size_t bytes, size_t item)
{
    const bool text = below(2);
    const size_t count = any_scale(16);
    for (size_t i = 0; i < bytes;) {
        uint64_t word = (below(count) + 1) * 0xD1342543DE82EF95;
        for (size_t n = text ? 2 + (word >> 61) : item; n > 0 && i < bytes; n--) {
            word = (word ^ word >> 29) * 0xBF58476D1CE4E5B9;
            to[i++] = (uint8_t)(text ? 'a' + (word >> 32) % 26 : word >> 56);
        }
    }
}

/* Rows of whole numbers, each less a mean of its own. */
static void centered(uint8_t *to, size_t bytes, size_t item)
{
    const size_t row = item * (50 + any_scale(15));
    const double spread = (double)any_scale(11), period = (double)any_scale(10);
    const int mean_bits = 10 + (int)below(50);
    for (size_t i = 0; i < bytes;) {
        const double mean = ldexp(floor(ldexp(uniform(), mean_bits)), -mean_bits),
                     gain = 4 * uniform();
        for (const size_t end = sm_min(bytes, i + row); i < end;) {
            const double x = spread * (gain * sin((double)i / 8 / period) + uniform() - uniform());
            i += put(to + i, bytes - i, item, floor(x) - mean);
        }
    }
}

static maker *const makers[] = {noise,  fractions, smooth, small_integers, constant,
                                sparse, image,     words,  centered};
enum { KINDS = sizeof makers / sizeof *makers };

/* The buffers are exact, so that the sanitizer sees any step beyond them. */
static uint8_t *encode(sm_encoder *encoder, int threads, size_t bytes, uint64_t *made)
{
    uint8_t *in = malloc(bytes + !bytes);
    uint8_t *out = malloc(sm_encoded_bound(&encoder->compressor, bytes));
    sm_error err;
    memcpy(in, data, bytes);
    assert_int_equal(sm_encode(encoder, threads, in, bytes, out, made, &err), SM_OK);
    free(in);
    return out;
}

static void check_against_stock(sm_compressor c, size_t item, size_t bytes, size_t number)
{
    sm_encoder encoder = {.compressor = c, .item_bytes = item, .kernels = &versions[1]};
    uint64_t made;
    size_t claimed;
    uint8_t *frame = encode(&encoder, 1, bytes, &made);
    assert_int_equal(blosc_cbuffer_validate(frame, made, &claimed), 0);
    assert_int_equal(blosc_decompress_ctx(frame, found, bytes, 1), bytes);
    assert_true(memcmp(found, data, bytes) == 0);
    free(frame);
    sm_encoder_free(&encoder);

    const int theirs =
        blosc_compress_ctx(c.level, (int)c.shuffle, item, bytes, data, stock,
                           bytes + BLOSC_MAX_OVERHEAD, sm_blosc_codec_name(c.codec), 0, 1);
    if ((double)made > 1.01 * theirs)
        fail_msg("case %zu, %zu bytes in items of %zu, %s: %zu bytes against %d", number, bytes,
                 item, sm_show_compressor(&c).text, (size_t)made, theirs);
}

static sm_compressor any_compressor(int highest_level)
{
    return (sm_compressor){.kind = SM_COMPRESS_BLOSC,
                           .level = (int)below((size_t)highest_level + 1),
                           .codec = below(8) ? SM_BLOSC_LZ4 : SM_BLOSC_ZSTD,
                           .shuffle = (sm_shuffle)below(3)};
}

static void every_kind_of_data_is_read_back_and_as_small(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (long i = 0; i < cases_per_kind; i++) {
            const sm_compressor c = any_compressor(9);
            const size_t item = below(4) ? (size_t)1 << below(5) : 1 + below(16);
            size_t bytes = below(5) ? 20000 + below(c.level > 5 ? 80000 : 300000) : any_scale(13);
            if (below(4)) bytes = sm_round_up(bytes, 8 * item);
            makers[kind](data, bytes, item);
            check_against_stock(c, item, bytes, kind);
        }
    }
}

static void every_level_works_on_several_blocks(void **state)
{
    (void)state;
    const size_t bytes = SM_MIB + 70001;
    fractions(data, bytes, 8);
    for (int level = 0; level <= 9; level++) {
        sm_compressor c = {SM_COMPRESS_BLOSC, level, SM_BLOSC_LZ4, SM_SHUFFLE_BYTE};
        check_against_stock(c, 8, bytes, 0);
        check_against_stock(c, 8, 0, 0);
        c.codec = SM_BLOSC_ZSTD;
        check_against_stock(c, 8, bytes, 0);
    }
}

static void kernels_and_threads_change_no_value(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++) {
        sm_encoder encoder = {.compressor = any_compressor(3), .item_bytes = (size_t)1 << below(5)};
        const size_t bytes = ROOM - below(SM_MIB);
        makers[kind](data, bytes, encoder.item_bytes);
        for (int v = 0; v < 2; v++) {
            uint64_t made;
            encoder.kernels = &versions[v];
            uint8_t *frame = encode(&encoder, v ? 2 + (int)below(6) : 1, bytes, &made);
            assert_int_equal(blosc_decompress_ctx(frame, found, bytes, 1), bytes);
            assert_true(memcmp(found, data, bytes) == 0);
            free(frame);
        }
        sm_encoder_free(&encoder);
    }
}

static void vector_kernels_match_plain_c(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 8, 32, 248, 256, 264, 1024, 1304, 4360};
    noise(data, 128 * SM_KIB, 1);
    for (size_t item = 1; item <= 20; item++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            const size_t bytes = counts[i] * item;
            versions[0].bit_unshuffle(stock, data + 1, bytes, item);
            versions[1].bit_unshuffle(found + 3, data + 1, bytes, item);
            assert_memory_equal(stock, found + 3, bytes);
            versions[0].shuffle(stock, data + 1, bytes + 5, item);
            versions[1].shuffle(found + 3, data + 1, bytes + 5, item);
            assert_memory_equal(stock, found + 3, bytes + 5);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) cases_per_kind = strtol(argv[1], NULL, 10);
    sm_byte_kernels_init(&versions[0], 0);
    sm_byte_kernels_init(&versions[1], sm_cpu_features());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_kernels_match_plain_c),
        cmocka_unit_test(every_kind_of_data_is_read_back_and_as_small),
        cmocka_unit_test(every_level_works_on_several_blocks),
        cmocka_unit_test(kernels_and_threads_change_no_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
