/* Whatever is given as input.select, the positions that it picks lie inside the array. */
#include "base/checked.h"
#include "job/resolve.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const sm_outline arrays[] = {
    {0, {0}, {NULL}},
    {1, {1}, {"x"}},
    {2, {0, 7}, {NULL, "x"}},
    {3, {10, 100, 3}, {"t", "y", "x"}},
    {4, {SM_MAX_EXTENT, 1, 2, 5}, {"t", "x", "x"}},
};

static void check_picks(const sm_selection *selection, const sm_outline *array)
{
    sm_error err;
    sm_pick picks[SM_MAX_DIMS];
    sm_axes dropped;
    if (sm_resolve_selection(selection, array, picks, &dropped, &err) != SM_OK) return;
    for (int a = 0; a < array->ndim; a++) {
        const sm_pick *pick = &picks[a];
        if (sm_axes_has(dropped, a) && pick->count != 1) abort();
        /* A slice is in range if both its ends are. */
        const uint64_t stride = pick->list || pick->count < 2 ? 1 : pick->count - 1;
        for (uint64_t i = 0; i < pick->count; i += stride)
            if (sm_pick_at(pick, i) >= array->shape[a]) abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_error err;
    sm_arena arena = {0};
    sm_text packed = {0};
    sm_job *job = NULL;
    sm_spec spec;
    const char *text = sm_arena_copy(&arena, data, size);
    if (text && sm_job_parse("{input: {files: a}, output: {path: b}}", &job, &err) == SM_OK &&
        sm_job_set(job, "input.select", text, &err) == SM_OK &&
        sm_job_pack(job, &packed, &err) == SM_OK &&
        sm_spec_unpack(&packed, &arena, &spec, NULL, &err) == SM_OK)
        for (size_t i = 0; i < SM_COUNT(arrays); i++) check_picks(&spec.input.select, &arrays[i]);
    sm_job_free(job);
    sm_text_free(&packed);
    sm_arena_free(&arena);
    return 0;
}
