#include "run/report.h"

#include "base/file.h"
#include "context/allowance.h"

#include <unistd.h>

enum { REPORT_VERSION = 1 };

typedef struct {
    double seconds[SM_TIME_COUNT];
    uint64_t read_bytes, written_bytes, peak_bytes;
    char host[72];
} account;

/* The planner gives the mode that an array in a shared file needs. Its file system may need a later
 * one, and across hosts always does. */
static void add_write_modes(json_t *array)
{
    const char *path = json_string_value(json_object_get(array, "path"));
    sm_path resolved;
    sm_error ignored; /* the survey has resolved it before */
    if (!json_object_get(array, "writes") || sm_path_resolve(path, &resolved, &ignored) != SM_OK)
        return;
    for (int several = 0; several < 2; several++) {
        const sm_write_mode mode = sm_safe_write_mode(resolved.text, several);
        if (mode != SM_WRITE_INDEPENDENT) /* on one host, that is then a funnel */
            json_object_set_new(array, several ? "writes_across_hosts" : "writes",
                                json_string(sm_write_mode_name(mode)));
    }
}

static uint64_t count_input_files(const sm_context *context)
{
    const sm_named_inputs *named = &context->named;
    uint64_t count = context->files.paths[0] ? context->files.count : 0;
    for (size_t i = 0; i < named->catalog_count; i++)
        count += named->catalogs[i].files.paths[0] ? named->catalogs[i].files.count : 0;
    return count;
}

json_t *sm_plan_json(const sm_context *context, const sm_survey *survey)
{
    json_t *plan = sm_overview_json(&survey->overview, context->ranks, count_input_files(context),
                                    survey->outputs, &context->told);
    const json_t *arrays = json_object_get(plan, "arrays");
    for (size_t i = 0; i < json_array_size(arrays); i++) add_write_modes(json_array_get(arrays, i));
    return plan;
}

static json_t *account_json(int rank, const account *a)
{
    static const char *const names[SM_TIME_COUNT] = {"scan",  "read", "compute",
                                                     "write", "wait", "publish"};
    json_t *seconds = json_object();
    for (int t = 0; t < SM_TIME_COUNT; t++)
        json_object_set_new(seconds, names[t], json_real(a->seconds[t]));
    return json_pack("{si so so sI sI sI}", "rank", rank, "host", sm_json_string(a->host),
                     "seconds", seconds, "read_bytes", (json_int_t)a->read_bytes, "written_bytes",
                     (json_int_t)a->written_bytes, "peak_memory_bytes", (json_int_t)a->peak_bytes);
}

static sm_status write_report(sm_context *context, const sm_survey *survey, const account *accounts,
                              double seconds, sm_error *err)
{
    json_t *ranks = json_array();
    for (int r = 0; r < context->world.size; r++)
        json_array_append_new(ranks, account_json(r, &accounts[r]));
    json_t *report =
        json_pack("{si ss ss so? so sf sO so so}", "version", REPORT_VERSION, "slabmill",
                  SM_VERSION, "command", context->purpose == SM_TO_RUN ? "run" : "verify", "job",
                  json_loads(context->spec.json, 0, NULL), "plan", sm_plan_json(context, survey),
                  "seconds", seconds, "passes", context->pass_times, "ranks", ranks, "warnings",
                  sm_json_notes(&context->told));
    if (context->options.flags & SM_RUN_PREVIEW)
        json_object_set_new(report, "previews", sm_previews_json(context, survey));
    *context->options.report = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    json_decref(report);
    return *context->options.report ? SM_OK : sm_fail_memory(err);
}

sm_status sm_report_make(sm_context *context, const sm_survey *survey, double seconds,
                         sm_error *err)
{
    account mine = {.read_bytes = context->reader.read_bytes,
                    .written_bytes = context->written_bytes,
                    .peak_bytes = sm_peak_bytes()};
    sm_context_enter(context, context->phase);
    for (int t = 0; t < SM_TIME_COUNT; t++) mine.seconds[t] = context->seconds[t];
    gethostname(mine.host, sizeof mine.host - 1);
    sm_text all = {0};
    sm_status rc = sm_collect(&context->world,
                              &(sm_text){.data = (char *)&mine, .size = sizeof mine}, &all, err);
    if (rc == SM_OK && context->world.rank == 0 && context->options.report)
        rc = write_report(context, survey, (const account *)all.data, seconds, err);
    sm_text_free(&all);
    return sm_agree(&context->world, rc, err);
}
