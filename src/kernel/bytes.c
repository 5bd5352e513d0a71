#include "kernel/bytes.h"

#include "kernel/cpu.h"

#include <pthread.h>
#include <string.h>

static void copy_leftover(uint8_t *to, const uint8_t *from, size_t bytes, size_t item_bytes)
{
    const size_t whole = bytes - bytes % item_bytes;
    memcpy(to + whole, from + whole, bytes - whole);
}

void sm_shuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes, size_t first)
{
    uint8_t *restrict out = to;
    const uint8_t *restrict in = from;
    const size_t count = bytes / item_bytes;
    for (size_t i = first; i < count; i++)
        for (size_t j = 0; j < item_bytes; j++) out[j * count + i] = in[i * item_bytes + j];
    copy_leftover(out, in, bytes, item_bytes);
}

void sm_unshuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes, size_t first)
{
    uint8_t *restrict out = to;
    const uint8_t *restrict in = from;
    const size_t count = bytes / item_bytes;
    for (size_t i = first; i < count; i++)
        for (size_t j = 0; j < item_bytes; j++) out[i * item_bytes + j] = in[j * count + i];
    copy_leftover(out, in, bytes, item_bytes);
}

/* Transposes a square of 8 by 8 bits, by swapping ever larger blocks across its diagonal. */
static uint64_t transpose_bits(uint64_t square)
{
    static const uint64_t masks[] = {0x00AA00AA00AA00AA, 0x0000CCCC0000CCCC, 0x00000000F0F0F0F0};
    for (int step = 0; step < 3; step++) {
        const uint64_t moved = (square ^ square >> (7 << step)) & masks[step];
        square ^= moved ^ moved << (7 << step);
    }
    return square;
}

void sm_bit_unshuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes,
                           size_t first)
{
    uint8_t *restrict out = to;
    const uint8_t *restrict in = from;
    const size_t row_bytes = bytes / item_bytes / 8;
    for (size_t i = first / 8; i < row_bytes; i++) {
        for (size_t j = 0; j < item_bytes; j++) {
            uint64_t square = 0;
            for (size_t k = 0; k < 8; k++)
                square |= (uint64_t)in[(8 * j + k) * row_bytes + i] << 8 * k;
            square = transpose_bits(square);
            for (size_t k = 0; k < 8; k++)
                out[(8 * i + k) * item_bytes + j] = (uint8_t)(square >> 8 * k);
        }
    }
}

static void shuffle_c(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    sm_shuffle_rest(to, from, bytes, item_bytes, 0);
}

static void unshuffle_c(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    sm_unshuffle_rest(to, from, bytes, item_bytes, 0);
}

static void bit_unshuffle_c(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    sm_bit_unshuffle_rest(to, from, bytes, item_bytes, 0);
}

/* Entry [k][b] is the remainder of byte b with k zero bytes after it. */
static uint32_t remainders[8][256];

static void find_remainders(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int k = 0; k < 8; k++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
            remainders[k][byte] = crc;
        }
    }
}

static uint32_t crc32c_c(const void *data, size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_remainders);

    const uint8_t *in = data;
    uint32_t crc = UINT32_MAX;
    for (; bytes >= 8; bytes -= 8, in += 8) {
        uint64_t word;
        memcpy(&word, in, sizeof word);
        word ^= crc;
        crc = 0;
        for (int k = 0; k < 8; k++) crc ^= remainders[7 - k][word >> 8 * k & 0xFF];
    }
    for (size_t i = 0; i < bytes; i++) crc = crc >> 8 ^ remainders[0][(crc ^ in[i]) & 0xFF];
    return ~crc;
}

void sm_byte_kernels_init(sm_byte_kernels *kernels, unsigned cpu)
{
    *kernels = (sm_byte_kernels){.shuffle = shuffle_c,
                                 .unshuffle = unshuffle_c,
                                 .bit_unshuffle = bit_unshuffle_c,
                                 .crc32c = crc32c_c};
#if SM_HAVE_X86
    if (cpu & SM_CPU_AVX2) sm_byte_kernels_init_avx2(kernels);
#else
    (void)cpu;
#endif
}
