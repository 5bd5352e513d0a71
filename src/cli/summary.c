#include "cli/summary.h"

#include "cli/console.h"
#include "cli/fields.h"

#include <inttypes.h>

enum { ARRAYS_SHOWN = 6 };

static void add_arrays(sm_text *out, const json_t *plan, uint64_t count)
{
    json_t *arrays = sm_leading_arrays(plan, ARRAYS_SHOWN);
    const size_t shown = json_array_size(arrays);
    for (size_t i = 0; i < shown; i++) {
        const json_t *array = json_array_get(arrays, i);
        sm_describe_place(out, array, sm_console_append);
        sm_text_print(out, ", %s %s\n", sm_field_text(array, "dtype"),
                      sm_field_shape(array, "shape", "").text);
    }
    if (count > shown) sm_text_print(out, "and %" PRIu64 " more\n", count - shown);
    json_decref(arrays);
}

static void add_time_shares(sm_text *out, const json_t *ranks)
{
    double seconds[SM_PHASE_COUNT] = {0}, total = 0;
    for (size_t r = 0; r < json_array_size(ranks); r++) {
        const json_t *times = json_object_get(json_array_get(ranks, r), "seconds");
        for (int p = 0; p < SM_PHASE_COUNT; p++) seconds[p] += sm_field_number(times, sm_phases[p]);
    }
    for (int p = 0; p < SM_PHASE_COUNT; p++) total += seconds[p];
    const char *before = "time: ";
    for (int p = 0; p < SM_PHASE_COUNT; p++) {
        if (seconds[p] <= 0.005 * total) continue;
        sm_text_print(out, "%s%s %.0f%%", before, sm_phases[p], 100 * seconds[p] / total);
        before = ", ";
    }
}

void sm_summary_print(const json_t *report)
{
    const json_t *plan = json_object_get(report, "plan"), *ranks = json_object_get(report, "ranks");
    const uint64_t count = sm_field_count(plan, "array_count");
    const bool verified = sm_same_text(sm_field_text(report, "command"), "verify");
    sm_text out = {0};
    sm_text_print(&out, "%s %s in %s on %s\n",
                  verified ? "the output matches the job: checked" : "wrote",
                  sm_show_count(count, "array").text,
                  sm_show_seconds(sm_field_number(report, "seconds")).text,
                  sm_show_count(json_array_size(ranks), "rank").text);
    add_arrays(&out, plan, count);
    sm_describe_ranges(&out, plan, "", sm_console_append);
    sm_text_print(&out, "%s read, ", sm_show_bytes(sm_ranks_total(report, "read_bytes")).text);
    if (!verified)
        sm_text_print(&out, "%s written, ",
                      sm_show_bytes(sm_ranks_total(report, "written_bytes")).text);
    sm_text_print(&out, "at most %s of memory a rank\n",
                  sm_show_bytes(sm_ranks_most(report, "peak_memory_bytes")).text);
    if (!verified) add_time_shares(&out, ranks);
    if (!out.failed) sm_console_say("", out.data);
    sm_text_free(&out);
}
