/* The frame of an SVG chart: its scales, ticks and labels. All local. */
#pragma once

#include "labels/calendar.h"

typedef struct {
    double low, high; /* values, with low < high */
    double from, to;  /* where they lie in the picture */
    bool whole;       /* counts things, so ticks are whole numbers */
    const char *label;
    const sm_time_units *time; /* if its values are times, whose ticks are dates */
} sm_scale;

typedef struct {
    int width, height;
    sm_scale x, y;
} sm_chart;

/* The widths of charts that share a row of the page, and of one that fills it. */
enum { SM_CHART_HALF = 500, SM_CHART_FULL = 1040 };

/* A chart whose scales fill it but for the margins. Their values are the caller's to set. */
sm_chart sm_chart_make(int width, int height);

/* Sets a scale's values, moving them apart if they are too close to be drawn. */
void sm_scale_span(sm_scale *scale, double low, double high, const char *label);

/* Sets a scale to `count` things, numbered from 0, each with the same room. */
void sm_scale_count(sm_scale *scale, double count, const char *label);

double sm_scale_place(const sm_scale *scale, double value);

/* Opens the SVG element and draws the axes. Whatever follows is drawn over their grid. */
void sm_chart_open(sm_text *out, const sm_chart *chart, const char *title);
void sm_chart_close(sm_text *out);

/* Labels a vertical scale's ticks to the right of `x`. */
void sm_chart_add_key_ticks(sm_text *out, const sm_scale *scale, double x);
