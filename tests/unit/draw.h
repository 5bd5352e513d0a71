/* Random numbers for tests: SplitMix64, with the same sequence in every run. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t draw(void)
{
    static uint64_t seed = 1;
    uint64_t z = seed += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static inline size_t below(size_t limit)
{
    return draw() % limit;
}
