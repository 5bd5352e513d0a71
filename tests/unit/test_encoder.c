/* The encoder against stock c-blosc, which must read every frame and make none much smaller.
 * An argument gives the number of random cases for each kind of data. */
#include "base/checked.h"
#include "codec/encoder.h"
#include "codec/noise.h"
#include "draw.h"
#include "kernel/cpu.h"

#include <blosc.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROOM = 3400000, STREAM = 128 * 1024 };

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

static void skewed(uint8_t *to, size_t bytes, size_t item)
{
    const size_t rarity = any_scale(7), favoured = any_scale(8);
    noise(to, bytes, item);
    for (size_t i = 0; i < bytes; i++)
        if (below(rarity) == 0) to[i] = (uint8_t)below(favoured);
}

static void periodic_noise(uint8_t *to, size_t bytes, size_t item)
{
    const size_t period = any_scale(17) * (below(2) ? item : 1);
    noise(to, bytes, item);
    for (size_t i = period; i < bytes; i++) to[i] = to[i - period];
}

static void echoing_noise(uint8_t *to, size_t bytes, size_t item)
{
    const size_t length = item * any_scale(12), gap = length * any_scale(7);
    noise(to, bytes, item);
    for (size_t i = gap; i + length <= bytes; i += gap)
        memmove(to + i, to + below(i / item) * item, length);
}

static void records(uint8_t *to, size_t bytes, size_t item)
{
    const size_t header = 3 + any_scale(8), record = header + header * any_scale(7);
    noise(to, bytes, item);
    if (below(2)) memset(to, 0, sm_min(header, bytes));
    for (size_t i = record; i + header <= bytes; i += record) memcpy(to + i, to, header);
}

/* Noise in the low bytes of each item, and one kind after another in the highest. */
static void layers(uint8_t *to, size_t bytes, size_t item)
{
    static maker *const tops[] = {skewed, words, sparse, smooth, image, periodic_noise};
    const size_t length = (size_t)8192 << below(3);
    noise(to, bytes, item);
    for (size_t i = 0; i < bytes / item; i++) {
        if (i % length == 0) tops[below(sizeof tops / sizeof *tops)](found, length, 1);
        to[i * item + item - 1] = found[i % length];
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

static maker patchwork;
static maker *const makers[] = {patchwork, noise,          fractions,     smooth, small_integers,
                                constant,  sparse,         image,         words,  skewed,
                                records,   periodic_noise, echoing_noise, layers, centered};
enum { KINDS = sizeof makers / sizeof *makers };

/* Noise between patches of other kinds, some of which come again. */
static void patchwork(uint8_t *to, size_t bytes, size_t item)
{
    const size_t patch = item * any_scale(14), step = patch + item * any_scale(16);
    noise(to, bytes, item);
    for (size_t i = 0; i < bytes; i += step) {
        const size_t length = sm_min(patch, bytes - i);
        if (i > 0 && below(2))
            memcpy(to + i, to + i - step, length);
        else
            makers[1 + below(KINDS - 1)](to + i, length, item);
    }
}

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
                           .codec = below(3) ? SM_BLOSC_ZSTD : SM_BLOSC_LZ4,
                           .shuffle = (sm_shuffle)below(3)};
}

static void every_kind_of_data_is_read_back_and_as_small(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (long i = 0; i < cases_per_kind; i++) {
            const sm_compressor c = any_compressor(i % 4 ? 4 : 9);
            const size_t item = below(4) ? (size_t)1 << below(5) : 1 + below(16);
            size_t bytes = below(5) ? 20000 + below(c.level > 5 ? 80000 : 300000) : any_scale(13);
            if (below(4)) bytes = sm_round_up(bytes, 8 * item);
            makers[kind](data, bytes, item);
            check_against_stock(c, item, bytes, kind);
        }
    }
}

/* What a trial on one block shows is used on the next ones, which here keep changing. */
static void data_that_changes_within_a_chunk_is_as_small(void **state)
{
    (void)state;
    static maker *const noisy[] = {fractions, smooth, layers, layers, patchwork};
    for (long i = 0; i < cases_per_kind; i++) {
        const sm_compressor c = {SM_COMPRESS_BLOSC, 3 + (int)below(2), SM_BLOSC_ZSTD,
                                 below(2) ? SM_SHUFFLE_BYTE : SM_SHUFFLE_BIT};
        const size_t item = (size_t)2 << below(4), part = (size_t)STREAM << below(4);
        for (size_t done = 0; done < SM_MIB; done += part)
            noisy[below(sizeof noisy / sizeof *noisy)](data + done, part, item);
        check_against_stock(c, item, SM_MIB, (size_t)i);
    }
}

static void streams_that_echo_each_other_but_for_patches_are_as_small(void **state)
{
    (void)state;
    for (long i = 0; i < 2 * cases_per_kind; i++) {
        const sm_compressor c = {SM_COMPRESS_BLOSC, 1 + (int)below(9), SM_BLOSC_LZ4,
                                 SM_SHUFFLE_BYTE};
        const size_t bytes = 8 * (32768 + below(98304));
        centered(data, bytes, 8);
        for (size_t patches = below(2) * any_scale(4); patches > 0; patches--) {
            const size_t at = below(bytes) / 8 * 8;
            makers[1 + below(KINDS - 1)](data + at, sm_min(bytes - at, 8 * any_scale(12)), 8);
        }
        check_against_stock(c, 8, bytes, (size_t)i);
    }
}

static void the_shortest_repeats_are_not_taken_for_noise(void **state)
{
    (void)state;
    for (size_t length = 3; length <= 5; length++) {
        const size_t bytes = 12000;
        noise(data, bytes, 1);
        for (size_t i = 1000; i < bytes; i += 2 * length)
            memcpy(data + i, data + i - length - below(900), length);
        for (int level = 1; level <= 9; level++)
            check_against_stock(
                (sm_compressor){SM_COMPRESS_BLOSC, level, SM_BLOSC_ZSTD, SM_SHUFFLE_NONE}, 1, bytes,
                length);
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

static void threads_and_kernels_do_not_change_the_frame(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++) {
        sm_encoder encoder = {.compressor = any_compressor(3), .item_bytes = (size_t)1 << below(5)};
        const size_t bytes = ROOM - below(SM_MIB);
        uint64_t alone, together;
        encoder.compressor.level++;
        makers[kind](data, bytes, encoder.item_bytes);
        encoder.kernels = &versions[0];
        uint8_t *first = encode(&encoder, 1, bytes, &alone);
        encoder.kernels = &versions[1];
        uint8_t *second = encode(&encoder, 2 + (int)below(6), bytes, &together);
        assert_int_equal(alone, together);
        assert_true(memcmp(first, second, alone) == 0);
        free(first);
        free(second);
        sm_encoder_free(&encoder);
    }
}

static size_t noise_bytes_found(void)
{
    sm_noise_finder finder = {0};
    sm_stretch stretches[SM_MOST_STRETCHES];
    assert_true(sm_noise_finder_prepare(&finder, &versions[1], STREAM));
    size_t bytes = 0;
    for (size_t i = sm_find_noise(&finder, data, STREAM, stretches); i-- > 0;)
        if (stretches[i].kind == SM_STRETCH_NOISE) bytes += stretches[i].bytes;
    sm_noise_finder_free(&finder);
    return bytes;
}

static void noise_is_found_unless_it_repeats(void **state)
{
    (void)state;
    noise(data, STREAM, 1);
    assert_true(noise_bytes_found() > STREAM * 3 / 4);
    memcpy(data + STREAM / 2 + 1, data, STREAM / 2 - 1);
    assert_int_equal(noise_bytes_found(), 0);
}

static void vector_kernels_match_plain_c(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 8, 32, 248, 256, 264, 1024, 1304, 4360};
    noise(data, STREAM, 1);
    for (size_t item = 1; item <= 20; item++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            const size_t bytes = counts[i] * item;
            versions[0].bit_shuffle(stock, data + 1, bytes, item);
            versions[1].bit_shuffle(found + 3, data + 1, bytes, item);
            assert_memory_equal(stock, found + 3, bytes);
            versions[1].bit_unshuffle(found, stock, bytes, item);
            assert_memory_equal(found, data + 1, bytes);
            versions[0].shuffle(stock, data + 1, bytes + 5, item);
            versions[1].shuffle(found + 3, data + 1, bytes + 5, item);
            assert_memory_equal(stock, found + 3, bytes + 5);
        }
    }
    uint64_t marks[2][64];
    for (int v = 0; v < 2; v++) versions[v].mark(marks[v], data + 1, 4096, 0x83, 0x81);
    assert_memory_equal(marks[0], marks[1], sizeof marks[0]);
}

int main(int argc, char **argv)
{
    if (argc > 1) cases_per_kind = strtol(argv[1], NULL, 10);
    sm_byte_kernels_init(&versions[0], 0);
    sm_byte_kernels_init(&versions[1], sm_cpu_features());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_kernels_match_plain_c),
        cmocka_unit_test(noise_is_found_unless_it_repeats),
        cmocka_unit_test(every_kind_of_data_is_read_back_and_as_small),
        cmocka_unit_test(data_that_changes_within_a_chunk_is_as_small),
        cmocka_unit_test(streams_that_echo_each_other_but_for_patches_are_as_small),
        cmocka_unit_test(the_shortest_repeats_are_not_taken_for_noise),
        cmocka_unit_test(every_level_works_on_several_blocks),
        cmocka_unit_test(threads_and_kernels_do_not_change_the_frame)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
