#include "cli/progress.h"

#include "base/clock.h"
#include "cli/console.h"
#include "cli/fields.h"

#include <math.h>
#include <stdio.h>

enum { BAR_CELLS = 20 };

/* The bar ends its line and is redrawn from below, as some launchers pass on only whole lines. */
static const char erase_line_above[] = "\033[A\r\033[K";

sm_display sm_display_make(int columns)
{
    const double now = sm_seconds();
    return (sm_display){.columns = columns, .began = now, .shown = now};
}

static void add_figures(sm_text *line, const sm_progress *progress)
{
    sm_text_print(line, "%.0f%%", floor(100 * progress->fraction));
    if (progress->bytes > 0 && progress->seconds > 1e-3)
        sm_text_print(line, ", %s/s",
                      sm_show_bytes((uint64_t)(progress->bytes / progress->seconds)).text);
    if (progress->seconds_left > 0)
        sm_text_print(line, "; %s left in all", sm_show_seconds(progress->seconds_left).text);
}

/* How many bytes of `text` are sure to fit. A wrapped line could not be erased. */
static int bytes_within(const char *text, int columns)
{
    int bytes = 0;
    while (text[bytes]) {
        const int length = sm_utf8_length(text + bytes);
        columns -= length < 3 ? 1 : 2;
        if (columns < 0 || length == 0) break;
        bytes += length;
    }
    return bytes;
}

static void draw_bar(sm_display *display, const sm_progress *progress)
{
    sm_text line = {0};
    sm_text_print(&line, "pass %d/%d [", progress->pass, progress->passes);
    for (int cell = 0; cell < BAR_CELLS; cell++)
        sm_text_append(&line, cell + 1 <= progress->fraction * BAR_CELLS ? "#" : ".", 1);
    sm_text_print(&line, "] ");
    add_figures(&line, progress);
    sm_text_print(&line, "  ");
    sm_console_append(&line, progress->what);
    if (!line.failed) {
        fprintf(stderr, "%s%.*s\n", display->bar_drawn ? erase_line_above : "",
                bytes_within(line.data, display->columns - 1), line.data);
        display->bar_drawn = true;
    }
    sm_text_free(&line);
}

static void print_line(const sm_progress *progress)
{
    sm_text line = {0};
    sm_text_print(&line, "pass %d/%d, ", progress->pass, progress->passes);
    sm_console_append(&line, progress->what);
    sm_text_print(&line, ": ");
    add_figures(&line, progress);
    if (!line.failed) sm_console_say("", line.data);
    sm_text_free(&line);
}

/* Lines grow rarer as a run goes on, which keeps the log of a day's work short. */
static bool line_is_due(const sm_display *display, double now)
{
    return now - display->shown >= fmin(fmax((now - display->began) / 5, 2), 300);
}

void sm_display_update(sm_display *display, const sm_progress *progress)
{
    const double now = sm_seconds();
    if (display->columns) {
        draw_bar(display, progress);
    } else if (line_is_due(display, now)) {
        print_line(progress);
        display->shown = now;
    }
}

void sm_display_clear(sm_display *display)
{
    if (display->bar_drawn) fputs(erase_line_above, stderr);
    display->bar_drawn = false;
}
