#define SM_LANES 8
#include "kernel/all_body.h"

void sm_kernels_use_avx512(sm_kernels *kernels)
{
    use_all(kernels);
}
