/* The DEFLATE kernel beside libdeflate. Buffers have their exact sizes, for the sanitizer. */
#include "draw.h"
#include "kernel/bytes.h"
#include "kernel/cpu.h"

#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    uint8_t *data;
    size_t bytes;
} buffer;

static buffer make_buffer(size_t bytes)
{
    return (buffer){malloc(bytes ? bytes : 1), bytes};
}

static sm_inflate_kernel *kernel(void)
{
    sm_byte_kernels kernels;
    sm_byte_kernels_init(&kernels, sm_cpu_features());
    if (!kernels.inflate) skip();
    return kernels.inflate;
}

/* Stretches of noise, of skewed bytes with long codes, and of repeats near and far. */
static buffer any_data(size_t bytes)
{
    const buffer plain = make_buffer(bytes);
    for (size_t at = 0; at < bytes;) {
        const size_t kind = below(4), values = (size_t)2 << below(8),
                     stop = at + 1 + below((size_t)4 << below(15));
        while (at < stop && at < bytes) {
            const bool repeats = at > 0 && kind > 1 && below(3) == 0;
            const size_t distance = repeats ? 1 + below((size_t)2 << below(15)) % at : 0;
            for (size_t n = repeats ? 3 + below(kind == 2 ? 16 : 300) : 1; n-- && at < bytes; at++)
                plain.data[at] = repeats     ? plain.data[at - distance]
                                 : kind == 1 ? (uint8_t)__builtin_ctzll(draw() | 1 << 20)
                                             : (uint8_t)below(values);
        }
    }
    return plain;
}

static buffer compress(buffer plain)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor((int)below(11));
    buffer packed = make_buffer(libdeflate_deflate_compress_bound(compressor, plain.bytes));
    packed.bytes =
        libdeflate_deflate_compress(compressor, plain.data, plain.bytes, packed.data, packed.bytes);
    libdeflate_free_compressor(compressor);
    const buffer exact = make_buffer(packed.bytes);
    memcpy(exact.data, packed.data, packed.bytes);
    free(packed.data);
    return exact;
}

static void streams_decode_into_exactly_their_room(void **state)
{
    (void)state;
    sm_inflate_kernel *inflate = kernel();
    for (int i = 0; i < 300; i++) {
        const buffer plain = any_data(1 + below((size_t)8 << below(16))), packed = compress(plain),
                     out = make_buffer(plain.bytes);
        size_t given = out.bytes, taken = packed.bytes;
        assert_true(inflate(out.data, &given, packed.data, &taken));
        assert_int_equal(given, plain.bytes);
        assert_int_equal(taken, packed.bytes);
        assert_memory_equal(out.data, plain.data, plain.bytes);

        given--;
        assert_false(inflate(out.data + 1, &given, packed.data, &taken));
        given = out.bytes, taken = packed.bytes - 1;
        assert_false(inflate(out.data, &given, packed.data, &taken));
        free(plain.data), free(packed.data), free(out.data);
    }
}

static void damaged_streams_are_refused_or_read_as_libdeflate_does(void **state)
{
    (void)state;
    sm_inflate_kernel *inflate = kernel();
    struct libdeflate_decompressor *twin = libdeflate_alloc_decompressor();
    int taken_whole = 0, refused = 0;
    for (int i = 0; i < 40; i++) {
        const buffer plain = any_data(1 + below((size_t)256 << below(9))), packed = compress(plain),
                     out = make_buffer(plain.bytes);
        for (int j = 0; j < 50 && packed.bytes > 0; j++) {
            const size_t bit = 8 * (below((size_t)8 << below(14)) % packed.bytes) + below(8);
            size_t given = out.bytes, taken = packed.bytes;
            packed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
            const bool whole = inflate(out.data, &given, packed.data, &taken);
            if (whole) {
                assert_int_equal(libdeflate_deflate_decompress(twin, packed.data, taken, plain.data,
                                                               given, NULL),
                                 LIBDEFLATE_SUCCESS);
                assert_memory_equal(out.data, plain.data, given);
            }
            taken_whole += whole, refused += !whole;
            packed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        }
        free(plain.data), free(packed.data), free(out.data);
    }
    libdeflate_free_decompressor(twin);
    assert_true(taken_whole > 100 && refused > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_decode_into_exactly_their_room),
        cmocka_unit_test(damaged_streams_are_refused_or_read_as_libdeflate_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
