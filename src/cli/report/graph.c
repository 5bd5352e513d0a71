/* The job as a graph: a row for each input and line, in their order. A value runs down a *lane* on
 * the left until its last use, and has the colour of the first pass that computes it. */
#include "base/checked.h"
#include "cli/report/chart.h"
#include "cli/report/markup.h"
#include "cli/report/page.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ROWS = 100, ROW = 30, LANE = 18, LONGEST_NAME = 28, LETTER = 9 };

typedef struct {
    const char *name;
    const json_t *line; /* NULL for an input */
    size_t last_use, lane;
} vertex;

typedef struct {
    vertex rows[MOST_ROWS];
    size_t row_of_line[MOST_ROWS];
    size_t count, lines, lanes;
} graph;

/* The row of an item of a line's `uses`; g->count for an input that has none yet. */
static size_t row_of(const graph *g, const json_t *use)
{
    if (json_is_integer(use)) return g->row_of_line[json_integer_value(use)];
    size_t row = 0;
    while (row < g->count &&
           (g->rows[row].line || !sm_same_text(g->rows[row].name, json_string_value(use))))
        row++;
    return row;
}

/* An input comes just before its first use. */
static void add_rows(graph *g, const json_t *lines)
{
    for (; g->lines < json_array_size(lines); g->lines++) {
        const json_t *line = json_array_get(lines, g->lines), *uses = json_object_get(line, "uses");
        if (g->count + json_array_size(uses) >= MOST_ROWS) return;
        for (size_t u = 0; u < json_array_size(uses); u++)
            if (row_of(g, json_array_get(uses, u)) == g->count)
                g->rows[g->count++] = (vertex){.name = sm_item_text(uses, u)};
        for (size_t u = 0; u < json_array_size(uses); u++)
            g->rows[row_of(g, json_array_get(uses, u))].last_use = g->count;
        g->row_of_line[g->lines] = g->count;
        g->rows[g->count++] = (vertex){sm_field_text(line, "name"), .line = line};
    }
}

static void assign_lanes(graph *g)
{
    size_t busy_until[MOST_ROWS] = {0};
    for (size_t row = 0; row < g->count; row++) {
        vertex *v = &g->rows[row];
        while (busy_until[v->lane] > row) v->lane++;
        busy_until[v->lane] = v->last_use;
        g->lanes = sm_max(g->lanes, v->lane + 1);
    }
}

static int x_of(const vertex *v)
{
    return (int)v->lane * LANE + 12;
}

static int y_of(size_t row)
{
    return (int)row * ROW + ROW / 2;
}

static void add_edges(sm_text *out, const graph *g, size_t row)
{
    const json_t *uses = json_object_get(g->rows[row].line, "uses");
    const int x = x_of(&g->rows[row]), y = y_of(row);
    for (size_t u = 0; u < json_array_size(uses); u++) {
        const size_t from = row_of(g, json_array_get(uses, u));
        const int lane = x_of(&g->rows[from]);
        sm_text_print(out, "<path class=\"edge\" d=\"M%d %dV%dQ%d %d %d %d\"/>\n", lane, y_of(from),
                      y - ROW * 2 / 3, lane, y, x, y);
    }
}

static void add_vertex(sm_text *out, const graph *g, size_t row, int name_width)
{
    const vertex *v = &g->rows[row];
    const uint64_t pass = sm_field_count(v->line, "pass");
    const int y = y_of(row), left = (int)g->lanes * LANE + 16;
    sm_text_print(out, "<circle cx=\"%d\" cy=\"%d\" r=\"5.5\" style=\"fill:%s;stroke:%s\"/>",
                  x_of(v), y, v->line ? sm_page_colour(pass) : "#fff", sm_page_colour(pass));
    sm_phrase name = {""};
    const size_t length = strlen(v->name);
    const char *shown = v->name + sm_less(length, LONGEST_NAME);
    while ((*shown & 0xC0) == 0x80) shown++;
    sm_phrase_append(&name, "%s%s", shown > v->name ? "..." : "", shown);
    sm_text_print(out, "<text class=\"start name\" x=\"%d\" y=\"%d\">", left, y + 4);
    sm_html_escape(out, name.text);
    sm_text_print(out, "</text><text class=\"start\" x=\"%d\" y=\"%d\" style=\"fill:%s\">",
                  left + name_width, y + 4, sm_page_colour(pass));
    if (pass) sm_text_print(out, "pass %" PRIu64, pass);
    sm_text_print(out, "%s</text><text class=\"start\" x=\"%d\" y=\"%d\">", v->line ? "" : "input",
                  left + name_width + 64, y + 4);
    if (json_object_get(v->line, "shape")) {
        sm_text_print(out, "%s ", sm_field_text(v->line, "dtype"));
        sm_describe_axes(out, v->line, sm_html_escape);
    }
    if (sm_field_count(v->line, "line"))
        sm_text_print(out, "%sline %" PRIu64, json_object_get(v->line, "shape") ? ", " : "",
                      sm_field_count(v->line, "line"));
    if (json_is_true(json_object_get(v->line, "stored")))
        sm_text_print(out, ", <tspan class=\"name\">stored</tspan>");
    sm_text_print(out, "</text>\n");
}

static void add_key(sm_text *out, const json_t *passes)
{
    for (size_t i = 0; i < sm_min(json_array_size(passes), MOST_ROWS); i++) {
        sm_text_print(out, "<p class=\"note\"><b style=\"color:%s\">Pass %zu</b> ",
                      sm_page_colour(i + 1), i + 1);
        sm_html_escape(out, sm_field_text(json_array_get(passes, i), "what"));
        sm_text_print(out, "</p>\n");
    }
}

void sm_page_add_graph(sm_text *out, const json_t *plan)
{
    const json_t *lines = json_object_get(plan, "lines");
    if (json_array_size(lines) == 0) lines = json_object_get(plan, "steps");
    graph g = {0};
    add_rows(&g, lines);
    if (g.count == 0) return;
    assign_lanes(&g);
    size_t longest = 0;
    for (size_t row = 0; row < g.count; row++)
        longest = sm_max(longest, sm_min(strlen(g.rows[row].name), LONGEST_NAME + 3));

    sm_text_print(out,
                  "<h2>Graph</h2>\n<figure class=\"graph\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
                  "aria-label=\"the job's graph\">\n",
                  SM_CHART_FULL, (int)g.count * ROW + 6);
    for (size_t row = 0; row < g.count; row++) add_edges(out, &g, row);
    for (size_t row = 0; row < g.count; row++) add_vertex(out, &g, row, (int)longest * LETTER + 16);
    sm_chart_close(out);
    if (g.lines < json_array_size(lines))
        sm_text_print(out, "<p class=\"note\">And %zu more.</p>\n",
                      json_array_size(lines) - g.lines);
    add_key(out, json_object_get(plan, "pass_list"));
    sm_text_print(out, "</figure>\n");
}
