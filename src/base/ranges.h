/* Sets of numbers, such as units or the bytes of a file, as ranges in ascending order. */
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t begin, end;
} sm_range;

/* Starts zeroed. A failed allocation is remembered in the text. */
typedef struct {
    sm_text text;
} sm_ranges;

static inline size_t sm_ranges_count(const sm_ranges *ranges)
{
    return ranges->text.size / sizeof(sm_range);
}

static inline sm_range *sm_ranges_items(const sm_ranges *ranges)
{
    return (sm_range *)ranges->text.data;
}

/* A range that does not come after all others leaves the set to be sorted. */
void sm_ranges_add(sm_ranges *ranges, uint64_t begin, uint64_t end);

/* Sorts the ranges and joins those that meet. Gives whether any overlapped. */
bool sm_ranges_sort(sm_ranges *ranges);

bool sm_ranges_have(const sm_ranges *ranges, uint64_t number);
uint64_t sm_ranges_size(const sm_ranges *ranges);

/* Adds to `rest` the numbers below `limit` that `ranges` lacks. */
void sm_ranges_complement(const sm_ranges *ranges, uint64_t limit, sm_ranges *rest);

/* Starts zeroed, and makes a walk through the set take one step for each range. */
typedef struct {
    size_t range;
    uint64_t before; /* the numbers in earlier ranges */
} sm_ranges_cursor;

/* The number that has `index` of the set's numbers before it. */
uint64_t sm_ranges_at(const sm_ranges *ranges, uint64_t index, sm_ranges_cursor *cursor);
