/* Random arrays, in which a value depends only on the seed and its position in C order. All local.
 */
#pragma once

#include "format/generated/recipe.h"
#include "kernel/cast.h"

/* Writes `count` values of the recipe's type, from position `first` on. */
sm_status sm_generate(const sm_kernels *kernels, const sm_recipe *recipe, uint64_t first,
                      uint64_t count, void *values, sm_error *err);
