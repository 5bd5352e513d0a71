/* Pictures of the results: a number, some lines or a heat map for each preview. */
#include "base/checked.h"
#include "cli/report/axis.h"
#include "cli/report/markup.h"
#include "cli/report/page.h"
#include "cli/report/png.h"

#include <math.h>
#include <stdlib.h>

enum { PREVIEWS_SHOWN = 24, DOTS_UP_TO = 80, SHADES = 255, NO_VALUE = 255, KEY_ROOM = 66 };
enum { MOST_LINES = 7, LEAST_LINE = 30 }; /* so few rows, of so many values, are drawn as lines */

typedef struct {
    const json_t *json, *values;
    const char *name, *op;
    sm_preview_axis columns, rows;
    size_t count;
    size_t finite; /* how many values are numbers; the rest describes those */
    double least, most;
    double low, high; /* without the outermost hundredth on each side */
} preview;

static double value_at(const preview *p, size_t index)
{
    const json_t *value = json_array_get(p->values, index);
    return json_is_number(value) ? json_number_value(value) : (double)NAN;
}

static int compare_values(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static bool find_range(preview *p)
{
    double *sorted = malloc(p->count * sizeof *sorted);
    if (!sorted) return false;
    for (size_t i = 0; i < p->count; i++)
        if (isfinite(value_at(p, i))) sorted[p->finite++] = value_at(p, i);
    if (p->finite) {
        qsort(sorted, p->finite, sizeof *sorted, compare_values);
        p->least = sorted[0];
        p->most = sorted[p->finite - 1];
        p->low = sorted[p->finite / 100];
        p->high = sorted[p->finite - 1 - p->finite / 100];
    }
    free(sorted);
    return true;
}

static bool is_pairwise(const preview *p)
{
    return sm_same_text(p->op, "corrcoef") || sm_same_text(p->op, "cov");
}

/* The height of a narrow chart makes a heat map square. */
static sm_chart chart_of_width(int width)
{
    return sm_chart_make(width, width == SM_CHART_HALF ? 386 : 320);
}

/* The axis that lines would run along, or NULL for a heat map. */
static const sm_preview_axis *line_axis(const preview *p)
{
    const bool across = p->columns.count >= p->rows.count;
    const sm_preview_axis *along = across ? &p->columns : &p->rows,
                          *other = across ? &p->rows : &p->columns;
    return other->count == 1 || (other->length <= MOST_LINES && along->count >= LEAST_LINE) ? along
                                                                                            : NULL;
}

static void turn_over(sm_scale *scale)
{
    *scale = (sm_scale){scale->low,   scale->high,  scale->to,  scale->from,
                        scale->whole, scale->label, scale->time};
}

/* The profile of a vertical coordinate stands upright. */
static void add_line(sm_text *out, const preview *p, const sm_chart *chart,
                     const sm_preview_axis *along, size_t line)
{
    const bool across = along == &p->columns;
    const size_t first = across ? line * along->count : line,
                 stride = across ? 1 : p->columns.count;
    const char *colour = sm_page_colour(line + 1);
    sm_text dots = {0};
    sm_text_print(out, "<path class=\"curve\" style=\"stroke:%s\" d=\"", colour);
    for (size_t i = 0; i < along->count; i++) {
        const double value = value_at(p, first + i * stride), place = sm_preview_axis_at(along, i);
        if (isnan(value)) continue;
        const double x = sm_scale_place(&chart->x, along->vertical ? value : place),
                     y = sm_scale_place(&chart->y, along->vertical ? place : value);
        /* A stroke of no length keeps a value between two gaps visible. */
        const bool joined = i > 0 && !isnan(value_at(p, first + (i - 1) * stride));
        sm_text_print(out, "%c%.1f %.1f%s", joined ? 'L' : 'M', x, y, joined ? "" : "h0");
        if (p->count <= DOTS_UP_TO)
            sm_text_print(&dots,
                          "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" style=\"fill:%s\"><title>%s: %g"
                          "</title></circle>\n",
                          x, y, colour, sm_preview_axis_show(along, i).text, value);
    }
    sm_text_print(out, "\"/>\n%s", dots.data ? dots.data : "");
    sm_text_free(&dots);
}

static void add_lines(sm_text *out, const preview *p, const sm_preview_axis *along, int width)
{
    const sm_preview_axis *other = along == &p->columns ? &p->rows : &p->columns;
    sm_chart chart = chart_of_width(width);
    const double margin = p->most / 20 - p->least / 20;
    sm_preview_axis_span(along, along->vertical ? &chart.y : &chart.x);
    sm_scale_span(along->vertical ? &chart.x : &chart.y, p->least - margin, p->most + margin,
                  sm_field_text(p->json, "units"));
    if (along->downward) turn_over(&chart.y);
    sm_chart_open(out, &chart, p->name);
    for (size_t line = 0; line < other->count; line++) add_line(out, p, &chart, along, line);
    sm_chart_close(out);
    if (other->count == 1) return;
    sm_text_print(out, "<p class=\"note\">");
    sm_html_escape(out, other->label.text);
    for (size_t line = 0; line < other->count; line++)
        sm_text_print(out, "%s <b style=\"color:%s\">%s</b>", line ? "," : ":",
                      sm_page_colour(line + 1), sm_preview_axis_show(other, line).text);
    sm_text_print(out, "</p>");
}

/* Blue through white to red for values of both signs, else dark to light. */
static sm_palette make_palette(bool signed_values)
{
    static const uint8_t stops[2][5][3] = {
        {{38, 24, 84}, {48, 90, 146}, {36, 148, 140}, {116, 200, 96}, {250, 232, 80}},
        {{24, 68, 140}, {112, 166, 212}, {248, 247, 244}, {232, 138, 104}, {156, 24, 40}}};
    sm_palette palette = {.rgb[NO_VALUE] = {150, 150, 150}};
    for (int shade = 0; shade < SHADES; shade++) {
        const double at = 4.0 * shade / (SHADES - 1);
        const int below = at < 3 ? (int)at : 3;
        const uint8_t *a = stops[signed_values][below], *b = stops[signed_values][below + 1];
        for (int c = 0; c < 3; c++)
            palette.rgb[shade][c] = (uint8_t)lround(a[c] + (b[c] - a[c]) * (at - below));
    }
    return palette;
}

static sm_scale colour_scale(const preview *p)
{
    const bool trimmed = !is_pairwise(p) && p->low < p->high;
    double low = trimmed ? p->low : p->least, high = trimmed ? p->high : p->most;
    if (is_pairwise(p) || (low < 0 && high > 0)) {
        high = sm_same_text(p->op, "corrcoef") ? 1 : fmax(fabs(low), fabs(high));
        low = -high;
    }
    sm_scale scale = {.from = 0, .to = SHADES - 1};
    sm_scale_span(&scale, low, high, "");
    return scale;
}

static void open_image(sm_text *out, const sm_chart *chart, double x, double width)
{
    sm_text_print(out,
                  "<image x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                  "preserveAspectRatio=\"none\" href=\"",
                  x, fmin(chart->y.from, chart->y.to), width, fabs(chart->y.to - chart->y.from));
}

static void add_colour_key(sm_text *out, const sm_chart *chart, sm_scale colours,
                           const sm_palette *palette)
{
    uint8_t pixels[SHADES];
    for (int i = 0; i < SHADES; i++) pixels[i] = (uint8_t)(SHADES - 1 - i);
    open_image(out, chart, chart->x.to + 14, 12);
    sm_png_append_uri(out, pixels, SHADES, 1, palette);
    sm_text_print(out, "\"/>\n");
    colours.from = fmax(chart->y.from, chart->y.to);
    colours.to = fmin(chart->y.from, chart->y.to);
    sm_chart_add_key_ticks(out, &colours, chart->x.to + 26);
}

/* A coordinate rises upwards, so north is up. Without one, and in a matrix of pairs, the first row
 * is on top. A degree is as long on both axes of a map. */
static sm_chart heat_map_frame(const preview *p, int width)
{
    sm_chart chart = chart_of_width(width);
    chart.x.to -= KEY_ROOM;
    sm_preview_axis_span(&p->columns, &chart.x);
    sm_preview_axis_span(&p->rows, &chart.y);
    if (p->columns.in_degrees && p->rows.in_degrees) {
        const double ratio = (chart.y.high - chart.y.low) / (chart.x.high - chart.x.low),
                     height = fmin(fmax((chart.x.to - chart.x.from) * ratio, 120), 440);
        chart.x.to = fmin(chart.x.to, chart.x.from + fmax(height / ratio, 120));
        chart.height += (int)(height - (chart.y.from - chart.y.to));
        chart.y.from = chart.y.to + height;
    }
    const bool pairs = !p->rows.in_degrees && json_equal(p->rows.values, p->columns.values);
    if (!p->rows.values || p->rows.downward || pairs) turn_over(&chart.y);
    return chart;
}

static void add_heat_map(sm_text *out, const preview *p, int width)
{
    const sm_chart chart = heat_map_frame(p, width);
    size_t across[SM_MOST_PIXELS], down[SM_MOST_PIXELS];
    const size_t columns = sm_preview_axis_pixels(&p->columns, &chart.x, across),
                 rows = sm_preview_axis_pixels(&p->rows, &chart.y, down);
    uint8_t *pixels = malloc(rows * columns);
    out->failed |= !pixels;
    if (!pixels) return;
    const sm_scale colours = colour_scale(p);
    const sm_palette palette = make_palette(colours.low == -colours.high);
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t row = chart.y.from < chart.y.to ? i / columns : rows - 1 - i / columns;
        const double value = value_at(p, down[row] * p->columns.count + across[i % columns]);
        pixels[i] = isnan(value) ? NO_VALUE : (uint8_t)lround(sm_scale_place(&colours, value));
    }
    sm_chart_open(out, &chart, p->name);
    open_image(out, &chart, chart.x.from, chart.x.to - chart.x.from);
    sm_png_append_uri(out, pixels, (uint32_t)rows, (uint32_t)columns, &palette);
    sm_text_print(out, "\"/>\n");
    add_colour_key(out, &chart, colours, &palette);
    sm_chart_close(out);
    free(pixels);
}

/* " (2001-01-03)", for the one value of a coordinate. */
static void add_fixed_label(sm_text *out, const json_t *coordinate)
{
    const json_t *value = json_array_get(json_object_get(coordinate, "values"), 0);
    if (!json_is_number(value)) return;
    sm_phrase label = {""};
    if (!sm_show_time(json_number_value(value), sm_field_text(coordinate, "units"),
                      json_string_value(json_object_get(coordinate, "calendar")), &label))
        sm_phrase_append(&label, "%.7g", json_number_value(value));
    sm_text_print(out, " (%s)", label.text);
}

static void add_fixed_axes(sm_text *out, const preview *p)
{
    const json_t *shape = json_object_get(p->json, "shape");
    bool any = false;
    for (size_t a = 0; a < json_array_size(shape); a++) {
        if (a == p->columns.index || a == p->rows.index ||
            json_integer_value(json_array_get(shape, a)) == 1)
            continue;
        sm_text_print(out, "%s", any ? ", " : "At position 0 of ");
        sm_html_escape(out, sm_preview_axis_name(p->json, a).text);
        add_fixed_label(out, json_array_get(json_object_get(p->json, "coordinates"), a));
        any = true;
    }
    if (any) sm_text_print(out, ". ");
}

static void add_remarks(sm_text *out, const preview *p)
{
    sm_text_print(out, "<p class=\"note\">");
    add_fixed_axes(out, p);
    if ((double)p->count < p->columns.length * p->rows.length) {
        if (p->rows.count > 1) sm_text_print(out, "%zu &times; ", p->rows.count);
        sm_text_print(out, "%zu evenly spaced samples. ", p->columns.count);
    }
    if (p->least < p->most)
        sm_text_print(out, "Values shown run from %.7g to %.7g. ", p->least, p->most);
    if (p->finite && p->finite < p->count)
        sm_text_print(out, "Not finite: %zu, %s.", p->count - p->finite,
                      line_axis(p) ? "left out" : "in grey");
    sm_text_print(out, "</p>");
}

static void add_figure(sm_text *out, const preview *p)
{
    const sm_preview_axis *along = line_axis(p);
    const bool narrow =
        along ? along->vertical || along->count <= DOTS_UP_TO : p->rows.length == p->columns.length;
    const bool wide = sm_same_text(p->op, "array") && !narrow;
    sm_text_print(out, "<figure%s><figcaption>", wide ? " class=\"wide\"" : "");
    sm_html_element(out, "b", *p->name ? p->name : "/");
    sm_text_print(out, " <span>");
    sm_html_escape(out, p->op);
    sm_text_print(out, " ");
    sm_describe_axes(out, p->json, sm_html_escape);
    if (*sm_field_text(p->json, "units")) sm_text_print(out, " of ");
    sm_html_escape(out, sm_field_text(p->json, "units"));
    sm_text_print(out, " in ");
    sm_html_escape(out, sm_field_text(p->json, "path"));
    sm_text_print(out, "</span></figcaption>\n");
    if (p->finite == 0)
        sm_text_print(out, "<p class=\"value\">no finite value</p>");
    else if (along)
        add_lines(out, p, along, wide ? SM_CHART_FULL : SM_CHART_HALF);
    else
        add_heat_map(out, p, wide ? SM_CHART_FULL : SM_CHART_HALF);
    add_remarks(out, p);
    sm_text_print(out, "</figure>\n");
}

static void add_preview(sm_text *out, const json_t *json)
{
    preview p = {.json = json,
                 .values = json_object_get(json, "values"),
                 .name = sm_field_text(json, "dataset"),
                 .op = sm_field_text(json, "op"),
                 .columns = sm_preview_axis_of(json, 0),
                 .rows = sm_preview_axis_of(json, 1)};
    p.count = json_array_size(p.values);
    if (p.count < 2 || p.count != p.rows.count * p.columns.count) return;
    if (find_range(&p))
        add_figure(out, &p);
    else
        out->failed = true;
}

static void add_single_values(sm_text *out, const json_t *previews, size_t shown)
{
    bool any = false;
    for (size_t i = 0; i < shown; i++) {
        const json_t *json = json_array_get(previews, i), *values = json_object_get(json, "values");
        if (json_array_size(values) != 1) continue;
        sm_text_print(out, "%s<div>", any ? "" : "<div class=\"tiles\">\n");
        any = true;
        sm_describe_place(out, json, sm_html_escape);
        const json_t *value = json_array_get(values, 0);
        if (json_is_number(value))
            sm_text_print(out, "<b>%.12g</b></div>\n", json_number_value(value));
        else
            sm_text_print(out, "<b>not finite</b></div>\n");
    }
    if (any) sm_text_print(out, "</div>\n");
}

void sm_page_add_previews(sm_text *out, const json_t *report)
{
    const json_t *previews = json_object_get(report, "previews");
    const size_t count = json_array_size(previews), shown = sm_min(count, PREVIEWS_SHOWN);
    if (count == 0) return;
    sm_text_print(out, "<h2>Results</h2>\n");
    add_single_values(out, previews, shown);
    sm_text_print(out, "<div class=\"figures\">\n");
    for (size_t i = 0; i < shown; i++) add_preview(out, json_array_get(previews, i));
    sm_text_print(out, "</div>\n");
    if (count > shown) sm_text_print(out, "<p class=\"note\">And %zu more.</p>\n", count - shown);
}
