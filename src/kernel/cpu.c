#include "kernel/cpu.h"

#include "base/text.h"

#include <stdlib.h>

#if SM_HAVE_X86
#include <cpuid.h>

static bool has_f16c(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

static unsigned detect(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("bmi2") || !has_f16c())
        return 0;
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? SM_CPU_AVX2 | SM_CPU_AVX512 : SM_CPU_AVX2;
}
#else
static unsigned detect(void)
{
    return 0;
}
#endif

unsigned sm_cpu_features(void)
{
    const char *limit = getenv("SLABMILL_CPU");
    if (sm_same_text(limit, "plain")) return 0;
    return sm_same_text(limit, "avx2") ? detect() & SM_CPU_AVX2 : detect();
}
