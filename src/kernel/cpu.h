/* The vector instructions that kernels may use. */
#pragma once

enum {
    SM_CPU_AVX2 = 1,  /* with BMI2, FMA, F16C and SSE4.2 */
    SM_CPU_AVX512 = 2 /* F, BW, DQ and VL */
};

/* What this CPU has, less what SLABMILL_CPU=plain or SLABMILL_CPU=avx2 rules out. */
unsigned sm_cpu_features(void);
