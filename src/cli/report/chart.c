#include "cli/report/chart.h"

#include "cli/report/markup.h"

#include <math.h>
#include <stdio.h>

enum { MAX_TICKS = 16, LEFT = 76, RIGHT = 24, TOP = 10, BOTTOM = 42 };

typedef struct {
    int count;
    double base; /* taken from each label, where the values differ only in late digits */
    double values[MAX_TICKS];
} ticks;

sm_chart sm_chart_make(int width, int height)
{
    return (sm_chart){.width = width,
                      .height = height,
                      .x = {.from = LEFT, .to = width - RIGHT},
                      .y = {.from = height - BOTTOM, .to = TOP}};
}

void sm_scale_span(sm_scale *scale, double low, double high, const char *label)
{
    /* Within these bounds, neither the span nor a tick's step leaves the range of a double. */
    low = fmin(fmax(low, -1e307), 1e307);
    high = fmin(fmax(high, -1e307), 1e307);
    const double size = fmax(fabs(low), fabs(high));
    const bool flat = high - low <= fmax(1e-13 * size, 1e-300);
    const double margin = !flat ? 0 : size > 1e-290 ? size / 10 : 1;
    scale->low = low - margin;
    scale->high = high + margin;
    scale->label = label;
}

void sm_scale_count(sm_scale *scale, double count, const char *label)
{
    sm_scale_span(scale, -0.5, count - 0.5, label);
    scale->whole = true;
}

double sm_scale_place(const sm_scale *scale, double value)
{
    const double part = (value - scale->low) / (scale->high - scale->low);
    return scale->from + fmin(fmax(part, 0), 1) * (scale->to - scale->from);
}

/* Multiples of 1, 2 or 5 times a power of ten, at least `gap` apart in the picture. */
static ticks ticks_of(const sm_scale *scale, double gap)
{
    const double least = (scale->high - scale->low) * (gap / fabs(scale->to - scale->from));
    const double power = pow(10, floor(log10(least))), ratio = least / power;
    double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    if (scale->whole) step = fmax(step, 1);
    const double size = fmax(fabs(scale->low), fabs(scale->high)), first = ceil(scale->low / step);
    ticks found = {.base = size / step > 1e5 ? first * step : 0};
    for (; found.count < MAX_TICKS && (first + found.count) * step <= scale->high; found.count++)
        found.values[found.count] = (first + found.count) * step;
    return found;
}

static sm_phrase tick_label(const sm_scale *scale, const ticks *all, int index)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    double value = all->values[index] - all->base;
    size_t unit = 0;
    if (scale->whole && scale->high >= 1e4)
        for (; value >= 1000 && unit + 1 < SM_COUNT(suffixes); unit++) value /= 1000;
    sm_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*g%s", all->base != 0 ? 2 : 6, value,
             suffixes[unit]);
    return phrase;
}

static void add_x_axis(sm_text *out, const sm_chart *chart)
{
    const double bottom = fmax(chart->y.from, chart->y.to);
    const ticks all = ticks_of(&chart->x, 60);
    for (int i = 0; i < all.count; i++) {
        const double x = sm_scale_place(&chart->x, all.values[i]);
        sm_text_print(out, "<path class=\"axis\" d=\"M%.1f %.1fv4\"/>", x, bottom);
        sm_text_print(out, "<text x=\"%.1f\" y=\"%.1f\">%s</text>\n", x, bottom + 17,
                      tick_label(&chart->x, &all, i).text);
    }
    sm_text_print(out, "<path class=\"axis\" d=\"M%.1f %.1fH%.1f\"/>", chart->x.from, bottom,
                  chart->x.to);
    sm_text_print(out, "<text x=\"%.1f\" y=\"%.1f\">", (chart->x.from + chart->x.to) / 2,
                  bottom + 36);
    sm_html_escape(out, chart->x.label);
    sm_text_print(out, "</text>\n");
}

static void add_y_axis(sm_text *out, const sm_chart *chart)
{
    const ticks all = ticks_of(&chart->y, 28);
    for (int i = 0; i < all.count; i++) {
        const double y = sm_scale_place(&chart->y, all.values[i]);
        sm_text_print(out, "<path class=\"grid\" d=\"M%.1f %.1fH%.1f\"/>", chart->x.from - 4, y,
                      chart->x.to);
        sm_text_print(out, "<text class=\"end\" x=\"%.1f\" y=\"%.1f\">%s</text>\n",
                      chart->x.from - 8, y + 4, tick_label(&chart->y, &all, i).text);
    }
    sm_text_print(out, "<text transform=\"translate(14 %.1f) rotate(-90)\">",
                  (chart->y.from + chart->y.to) / 2);
    sm_html_escape(out, chart->y.label);
    if (all.base != 0) sm_text_print(out, "offset from %.15g", all.base);
    sm_text_print(out, "</text>\n");
}

void sm_chart_open(sm_text *out, const sm_chart *chart, const char *title)
{
    sm_text_print(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", chart->width,
                  chart->height);
    sm_html_escape(out, title);
    sm_text_print(out, "\">\n");
    add_y_axis(out, chart);
    add_x_axis(out, chart);
}

void sm_chart_close(sm_text *out)
{
    sm_text_print(out, "</svg>\n");
}

void sm_chart_add_key_ticks(sm_text *out, const sm_scale *scale, double x)
{
    const ticks all = ticks_of(scale, 36);
    if (all.base != 0)
        sm_text_print(out, "<text class=\"end\" x=\"%.1f\" y=\"%.1f\">offset from %.15g</text>\n",
                      x + 56, scale->from + 36, all.base);
    for (int i = 0; i < all.count; i++) {
        const double y = sm_scale_place(scale, all.values[i]);
        sm_text_print(out, "<path class=\"axis\" d=\"M%.1f %.1fh4\"/>", x, y);
        sm_text_print(out, "<text class=\"start\" x=\"%.1f\" y=\"%.1f\">%s</text>\n", x + 7, y + 4,
                      tick_label(scale, &all, i).text);
    }
}
