#define SM_LANES 1
#include "kernel/all_body.h"
#include "kernel/cpu.h"
#include "kernel/window.h"

SM_INLINE void transpose(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                         ptrdiff_t item)
{
    for (ptrdiff_t i = 0; i < 8; i++)
        for (ptrdiff_t j = 0; j < 8; j++)
            memcpy(to + i * to_stride + j * item, from + j * from_stride + i * item, (size_t)item);
}

static void transpose4(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride)
{
    transpose(to, to_stride, from, from_stride, 4);
}

static void transpose8(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride)
{
    transpose(to, to_stride, from, from_stride, 8);
}

void sm_kernels_init(sm_kernels *kernels, unsigned cpu)
{
    *kernels = (sm_kernels){.transpose4 = transpose4, .transpose8 = transpose8};
    sm_byte_kernels_init(&kernels->bytes, cpu);
    use_all(kernels);
    kernels->wide_windows = kernels->narrow_windows = &sm_windows_plain;
#if SM_HAVE_X86
    if (cpu & SM_CPU_AVX2) {
        kernels->narrow_windows = &sm_windows_fma;
        kernels->wide_windows = cpu & SM_CPU_AVX512 ? &sm_windows_avx512 : &sm_windows_avx2;
    }
    if (cpu & SM_CPU_AVX2) sm_kernels_use_avx2(kernels);
    if (cpu & SM_CPU_AVX512) sm_kernels_use_avx512(kernels);
#endif
}
