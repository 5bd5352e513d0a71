/* The input is the room for the output in two bytes, and a DEFLATE stream. What the kernel takes,
 * libdeflate must decode alike. */
#include "kernel/bytes.h"
#include "kernel/cpu.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static sm_byte_kernels kernels;
    static struct libdeflate_decompressor *twin;
    if (!twin) {
        sm_byte_kernels_init(&kernels, sm_cpu_features());
        twin = libdeflate_alloc_decompressor();
    }
    if (size < 2 || !kernels.inflate) return 0;
    size_t given = 1 + (data[0] | (size_t)data[1] << 8), taken = size - 2;
    uint8_t *ours = malloc(given), *theirs = malloc(given);
    if (ours && theirs && kernels.inflate(ours, &given, data + 2, &taken) &&
        (libdeflate_deflate_decompress(twin, data + 2, taken, theirs, given, NULL) != 0 ||
         memcmp(ours, theirs, given) != 0))
        abort();
    free(ours);
    free(theirs);
    return 0;
}
