/* The `plan` command: the library's plan, as it is or in words. */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS_SHOWN = 8, WIDEST_NAME = 24 };

static void add_array(sm_text *out, const json_t *array, bool several_ranks)
{
    sm_text_print(out, "  ");
    sm_describe_place(out, array, sm_console_append);
    sm_text_print(out, "\n    %s %s", sm_field_text(array, "dtype"),
                  sm_field_shape(array, "shape", "").text);
    if (sm_has_dims(array)) {
        sm_text_print(out, " (");
        sm_describe_dims(out, array, sm_console_append);
        sm_text_print(out, ")");
    }
    sm_text_print(out, ", %s\n    %s, chunks %s", sm_field_bytes(array, "bytes").text,
                  sm_field_text(array, "format"), sm_field_shape(array, "chunks", "none").text);
    if (json_is_array(json_object_get(array, "shards")))
        sm_text_print(out, ", shards %s", sm_field_shape(array, "shards", "").text);
    sm_text_print(out, ", compressor %s\n", sm_field_text(array, "compressor"));
    const json_t *append = json_object_get(array, "append");
    if (sm_field_count(append, "stored"))
        sm_text_print(out,
                      "    appends to %" PRIu64 " positions, and writes the last %" PRIu64
                      " of them again\n",
                      sm_field_count(append, "stored"),
                      sm_field_count(append, "stored") - sm_field_count(append, "written_from"));
    if (several_ranks && json_object_get(array, "writes"))
        sm_text_print(out, "    writes are %s on one host, %s on several\n",
                      sm_field_text(array, "writes"), sm_field_text(array, "writes_across_hosts"));
}

static void add_arrays(sm_text *out, const json_t *plan)
{
    json_t *arrays = sm_leading_arrays(plan, ARRAYS_SHOWN);
    const uint64_t count = sm_field_count(plan, "array_count");
    const size_t shown = json_array_size(arrays);
    sm_text_print(out, "Writes %s in %s\n", sm_show_count(count, "array").text,
                  sm_show_count(sm_field_count(plan, "outputs"), "output").text);
    for (size_t i = 0; i < shown; i++)
        add_array(out, json_array_get(arrays, i), sm_field_count(plan, "ranks") > 1);
    if (count > shown) sm_text_print(out, "  and %" PRIu64 " more (see --json)\n", count - shown);
    json_decref(arrays);
}

static void add_ranges(sm_text *out, const json_t *plan)
{
    if (json_array_size(json_object_get(plan, "coordinates")))
        sm_text_print(out, "\nCoordinates%s\n",
                      sm_field_count(plan, "outputs") > 1 ? " of the first result" : "");
    sm_describe_ranges(out, plan, "  ", sm_console_append);
}

static void add_line(sm_text *out, const json_t *line, int name_width)
{
    const char *name = sm_field_text(line, "name");
    sm_text_print(out, "  %3" PRIu64 "  ", sm_field_count(line, "line"));
    sm_console_append(out, name);
    sm_text_print(out, "%*s  ", name_width > (int)strlen(name) ? name_width - (int)strlen(name) : 0,
                  "");
    if (!json_object_get(line, "shape")) {
        sm_text_print(out, "no array\n");
        return;
    }
    const bool labelled = json_is_array(json_object_get(line, "dims"));
    sm_text_print(out, "%-6s  %s %s", labelled ? "xarray" : "NumPy", sm_field_text(line, "dtype"),
                  sm_field_shape(line, "shape", "").text);
    if (sm_has_dims(line)) {
        sm_text_print(out, " (");
        sm_describe_dims(out, line, sm_console_append);
        sm_text_print(out, ")");
    }
    if (sm_field_count(line, "pass"))
        sm_text_print(out, ", in pass %" PRIu64, sm_field_count(line, "pass"));
    sm_text_print(out, "\n");
}

static void add_lines(sm_text *out, const json_t *plan)
{
    const json_t *lines = json_object_get(plan, "lines");
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const size_t length = strlen(sm_field_text(json_array_get(lines, i), "name"));
        if (length > width && length <= WIDEST_NAME) width = length;
    }
    if (json_array_size(lines))
        sm_text_print(out, "\nLines%s\n",
                      sm_field_count(plan, "outputs") > 1 ? " of the first result" : "");
    for (size_t i = 0; i < json_array_size(lines); i++)
        add_line(out, json_array_get(lines, i), (int)width);
}

static void add_pass(sm_text *out, size_t number, const json_t *pass)
{
    sm_text_print(out, "  %zu. ", number);
    sm_console_append(out, sm_field_text(pass, "what"));
    if (*sm_field_text(pass, "why")) {
        sm_text_print(out, "\n     ");
        sm_console_append(out, sm_field_text(pass, "why"));
    }
    sm_text_print(out, "\n     %s of %s; reads %s",
                  sm_show_count(sm_field_count(pass, "tiles"), "tile").text,
                  sm_field_shape(pass, "tile", "[]").text, sm_field_bytes(pass, "read_bytes").text);
    if (sm_field_count(pass, "write_bytes"))
        sm_text_print(out, ", writes %s", sm_field_bytes(pass, "write_bytes").text);
    sm_text_print(out, ", needs %s a rank\n", sm_field_bytes(pass, "memory_bytes").text);
}

static void add_passes(sm_text *out, const json_t *plan)
{
    const json_t *passes = json_object_get(plan, "pass_list");
    sm_text_print(out, "\nPasses%s\n",
                  sm_field_count(plan, "outputs") > 1 ? " of the first result" : "");
    for (size_t i = 0; i < json_array_size(passes); i++)
        add_pass(out, i + 1, json_array_get(passes, i));
}

static void add_totals(sm_text *out, const json_t *plan)
{
    const uint64_t input_files = sm_field_count(plan, "input_files");
    sm_text_print(out, "\nIn all\n  read     %s", sm_field_bytes(plan, "read_bytes").text);
    if (input_files) sm_text_print(out, " from %s", sm_show_count(input_files, "file").text);
    sm_text_print(out, "\n  write    %s before compression, in %s\n",
                  sm_field_bytes(plan, "write_bytes").text,
                  sm_show_count(sm_field_count(plan, "files"), "file").text);
    if (sm_field_count(plan, "scratch_bytes"))
        sm_text_print(out, "  scratch  %s\n", sm_field_bytes(plan, "scratch_bytes").text);
    sm_text_print(out, "  memory   %s a rank, of a budget of %s\n",
                  sm_field_bytes(plan, "memory_bytes").text,
                  sm_field_bytes(plan, "budget_bytes").text);
    sm_text_print(out, "  ranks    %" PRIu64 " planned, with %s each; %" PRIu64 " can be used\n",
                  sm_field_count(plan, "ranks"),
                  sm_show_count(sm_field_count(plan, "threads"), "thread").text,
                  sm_field_count(plan, "usable_ranks"));
}

static void add_advice(sm_text *out, const json_t *plan)
{
    const json_t *advice = json_object_get(plan, "advice");
    if (json_array_size(advice)) sm_text_print(out, "\nAdvice\n");
    for (size_t i = 0; i < json_array_size(advice); i++) {
        sm_text_print(out, "  - ");
        sm_console_append(out, sm_item_text(advice, i));
        sm_text_print(out, "\n");
    }
}

static sm_status describe(const char *text, bool as_json, sm_text *out, sm_error *err)
{
    json_t *plan;
    SM_TRY(sm_fields_parse(text, &plan, err));
    const json_t *warnings = json_object_get(plan, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        sm_console_say("warning: ", sm_item_text(warnings, i));
    if (as_json) {
        sm_text_print(out, "%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n");
    } else {
        add_arrays(out, plan);
        add_ranges(out, plan);
        add_lines(out, plan);
        add_passes(out, plan);
        add_totals(out, plan);
        add_advice(out, plan);
    }
    json_decref(plan);
    return SM_OK;
}

sm_status sm_command_plan(const sm_arguments *args, sm_text *out, sm_error *err)
{
    sm_job *job;
    char *text = NULL;
    sm_status rc = sm_arguments_load_job(args, &job, err);
    if (rc == SM_OK) rc = sm_plan(job, args->ranks, &text, err);
    if (rc == SM_OK) rc = describe(text, args->json, out, err);
    free(text);
    sm_job_free(job);
    return rc;
}
