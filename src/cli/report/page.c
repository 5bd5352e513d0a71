#include "cli/report/page.h"

#include "base/checked.h"
#include "cli/report/markup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_SHOWN = 50 };

static const char style[] =
    "body{margin:0;background:#f4f5f7;color:#1d2530;font:15px/1.45 system-ui,sans-serif}\n"
    "main{max-width:1080px;margin:auto;padding:28px 20px 48px}\n"
    "h1{font-size:26px;margin:0;overflow-wrap:anywhere}\n"
    "h2{font-size:19px;margin:32px 0 10px}\n"
    ".tiles{display:flex;flex-wrap:wrap;gap:12px;margin:12px 0;overflow-wrap:anywhere}\n"
    ".tiles div,figure,.table,pre,ul{background:#fff;border:1px solid #dde1e7;border-radius:8px}\n"
    ".tiles div{flex:1 0 130px;padding:10px 16px;color:#5b6675;font-size:13px}\n"
    ".tiles b{display:block;font-size:22px;color:#1d2530}\n"
    ".figures{display:grid;grid-auto-flow:dense;grid-template-columns:1fr 1fr;gap:12px}\n"
    "figure{margin:0;padding:12px 16px;min-width:0}\n"
    ".wide{grid-column:1/-1}\n"
    "@media(max-width:720px){.figures{grid-template-columns:1fr}}\n"
    "figcaption{margin-bottom:8px;overflow-wrap:anywhere}\n"
    "figcaption span,.note{color:#5b6675;font-size:13px}\n"
    "figcaption span{margin-left:8px}\n"
    "figcaption i{display:inline-block;width:10px;height:10px;margin-right:5px}\n"
    "i.limit{width:20px;height:3px;border-top:2px dashed #b3261e}\n"
    ".note{margin:4px 0}\n"
    ".value{font-size:28px;margin:12px 0}\n"
    "svg{display:block;width:100%;font-size:12px}\n"
    "text{fill:#5b6675;text-anchor:middle}\n"
    ".end{text-anchor:end}.start{text-anchor:start}\n"
    "path{fill:none}.axis{stroke:#8a94a2}.grid{stroke:#e6e9ed}\n"
    "path.limit{stroke:#b3261e;stroke-width:1.5;stroke-dasharray:6 4}\n"
    ".curve{stroke:#2f6db0;stroke-width:1.5;stroke-linecap:round;stroke-linejoin:round}\n"
    ".edge{stroke:#aab2bd;stroke-width:1.5}.graph svg{font-size:13px}.graph "
    "circle{stroke-width:2}\n"
    ".name{fill:#1d2530;font-weight:600}\n"
    "circle{fill:#2f6db0}image{image-rendering:pixelated}\n"
    ".table{overflow-x:auto;margin:12px 0}\n"
    "table{border-collapse:collapse;width:100%;font-size:13px}\n"
    "th,td{text-align:left;vertical-align:top;padding:7px 12px}\n"
    "th{color:#5b6675;white-space:nowrap}td{border-top:1px solid #e6e9ed}\n"
    "td:first-child{overflow-wrap:anywhere}\n"
    "summary{margin-top:12px;cursor:pointer;color:#2f6db0}\n"
    "ul{margin:0;padding:10px 16px 10px 34px;overflow-wrap:anywhere}\n"
    "ul.warnings{background:#fff7e6;border-color:#ecc67a}\n"
    "pre{margin:0;padding:14px 16px;font-size:13px;white-space:pre-wrap;overflow-wrap:anywhere;"
    "max-height:40em;overflow-y:auto}\n";

const char *sm_page_colour(uint64_t number)
{
    static const char *const colours[] = {"#2f6db0", "#d9730d", "#1b8a5a", "#a23fa8",
                                          "#c2362f", "#0f8b99", "#85722a"};
    return number ? colours[(number - 1) % SM_COUNT(colours)] : "#8a94a2";
}

static void add_title(sm_text *out, const json_t *report, const char *tag)
{
    const json_t *plan = json_object_get(report, "plan");
    const uint64_t outputs = sm_field_count(plan, "outputs");
    sm_text_print(out, "<%s>", tag);
    sm_html_escape(out, sm_field_text(json_array_get(json_object_get(plan, "arrays"), 0), "path"));
    if (outputs > 1) sm_text_print(out, " and %" PRIu64 " more", outputs - 1);
    sm_text_print(out, "</%s>\n", tag);
}

static void add_tile(sm_text *out, const char *label, sm_phrase value)
{
    sm_text_print(out, "<div>%s<b>%s</b></div>\n", label, value.text);
}

static void add_overview(sm_text *out, const json_t *report)
{
    const bool verified = sm_same_text(sm_field_text(report, "command"), "verify");
    add_title(out, report, "h1");
    sm_text_print(out, "<p class=\"note\">%s by slabmill ",
                  verified ? "Found to match its job" : "Written");
    sm_html_escape(out, sm_field_text(report, "slabmill"));
    sm_text_print(out, "</p>\n<div class=\"tiles\">\n");
    add_tile(out, "Time", sm_show_seconds(sm_field_number(report, "seconds")));
    add_tile(out, "Ran on",
             sm_show_count(json_array_size(json_object_get(report, "ranks")), "rank"));
    add_tile(out, "Read", sm_show_bytes(sm_ranks_total(report, "read_bytes")));
    add_tile(out, "Written", sm_show_bytes(sm_ranks_total(report, "written_bytes")));
    add_tile(out, "Peak memory of a rank",
             sm_show_bytes(sm_ranks_most(report, "peak_memory_bytes")));
    sm_text_print(out, "</div>\n");
}

static void add_list(sm_text *out, const char *heading, const json_t *owner, const char *key)
{
    const json_t *texts = json_object_get(owner, key);
    if (json_array_size(texts) == 0) return;
    sm_text_print(out, "<h2>%s</h2>\n<ul class=\"%s\">", heading, key);
    for (size_t i = 0; i < json_array_size(texts); i++)
        sm_html_element(out, "li", sm_item_text(texts, i));
    sm_text_print(out, "</ul>\n");
}

static void add_array_row(sm_text *out, const json_t *array)
{
    sm_text_print(out, "<td>");
    sm_describe_place(out, array, sm_html_escape);
    sm_text_print(out, "</td><td>%s<div class=\"note\">", sm_field_shape(array, "shape", "").text);
    if (sm_has_dims(array)) sm_describe_dims(out, array, sm_html_escape);
    sm_text_print(out, "</div></td>");
    sm_html_element(out, "td", sm_field_text(array, "dtype"));
    sm_html_element(out, "td", sm_field_text(array, "format"));
    sm_html_element(out, "td", sm_field_shape(array, "chunks", "none").text);
    sm_html_element(out, "td", sm_field_shape(array, "shards", "none").text);
    sm_html_element(out, "td", sm_field_text(array, "compressor"));
    sm_html_element(out, "td", sm_field_bytes(array, "bytes").text);
}

static void add_pass_row(sm_text *out, const json_t *pass)
{
    sm_text_print(out, "<td>");
    sm_html_escape(out, sm_field_text(pass, "what"));
    sm_text_print(out, "<div class=\"note\">");
    sm_html_escape(out, sm_field_text(pass, "why"));
    sm_text_print(out, "</div></td><td>%" PRIu64 " of %s</td><td>%" PRIu64 "</td>",
                  sm_field_count(pass, "tiles"), sm_field_shape(pass, "tile", "[]").text,
                  sm_field_count(pass, "usable_ranks"));
    sm_html_element(out, "td", sm_field_bytes(pass, "read_bytes").text);
    sm_html_element(out, "td", sm_field_bytes(pass, "write_bytes").text);
    sm_html_element(out, "td", sm_field_bytes(pass, "memory_bytes").text);
}

static void add_timing_row(sm_text *out, const json_t *pass)
{
    sm_phrase time = sm_show_seconds(sm_field_number(pass, "seconds"));
    if (json_object_get(pass, "writes"))
        sm_phrase_append(&time, ", with %s writes", sm_field_text(pass, "writes"));
    sm_html_element(out, "td", sm_field_text(pass, "what"));
    sm_html_element(out, "td", time.text);
}

/* Shows the first of `items`, which may itself be only the first of `count`. */
static void add_table(sm_text *out, const char *const *headings, const json_t *items,
                      uint64_t count, void (*add_row)(sm_text *, const json_t *))
{
    const size_t shown = sm_min(json_array_size(items), ROWS_SHOWN);
    if (shown == 0) return;
    sm_html_open_table(out, headings);
    for (size_t i = 0; i < shown; i++) {
        sm_text_print(out, "<tr>");
        add_row(out, json_array_get(items, i));
        sm_text_print(out, "</tr>\n");
    }
    sm_html_close_table(out);
    if (count > shown)
        sm_text_print(out, "<p class=\"note\">And %" PRIu64 " more.</p>\n", count - shown);
}

static void add_timings(sm_text *out, const json_t *report)
{
    static const char *const headings[] = {"Pass", "Time taken", NULL};
    const json_t *passes = json_object_get(report, "passes");
    if (json_array_size(passes)) sm_text_print(out, "<h2>Passes</h2>\n");
    add_table(out, headings, passes, json_array_size(passes), add_timing_row);
}

static void add_plan(sm_text *out, const json_t *plan)
{
    static const char *const array_headings[] = {
        "Array", "Shape", "Type", "Format", "Chunks", "Shards", "Compressor", "Raw size", NULL};
    static const char *const pass_headings[] = {
        "Pass", "Tiles", "Usable ranks", "Reads", "Writes", "Memory a rank", NULL};
    const json_t *passes = json_object_get(plan, "pass_list");
    sm_text_print(out, "<h2>Plan</h2>\n<p class=\"note\">%s, %s of scratch space, %s a rank.</p>\n",
                  sm_show_count(sm_field_count(plan, "input_files"), "input file").text,
                  sm_field_bytes(plan, "scratch_bytes").text,
                  sm_show_count(sm_field_count(plan, "threads"), "thread").text);
    json_t *arrays = sm_leading_arrays(plan, ROWS_SHOWN);
    add_table(out, array_headings, arrays, sm_field_count(plan, "array_count"), add_array_row);
    json_decref(arrays);
    add_table(out, pass_headings, passes, json_array_size(passes), add_pass_row);
    add_list(out, "Advice", plan, "advice");
}

static void add_value(sm_text *out, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    out->failed |= !text;
    if (text) sm_html_escape(out, text);
    free(text);
}

/* Two levels as the blocks of a job file, and what lies deeper on one line. */
static void add_job_section(sm_text *out, json_t *section)
{
    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at)) {
        sm_text_print(out, "\n  ");
        sm_html_escape(out, json_object_iter_key(at));
        sm_text_print(out, ": ");
        add_value(out, json_object_iter_value(at));
    }
    for (size_t i = 0; i < json_array_size(section); i++) {
        sm_text_print(out, "\n  - ");
        add_value(out, json_array_get(section, i));
    }
    if (json_object_size(section) + json_array_size(section) == 0) add_value(out, section);
}

/* The lines of `compute`, as a literal block. */
static void add_job_lines(sm_text *out, const char *text)
{
    sm_text_print(out, "|");
    while (*text) {
        const size_t length = strcspn(text, "\n");
        char *line = strndup(text, length);
        out->failed |= !line;
        sm_text_print(out, "\n  ");
        if (line) sm_html_escape(out, line);
        free(line);
        text += length + (text[length] != '\0');
    }
}

static void add_job(sm_text *out, json_t *job)
{
    sm_text_print(out, "<h2>Job</h2>\n<pre>");
    for (void *at = json_object_iter(job); at; at = json_object_iter_next(job, at)) {
        sm_html_element(out, "b", json_object_iter_key(at));
        sm_text_print(out, ": ");
        json_t *section = json_object_iter_value(at);
        if (json_is_string(section))
            add_job_lines(out, json_string_value(section));
        else
            add_job_section(out, section);
        sm_text_print(out, "\n");
    }
    sm_text_print(out, "</pre>\n");
}

void sm_page_render(sm_text *out, json_t *report)
{
    sm_text_print(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    add_title(out, report, "title");
    sm_text_print(out, "<style>\n%s</style>\n</head>\n<body><main>\n", style);
    add_overview(out, report);
    add_list(out, "Warnings", report, "warnings");
    sm_page_add_previews(out, report);
    sm_page_add_graph(out, json_object_get(report, "plan"));
    sm_page_add_ranks(out, report);
    add_timings(out, report);
    add_plan(out, json_object_get(report, "plan"));
    add_job(out, json_object_get(report, "job"));
    sm_text_print(out, "</main></body>\n</html>\n");
}
