/* Every kernel that is written against kernel/vector.h, for the SM_LANES of the including file. */
#include "kernel/convert_body.h"
#include "kernel/elementwise_body.h"
#include "kernel/gram_body.h"
#include "kernel/random_body.h"
#include "kernel/search_body.h"
#include "kernel/select_body.h"
#include "kernel/sweep_body.h"

static void use_all(sm_kernels *kernels)
{
    use_conversions(kernels);
    use_elementwise(kernels);
    use_searches(kernels);
    use_selection(kernels);
    use_sweeps(kernels);
    kernels->gram = add_gram;
    kernels->random_bits = random_bits;
    kernels->random_normal = random_normal;
}
