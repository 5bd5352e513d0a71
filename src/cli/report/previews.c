/* Pictures of the results: a number, a curve or a heat map for each preview. */
#include "base/checked.h"
#include "cli/report/chart.h"
#include "cli/report/markup.h"
#include "cli/report/page.h"
#include "cli/report/png.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PREVIEWS_SHOWN = 24, DOTS_UP_TO = 80, SHADES = 255, NO_VALUE = 255, KEY_ROOM = 66 };
enum { NAME_BYTES = 80 }; /* a longer name would not fit along an axis */

typedef struct {
    const json_t *json, *values;
    const char *name, *op;
    sm_phrase axis_labels[2]; /* of the columns and of the rows */
    size_t rows, columns, count;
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

/* The array's axis that the picture's columns (0) or rows (1) run along, or SIZE_MAX. */
static size_t axis_shown(const preview *p, size_t back)
{
    const json_t *axes = json_object_get(p->json, "axes");
    const json_t *axis = json_array_get(axes, json_array_size(axes) - 1 - back);
    return axis ? (size_t)json_integer_value(axis) : SIZE_MAX;
}

static double axis_length(const preview *p, size_t axis)
{
    return fmax(json_number_value(json_array_get(json_object_get(p->json, "shape"), axis)), 1);
}

static sm_phrase axis_name(const preview *p, size_t axis)
{
    const char *name = sm_item_text(json_object_get(p->json, "dims"), axis);
    sm_phrase phrase;
    if (*name && strlen(name) <= NAME_BYTES)
        snprintf(phrase.text, sizeof phrase.text, "%s", name);
    else
        snprintf(phrase.text, sizeof phrase.text, "axis %zu", axis);
    return phrase;
}

static void set_axis(sm_scale *scale, const preview *p, size_t back)
{
    sm_scale_count(scale, axis_length(p, axis_shown(p, back)), p->axis_labels[back].text);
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

static void add_curve(sm_text *out, const preview *p, int width)
{
    sm_chart chart = chart_of_width(width);
    set_axis(&chart.x, p, p->columns == 1);
    const double margin = p->most / 20 - p->least / 20;
    sm_scale_span(&chart.y, p->least - margin, p->most + margin, "");
    sm_chart_open(out, &chart, p->name);
    const double spacing = (chart.x.high - 0.5) / (double)(p->count - 1);
    sm_text_print(out, "<path class=\"curve\" d=\"");
    for (size_t i = 0; i < p->count; i++) {
        if (isnan(value_at(p, i))) continue;
        /* A stroke of no length keeps a value between two gaps visible. */
        const bool joined = i > 0 && !isnan(value_at(p, i - 1));
        sm_text_print(out, "%c%.1f %.1f%s", joined ? 'L' : 'M',
                      sm_scale_place(&chart.x, (double)i * spacing),
                      sm_scale_place(&chart.y, value_at(p, i)), joined ? "" : "h0");
    }
    sm_text_print(out, "\"/>\n");
    for (size_t i = 0; i < p->count && p->count <= DOTS_UP_TO; i++)
        if (!isnan(value_at(p, i)))
            sm_text_print(out,
                          "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"><title>%g</title></circle>\n",
                          sm_scale_place(&chart.x, (double)i * spacing),
                          sm_scale_place(&chart.y, value_at(p, i)), value_at(p, i));
    sm_chart_close(out);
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
                  x, chart->y.from, width, chart->y.to - chart->y.from);
}

static void add_colour_key(sm_text *out, const sm_chart *chart, sm_scale colours,
                           const sm_palette *palette)
{
    uint8_t pixels[SHADES];
    for (int i = 0; i < SHADES; i++) pixels[i] = (uint8_t)(SHADES - 1 - i);
    open_image(out, chart, chart->x.to + 14, 12);
    sm_png_append_uri(out, pixels, SHADES, 1, palette);
    sm_text_print(out, "\"/>\n");
    colours.from = chart->y.to;
    colours.to = chart->y.from;
    sm_chart_add_key_ticks(out, &colours, chart->x.to + 26);
}

static sm_chart heat_map_frame(const preview *p, int width)
{
    sm_chart chart = chart_of_width(width);
    chart.x.to -= KEY_ROOM;
    chart.y = (sm_scale){.from = chart.y.to, .to = chart.y.from}; /* the first row is on top */
    set_axis(&chart.x, p, 0);
    set_axis(&chart.y, p, 1);
    return chart;
}

static void add_heat_map(sm_text *out, const preview *p, int width)
{
    uint8_t *pixels = malloc(p->count);
    out->failed |= !pixels;
    if (!pixels) return;
    const sm_scale colours = colour_scale(p);
    const sm_palette palette = make_palette(colours.low == -colours.high);
    for (size_t i = 0; i < p->count; i++) {
        const double value = value_at(p, i);
        pixels[i] = isnan(value) ? NO_VALUE : (uint8_t)lround(sm_scale_place(&colours, value));
    }
    const sm_chart chart = heat_map_frame(p, width);
    sm_chart_open(out, &chart, p->name);
    open_image(out, &chart, chart.x.from, chart.x.to - chart.x.from);
    sm_png_append_uri(out, pixels, (uint32_t)p->rows, (uint32_t)p->columns, &palette);
    sm_text_print(out, "\"/>\n");
    add_colour_key(out, &chart, colours, &palette);
    sm_chart_close(out);
    free(pixels);
}

static void add_fixed_axes(sm_text *out, const preview *p)
{
    bool any = false;
    for (size_t a = 0; a < json_array_size(json_object_get(p->json, "shape")); a++) {
        if (a == axis_shown(p, 0) || a == axis_shown(p, 1) || axis_length(p, a) == 1) continue;
        sm_text_print(out, "%s", any ? ", " : "At position 0 of ");
        sm_html_escape(out, axis_name(p, a).text);
        any = true;
    }
    if (any) sm_text_print(out, ". ");
}

static void add_remarks(sm_text *out, const preview *p)
{
    sm_text_print(out, "<p class=\"note\">");
    add_fixed_axes(out, p);
    if ((double)p->count < axis_length(p, axis_shown(p, 0)) * axis_length(p, axis_shown(p, 1))) {
        if (p->rows > 1) sm_text_print(out, "%zu &times; ", p->rows);
        sm_text_print(out, "%zu evenly spaced samples. ", p->columns);
    }
    if (p->least < p->most)
        sm_text_print(out, "Values shown run from %.7g to %.7g. ", p->least, p->most);
    if (p->finite && p->finite < p->count)
        sm_text_print(out, "Not finite: %zu, %s.", p->count - p->finite,
                      p->rows > 1 && p->columns > 1 ? "in grey" : "left out");
    sm_text_print(out, "</p>");
}

static void add_figure(sm_text *out, const preview *p)
{
    const bool wide = sm_same_text(p->op, "array");
    sm_text_print(out, "<figure%s><figcaption>", wide ? " class=\"wide\"" : "");
    sm_html_element(out, "b", *p->name ? p->name : "/");
    sm_text_print(out, " <span>");
    sm_html_escape(out, p->op);
    sm_text_print(out, " %s in ", sm_field_shape(p->json, "shape", "").text);
    sm_html_escape(out, sm_field_text(p->json, "path"));
    sm_text_print(out, "</span></figcaption>\n");
    if (p->finite == 0)
        sm_text_print(out, "<p class=\"value\">no finite value</p>");
    else if (p->rows == 1 || p->columns == 1)
        add_curve(out, p, wide ? SM_CHART_FULL : SM_CHART_HALF);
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
                 .rows = sm_field_count(json, "rows"),
                 .columns = sm_field_count(json, "columns")};
    p.count = json_array_size(p.values);
    if (p.count < 2 || p.count != p.rows * p.columns) return;
    for (size_t back = 0; back < 2; back++)
        snprintf(p.axis_labels[back].text, sizeof p.axis_labels[back].text, "position along %.*s",
                 NAME_BYTES, axis_name(&p, axis_shown(&p, back)).text);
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
