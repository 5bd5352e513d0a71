#include "format/spans.h"

#include "base/checked.h"

/* Reading a gap of up to a page is cheaper than another system call. But runs that are long are
 * not joined where that would read over three times what is wanted. */
enum { GAP_BYTES = 4096, LONG_RUN_BYTES = 512, MOST_WASTE = 3 };

/* From the pick's lowest position to its highest. */
static uint64_t reach(const sm_pick *pick)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (uint64_t i = 0; i < pick->count; i += pick->list ? 1 : pick->count - 1) {
        low = sm_min(low, sm_pick_at(pick, i));
        high = sm_max(high, sm_pick_at(pick, i));
    }
    return high - low;
}

void sm_flat_of(const sm_array_info *info, sm_flat *flat)
{
    flat->ndim = info->ndim;
    uint64_t stride = flat->item_bytes = sm_type_bytes(info->type);
    for (int a = info->ndim - 1; a >= 0; stride *= flat->shape[a--]) {
        if (a + 1 == info->record_axes) stride = info->record_bytes;
        flat->shape[a] = info->shape[info->fortran ? info->ndim - 1 - a : a];
        flat->strides[a] = stride;
    }
}

sm_spans sm_spans_of(const sm_flat *flat, const sm_pick *picks)
{
    const uint64_t item_bytes = flat->item_bytes;
    sm_spans spans = {.reads = 1, .bytes = item_bytes};
    uint64_t wanted = item_bytes, run = item_bytes;
    bool joining = true;
    for (int a = flat->ndim - 1; a >= 0; a--) {
        const uint64_t count = picks[a].count, stride = flat->strides[a];
        spans.grain[a] = joining ? flat->shape[a] : 1;
        if (count == 1) continue;
        const uint64_t joined = joining ? reach(&picks[a]) * stride + spans.bytes : 0;
        const uint64_t gap = sm_less(joined, sm_mul(spans.bytes, count)) / (count - 1);
        wanted = sm_mul(wanted, count);
        if (!joining || gap > GAP_BYTES ||
            (run >= LONG_RUN_BYTES && joined / MOST_WASTE > wanted)) {
            joining = false;
            spans.grain[a] = 1;
            spans.reads = sm_mul(spans.reads, count);
            spans.bytes = sm_mul(spans.bytes, count);
            continue;
        }
        if (joined == wanted) run = joined;
        spans.bytes = joined;
        if (joined <= SM_SPAN_BYTES) continue;
        joining = false;
        spans.grain[a] = sm_max(1, SM_SPAN_BYTES / stride);
        spans.reads = sm_ceil_div(joined, spans.grain[a] * stride);
    }
    return spans;
}
