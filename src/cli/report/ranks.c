/* Charts of what each rank did. Where ranks are many, a bar stands for several neighbours and
 * shows the most extreme of them, so that one straggler among thousands can still be seen. */
#include "base/checked.h"
#include "cli/report/chart.h"
#include "cli/report/markup.h"
#include "cli/report/page.h"

#include <math.h>

enum { MAX_BARS = 128, ROWS_SHOWN = 256 };

/* One stacked bar for each rank. */
typedef struct {
    const char *title;
    const char *within;      /* the field of a rank that holds the parts, or NULL for itself */
    const char *const *keys; /* of the parts */
    const char *const *colours;
    int parts, width;
    double budget_bytes; /* drawn as a line, unless 0 */
} bars;

typedef struct {
    const char *name;
    double size;
} unit;

static double part_of(const bars *b, const json_t *rank, int part)
{
    return sm_field_number(b->within ? json_object_get(rank, b->within) : rank, b->keys[part]);
}

static double height_of(const bars *b, const json_t *rank)
{
    double sum = 0;
    for (int p = 0; p < b->parts; p++) sum += part_of(b, rank, p);
    return sum;
}

/* Waiting evens out the ranks' times, so the one that stands out is the one that works longest. */
static double weight_of(const bars *b, const json_t *rank)
{
    const double waited = b->within ? sm_field_number(json_object_get(rank, b->within), "wait") : 0;
    return height_of(b, rank) - waited;
}

static const json_t *heaviest(const bars *b, const json_t *ranks, size_t first, size_t end)
{
    const json_t *found = json_array_get(ranks, first);
    for (size_t r = first + 1; r < end; r++)
        if (weight_of(b, json_array_get(ranks, r)) > weight_of(b, found))
            found = json_array_get(ranks, r);
    return found;
}

static unit unit_for(const bars *b, double most)
{
    static const unit times[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}};
    static const unit sizes[] = {
        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    const unit *units = b->within ? times : sizes;
    size_t u = b->within ? SM_COUNT(times) - 1 : SM_COUNT(sizes) - 1;
    while (u > 0 && most < 3 * units[u].size) u--;
    return units[u];
}

static void add_bar(sm_text *out, const bars *b, const sm_chart *chart, const json_t *rank,
                    double left, double right, unit in)
{
    const double room = right - left, width = fmin(room * 0.84, 72);
    sm_text_print(out, "<g><title>rank %.0f on ", sm_field_number(rank, "rank"));
    sm_html_escape(out, sm_field_text(rank, "host"));
    sm_text_print(out, ": %.4g %s</title>", height_of(b, rank) / in.size, in.name);
    double below = 0;
    for (int p = 0; p < b->parts; p++) {
        const double bottom = sm_scale_place(&chart->y, below);
        below += part_of(b, rank, p) / in.size;
        const double top = sm_scale_place(&chart->y, below);
        sm_text_print(out,
                      "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>",
                      left + (room - width) / 2, top, width, bottom - top, b->colours[p]);
    }
    sm_text_print(out, "</g>\n");
}

static void add_caption(sm_text *out, const bars *b)
{
    sm_text_print(out, "<figure%s><figcaption><b>%s</b>",
                  b->width == SM_CHART_FULL ? " class=\"wide\"" : "", b->title);
    for (int p = 0; p < b->parts && b->parts > 1; p++)
        sm_text_print(out, " <span><i style=\"background:%s\"></i>%s</span>", b->colours[p],
                      b->keys[p]);
    if (b->budget_bytes > 0)
        sm_text_print(out,
                      " <span><i class=\"limit\"></i>the budget of %s; MPI and the libraries may "
                      "take 64 MiB more</span>",
                      sm_show_bytes((uint64_t)b->budget_bytes).text);
    sm_text_print(out, "</figcaption>\n");
}

static void add_chart(sm_text *out, const bars *b, const json_t *ranks)
{
    const size_t count = json_array_size(ranks), group = sm_ceil_div(count, MAX_BARS);
    double most = b->budget_bytes;
    for (size_t r = 0; r < count; r++) most = fmax(most, height_of(b, json_array_get(ranks, r)));
    const unit in = unit_for(b, most);
    sm_chart chart = sm_chart_make(b->width, 220);
    sm_scale_count(&chart.x, (double)count, "rank");
    sm_scale_span(&chart.y, 0, most > 0 ? 1.06 * most / in.size : 1, in.name);

    add_caption(out, b);
    sm_chart_open(out, &chart, b->title);
    for (size_t first = 0; first < count; first += group) {
        const size_t end = sm_min(first + group, count);
        add_bar(out, b, &chart, heaviest(b, ranks, first, end),
                sm_scale_place(&chart.x, (double)first - 0.5),
                sm_scale_place(&chart.x, (double)end - 0.5), in);
    }
    if (b->budget_bytes > 0)
        sm_text_print(out, "<path class=\"limit\" d=\"M%.1f %.1fH%.1f\"/>\n", chart.x.from,
                      sm_scale_place(&chart.y, b->budget_bytes / in.size), chart.x.to);
    sm_chart_close(out);
    sm_text_print(out, "</figure>\n");
}

static void add_row(sm_text *out, const json_t *rank)
{
    sm_text_print(out, "<tr><td>%.0f</td>", sm_field_number(rank, "rank"));
    sm_html_element(out, "td", sm_field_text(rank, "host"));
    for (int p = 0; p < SM_PHASE_COUNT; p++) {
        const double seconds = sm_field_number(json_object_get(rank, "seconds"), sm_phases[p]);
        sm_html_element(out, "td", sm_show_seconds(seconds).text);
    }
    sm_html_element(out, "td", sm_field_bytes(rank, "read_bytes").text);
    sm_html_element(out, "td", sm_field_bytes(rank, "written_bytes").text);
    sm_html_element(out, "td", sm_field_bytes(rank, "peak_memory_bytes").text);
    sm_text_print(out, "</tr>\n");
}

static void add_table(sm_text *out, const json_t *ranks)
{
    static const char *const headings[] = {"Rank",       "Host",          "Scan",        "Read",
                                           "Compute",    "Write",         "Wait",        "Publish",
                                           "Bytes read", "Bytes written", "Peak memory", NULL};
    const size_t shown = sm_min(json_array_size(ranks), ROWS_SHOWN);
    sm_text_print(out, "<details><summary>The figures of %s%s</summary>\n",
                  shown < json_array_size(ranks) ? "the first " : "",
                  sm_show_count(shown, "rank").text);
    sm_html_open_table(out, headings);
    for (size_t r = 0; r < shown; r++) add_row(out, json_array_get(ranks, r));
    sm_html_close_table(out);
    sm_text_print(out, "</details>\n");
}

void sm_page_add_ranks(sm_text *out, const json_t *report)
{
    static const char *const colours[SM_PHASE_COUNT] = {"#8d6cb8", "#3b7dbf", "#3a9f7c",
                                                        "#e69a36", "#c9ced6", "#c8553d"};
    static const char *const keys[] = {"read_bytes", "written_bytes", "peak_memory_bytes"};
    const double budget = sm_field_number(json_object_get(report, "plan"), "budget_bytes");
    const bars charts[] = {
        {"Time", "seconds", sm_phases, colours, SM_PHASE_COUNT, SM_CHART_FULL, 0},
        {"Read", NULL, &keys[0], &colours[1], 1, SM_CHART_HALF, 0},
        {"Written", NULL, &keys[1], &colours[3], 1, SM_CHART_HALF, 0},
        {"Peak memory", NULL, &keys[2], &colours[0], 1, SM_CHART_FULL, budget}};
    const json_t *ranks = json_object_get(report, "ranks");
    sm_text_print(out, "<h2>Ranks</h2>\n");
    if (json_array_size(ranks) > MAX_BARS)
        sm_text_print(out, "<p class=\"note\">Each bar shows the busiest or largest of %s.</p>\n",
                      sm_show_count(sm_ceil_div(json_array_size(ranks), MAX_BARS), "rank").text);
    sm_text_print(out, "<div class=\"figures\">\n");
    for (size_t i = 0; i < SM_COUNT(charts); i++) add_chart(out, &charts[i], ranks);
    sm_text_print(out, "</div>\n");
    add_table(out, ranks);
}
