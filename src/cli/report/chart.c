#include "cli/report/chart.h"

#include "cli/report/markup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TICKS = 16, LEFT = 92, RIGHT = 24, TOP = 10, BOTTOM = 42 };

typedef struct {
    int count;
    double base; /* taken from each label, where the values differ only in late digits */
    double values[MAX_TICKS];
    sm_phrase dates[MAX_TICKS];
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

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    const double power = pow(10, floor(log10(least))), ratio = least / power;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

/* The starts of years or months, or multiples of a part of a month, at least `least` apart. Gives
 * false if the scale does not lie within the calendar. */
static bool find_dates(const sm_scale *scale, double least, ticks *found)
{
    static const double seconds[] = {1,     2,     5,     15,     30,     60,
                                     120,   300,   900,   1800,   3600,   10800,
                                     21600, 43200, 86400, 172800, 432000, 1209600};
    const sm_calendar calendar = scale->time->calendar;
    const double apart = least * (double)scale->time->unit / SM_SECOND, in_months = apart / 2629800;
    sm_instant low, high;
    if (!sm_time_decode(scale->time, scale->low, &low) ||
        !sm_time_decode(scale->time, scale->high, &high))
        return false;
    size_t i = 0;
    while (i < SM_COUNT(seconds) && seconds[i] < apart) i++;
    const int months = i < SM_COUNT(seconds) ? 0
                       : in_months <= 3      ? (int)fmax(1, ceil(in_months))
                       : in_months <= 6      ? 6
                                             : 12 * (int)fmax(1, round_step(in_months / 12));
    const sm_instant step =
        months ? 0
               : (sm_instant)((apart < 1 ? fmax(round_step(apart), 1e-9) : seconds[i]) * SM_SECOND +
                              0.5);
    sm_date date = sm_date_at(calendar, low);
    if (months)
        date = sm_month_start(calendar, date, -((date.year * 12 + date.month - 1) % months));
    for (sm_instant at = months ? sm_date_instant(calendar, date) : low - low % step;
         at <= high && found->count < MAX_TICKS;) {
        if (at >= low) {
            sm_phrase *label = &found->dates[found->count];
            *label = sm_show_instant(calendar, at);
            char *end = label->text + strlen(label->text);
            if (months) end[months < 12 ? -3 : -6] = '\0'; /* the day, and the month too */
            if (strchr(label->text, ' ') && found->count > 0 && step < SM_DAY)
                memmove(label->text, strchr(label->text, ' ') + 1,
                        (size_t)(end - strchr(label->text, ' ')));
            found->values[found->count++] = (double)sm_time_encode(scale->time, at);
        }
        if (months) date = sm_month_start(calendar, date, months);
        at = months ? sm_date_instant(calendar, date) : at + step;
    }
    return true;
}

/* Round values or dates, at least `gap` apart in the picture. */
static ticks ticks_of(const sm_scale *scale, double gap)
{
    const double least = (scale->high - scale->low) * (gap / fabs(scale->to - scale->from));
    ticks found = {0};
    if (scale->time && find_dates(scale, least, &found)) return found;
    double step = round_step(least);
    if (scale->whole) step = fmax(step, 1);
    const double size = fmax(fabs(scale->low), fabs(scale->high)), first = ceil(scale->low / step);
    found.base = size / step > 1e5 ? first * step : 0;
    for (; found.count < MAX_TICKS && (first + found.count) * step <= scale->high; found.count++)
        found.values[found.count] = (first + found.count) * step;
    return found;
}

static sm_phrase tick_label(const sm_scale *scale, const ticks *all, int index)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    if (*all->dates[index].text) return all->dates[index];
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
    const ticks all = ticks_of(&chart->x, chart->x.time ? 100 : 60);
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
    if (all.base != 0) sm_text_print(out, " offset from %.15g", all.base);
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
    if (all.base != 0) sm_text_print(out, " offset from %.15g", all.base);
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
