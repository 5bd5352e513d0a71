/* Progress on standard error: a bar at a terminal, and a plain line now and then in a log.
 * All local. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    int columns;    /* of the terminal; 0 for a log */
    bool bar_drawn; /* the line above the cursor is the bar */
    double began;   /* the clock when the display was made */
    double shown;   /* the clock at the last line */
} sm_display;

sm_display sm_display_make(int columns);
void sm_display_update(sm_display *display, const sm_progress *progress);

/* Takes the bar away, so that other text can follow. */
void sm_display_clear(sm_display *display);
