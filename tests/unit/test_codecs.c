/* The byte kernels and the decoder. */
#include "base/checked.h"
#include "codec/decoder.h"
#include "draw.h"
#include "kernel/cpu.h"

#include <blosc.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzf.h>
#include <lzma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include <cmocka.h>

enum { ROOM = 24000, PLAIN_BYTES = 1000 };

static const size_t counts[] = {0, 1, 7, 8, 31, 32, 33, 95, 256, 264, 777, 1032};
static const size_t item_sizes[] = {1, 2, 3, 4, 8, 16, 20};

static uint8_t noise[ROOM], expected[ROOM], found[ROOM], plain[PLAIN_BYTES];
static sm_byte_kernels versions[2]; /* plain C, then the best that this CPU has */

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < ROOM; i++) noise[i] = (uint8_t)draw();
    for (size_t i = 0; i < PLAIN_BYTES; i++) plain[i] = noise[i % 90] & 15;
    sm_byte_kernels_init(&versions[0], 0);
    sm_byte_kernels_init(&versions[1], sm_cpu_features());
    return 0;
}

/* Compares whole buffers, which also shows any write beyond the end. */
static void compare(sm_shuffle_kernel *reference, sm_shuffle_kernel *other, size_t bytes,
                    size_t item_bytes)
{
    for (size_t shift = 0; shift < 4; shift += 3) {
        memset(expected, 0xEE, ROOM);
        memset(found, 0xEE, ROOM);
        reference(expected + shift, noise + 2 * shift, bytes, item_bytes);
        other(found + shift, noise + 2 * shift, bytes, item_bytes);
        assert_memory_equal(expected, found, ROOM);
    }
}

static void bit_unshuffle_by_definition(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    const size_t count = bytes / item_bytes;
    memset(to, 0, bytes);
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        const size_t row = bit / count, item = bit % count;
        const int set = ((const uint8_t *)from)[bit / 8] >> bit % 8 & 1;
        ((uint8_t *)to)[item * item_bytes + row / 8] |= (uint8_t)(set << row % 8);
    }
}

static void versions_agree(void **state)
{
    (void)state;
    for (size_t c = 0; c < SM_COUNT(counts); c++) {
        for (size_t s = 0; s < SM_COUNT(item_sizes); s++) {
            const size_t item = item_sizes[s], bytes = counts[c] * item + c % item;
            compare(versions[0].shuffle, versions[1].shuffle, bytes, item);
            compare(versions[0].unshuffle, versions[1].unshuffle, bytes, item);
            assert_int_equal(versions[0].crc32c(noise + s, bytes),
                             versions[1].crc32c(noise + s, bytes));
            for (size_t v = 0; v < SM_COUNT(versions); v++)
                compare(bit_unshuffle_by_definition, versions[v].bit_unshuffle,
                        counts[c] / 8 * 8 * item, item);
        }
    }
}

static void kernels_give_known_answers(void **state)
{
    (void)state;
    versions[0].shuffle(found, "aAbBcC!", 7, 2);
    assert_memory_equal(found, "abcABC!", 7);
    versions[0].unshuffle(found, "abcABC!", 7, 2);
    assert_memory_equal(found, "aAbBcC!", 7);
    assert_int_equal(versions[0].crc32c("123456789", 9), 0xE3069283);
}

/* Both buffers are of exactly their size, for the sanitizer to guard. */
static bool decodes_to(const sm_chain *chain, const void *stored, size_t stored_bytes,
                       const void *wanted, size_t bytes)
{
    sm_decoder decoder = {0};
    sm_error err;
    void *in = malloc(sm_max(1, stored_bytes)), *out = malloc(bytes);
    bool decoded = in && out;
    if (decoded) memcpy(in, stored, stored_bytes);
    decoded = decoded && sm_decode(&decoder, chain, in, stored_bytes, out, bytes, &err) == SM_OK;
    if (decoded) assert_memory_equal(out, wanted, bytes);
    sm_decoder_free(&decoder);
    free(in);
    free(out);
    return decoded;
}

/* The chunk decodes, but not when cut short, nor to any other size. */
static void check_chunk(sm_stage stage, const void *stored, size_t stored_bytes, const void *wanted,
                        size_t bytes)
{
    const sm_chain chain = {1, {stage}};
    assert_true(decodes_to(&chain, stored, stored_bytes, wanted, bytes));
    assert_false(decodes_to(&chain, stored, stored_bytes, noise, bytes - 1));
    assert_false(decodes_to(&chain, stored, stored_bytes, noise, bytes + 1));
    for (size_t cut = 0; cut < stored_bytes; cut++)
        assert_false(decodes_to(&chain, stored, cut, wanted, bytes));
}

#define CHECK_LITERAL(stage, stored, wanted) \
    check_chunk(stage, stored, sizeof(stored) - 1, wanted, sizeof(wanted) - 1)

static void check_stream(sm_stage_kind kind, size_t stored_bytes)
{
    check_chunk((sm_stage){.kind = kind}, found, stored_bytes, plain, PLAIN_BYTES);
}

static void streams_decode(void **state)
{
    (void)state;
    struct libdeflate_compressor *deflate = libdeflate_alloc_compressor(6);
    check_stream(SM_STAGE_ZLIB, libdeflate_zlib_compress(deflate, plain, PLAIN_BYTES, found, ROOM));
    size_t bytes = libdeflate_gzip_compress(deflate, plain, 300, found, ROOM);
    bytes += libdeflate_gzip_compress(deflate, plain + 300, 700, found + bytes, ROOM - bytes);
    check_stream(SM_STAGE_GZIP, bytes);
    libdeflate_free_compressor(deflate);

    check_stream(SM_STAGE_ZSTD, ZSTD_compress(found, ROOM, plain, PLAIN_BYTES, 3));
    check_stream(SM_STAGE_LZF, lzf_compress(plain, PLAIN_BYTES, found, ROOM));
    check_stream(SM_STAGE_BLOSC,
                 (size_t)blosc_compress_ctx(5, 1, 2, PLAIN_BYTES, plain, found, ROOM, "lz4", 0, 1));

    memcpy(found, &(uint32_t){PLAIN_BYTES}, 4);
    check_stream(SM_STAGE_LZ4, 4 + (size_t)LZ4_compress_default((char *)plain, (char *)found + 4,
                                                                PLAIN_BYTES, ROOM - 4));
    unsigned size = ROOM;
    BZ2_bzBuffToBuffCompress((char *)found, &size, (char *)plain, PLAIN_BYTES, 1, 0, 0);
    check_stream(SM_STAGE_BZ2, size);

    bytes = 0;
    assert_int_equal(
        lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, plain, PLAIN_BYTES, found, &bytes, ROOM),
        LZMA_OK);
    check_stream(SM_STAGE_LZMA, bytes);
}

static void framings_give_known_answers(void **state)
{
    (void)state;
    const sm_stage blocks = {.kind = SM_STAGE_LZ4_BLOCKS};
    CHECK_LITERAL(blocks, "\0\0\0\0\0\0\0\5\0\0\0\3\0\0\0\3xyz\0\0\0\3\x20pq", "xyzpq");

    const sm_stage bits = {.kind = SM_STAGE_BITSHUFFLE, .item_bytes = 1};
    const sm_stage packed = {.kind = SM_STAGE_BITSHUFFLE_LZ4, .item_bytes = 1};
    CHECK_LITERAL(bits, "\xAA\xCC\xF0\0\0\0\0\0z", "\0\1\2\3\4\5\6\7z");
    CHECK_LITERAL(packed, "\0\0\0\0\0\0\0\x09\0\0\0\x08\0\0\0\x09\x80\xAA\xCC\xF0\0\0\0\0\0z",
                  "\0\1\2\3\4\5\6\7z");
}

static void checksums_give_known_answers(void **state)
{
    (void)state;
    const sm_stage crc32c = {.kind = SM_STAGE_CRC32C}, fletcher = {.kind = SM_STAGE_FLETCHER32};
    const sm_stage crc32 = {.kind = SM_STAGE_CRC32, .at_start = true};
    const sm_stage adler = {.kind = SM_STAGE_ADLER32, .at_start = true};
    CHECK_LITERAL(crc32c, "123456789\x83\x92\x06\xE3", "123456789");
    CHECK_LITERAL(crc32, "\x26\x39\xF4\xCB\061\062\063456789", "123456789");
    CHECK_LITERAL(adler, "\x98\x03\xE6\x11Wikipedia", "Wikipedia");
    CHECK_LITERAL(fletcher, "abcde\xC7\x29\xF0\x4F", "abcde");
    CHECK_LITERAL(fletcher, "abcde\x29\xC7\x4F\xF0", "abcde");
    CHECK_LITERAL(fletcher, "\xFF\xFF\xFF\xFF\xFF\xFF", "\xFF\xFF");
    assert_false(decodes_to(&(sm_chain){1, {fletcher}}, "abcdf\xC7\x29\xF0\x4F", 9, "abcdf", 5));
}

static void value_filters_give_known_answers(void **state)
{
    (void)state;
    const sm_stage delta = {
        .kind = SM_STAGE_DELTA, .plain = {SM_INT16, true}, .stored = {.type = SM_INT8}};
    CHECK_LITERAL(delta, "\x7F\x7F\x7F\xFE", "\0\x7F\0\xFE\1\x7D\1\x7B");

    const sm_stage scale = {.kind = SM_STAGE_SCALE_OFFSET,
                            .plain = {.type = SM_FLOAT32},
                            .stored = {.type = SM_UINT8},
                            .scale = 4,
                            .offset = -1};
    check_chunk(scale, "\1\xFF", 2, (const float[]){-0.75f, 62.75f}, 8);
}

static void stages_are_undone_in_reverse(void **state)
{
    (void)state;
    const sm_chain chain = {4,
                            {{.kind = SM_STAGE_CRC32C},
                             {.kind = SM_STAGE_SHUFFLE, .item_bytes = 8},
                             {.kind = SM_STAGE_LZF},
                             {.kind = SM_STAGE_ZSTD}}};
    memcpy(expected, plain, PLAIN_BYTES);
    memcpy(expected + PLAIN_BYTES, &(uint32_t){versions[0].crc32c(plain, PLAIN_BYTES)}, 4);
    versions[0].shuffle(found, expected, PLAIN_BYTES + 4, 8);
    size_t bytes = lzf_compress(found, PLAIN_BYTES + 4, expected, ROOM);
    bytes = ZSTD_compress(found, ROOM, expected, bytes, 1);
    assert_true(decodes_to(&chain, found, bytes, plain, PLAIN_BYTES));
}

static void absurd_sizes_allocate_nothing(void **state)
{
    (void)state;
    const sm_chain chain = {1, {{.kind = SM_STAGE_ZSTD}}};
    sm_decoder decoder = {0};
    sm_error err;
    void *input;
    assert_int_equal(sm_decoder_input(&decoder, &chain, SM_GIB, found, ROOM, &input, &err),
                     SM_FAILED);
    assert_null(decoder.stored.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_agree),
        cmocka_unit_test(kernels_give_known_answers),
        cmocka_unit_test(streams_decode),
        cmocka_unit_test(framings_give_known_answers),
        cmocka_unit_test(checksums_give_known_answers),
        cmocka_unit_test(value_filters_give_known_answers),
        cmocka_unit_test(stages_are_undone_in_reverse),
        cmocka_unit_test(absurd_sizes_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
