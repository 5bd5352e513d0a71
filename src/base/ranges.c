#include "base/ranges.h"

#include "base/checked.h"

#include <stdlib.h>

void sm_ranges_add(sm_ranges *ranges, uint64_t begin, uint64_t end)
{
    const size_t count = sm_ranges_count(ranges);
    if (begin >= end) return;
    if (count && sm_ranges_items(ranges)[count - 1].end == begin)
        sm_ranges_items(ranges)[count - 1].end = end;
    else
        sm_text_append(&ranges->text, &(sm_range){begin, end}, sizeof(sm_range));
}

static int compare_ranges(const void *a, const void *b)
{
    const uint64_t x = ((const sm_range *)a)->begin, y = ((const sm_range *)b)->begin;
    return (x > y) - (x < y);
}

bool sm_ranges_sort(sm_ranges *ranges)
{
    const size_t count = sm_ranges_count(ranges);
    if (count == 0) return false;
    sm_range *items = sm_ranges_items(ranges), *last = items;
    qsort(items, count, sizeof *items, compare_ranges);
    bool overlapped = false;
    for (const sm_range *next = items + 1; next < items + count; next++) {
        overlapped |= next->begin < last->end;
        if (next->begin <= last->end)
            last->end = sm_max(last->end, next->end);
        else
            *++last = *next;
    }
    ranges->text.size = (size_t)(last + 1 - items) * sizeof *items;
    return overlapped;
}

static int locate_number(const void *key, const void *item)
{
    const uint64_t number = *(const uint64_t *)key;
    const sm_range *range = item;
    return (number >= range->end) - (number < range->begin);
}

bool sm_ranges_have(const sm_ranges *ranges, uint64_t number)
{
    const size_t count = sm_ranges_count(ranges);
    return count &&
           bsearch(&number, sm_ranges_items(ranges), count, sizeof(sm_range), locate_number);
}

uint64_t sm_ranges_size(const sm_ranges *ranges)
{
    uint64_t size = 0;
    for (size_t i = 0; i < sm_ranges_count(ranges); i++)
        size += sm_ranges_items(ranges)[i].end - sm_ranges_items(ranges)[i].begin;
    return size;
}

void sm_ranges_complement(const sm_ranges *ranges, uint64_t limit, sm_ranges *rest)
{
    uint64_t from = 0;
    for (size_t i = 0; i < sm_ranges_count(ranges); i++) {
        sm_ranges_add(rest, from, sm_ranges_items(ranges)[i].begin);
        from = sm_ranges_items(ranges)[i].end;
    }
    sm_ranges_add(rest, from, limit);
}

uint64_t sm_ranges_at(const sm_ranges *ranges, uint64_t index, sm_ranges_cursor *cursor)
{
    if (index < cursor->before) *cursor = (sm_ranges_cursor){0};
    const sm_range *range = sm_ranges_items(ranges) + cursor->range;
    for (; index - cursor->before >= range->end - range->begin; range++, cursor->range++)
        cursor->before += range->end - range->begin;
    return range->begin + (index - cursor->before);
}
