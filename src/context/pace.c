#include "context/pace.h"

#include <math.h>

/* The rest of the pass is taken to go at its own pace, and later passes at that of all so far. */
void sm_pace_update(sm_pace *pace, sm_portion portion, sm_progress *progress)
{
    if (portion.start != pace->portion.start || portion.size != pace->portion.size ||
        progress->seconds < pace->last.seconds) {
        pace->gained += (pace->last.fraction - pace->first.fraction) * pace->portion.size;
        pace->seconds += pace->last.seconds - pace->first.seconds;
        pace->portion = portion;
        pace->first = *progress;
    }
    pace->last = *progress;
    const double gained = progress->fraction - pace->first.fraction,
                 spent = progress->seconds - pace->first.seconds,
                 all_gained = pace->gained + gained * portion.size;
    progress->job_fraction = fmin(1, portion.start + portion.size * progress->fraction);
    progress->seconds_left = -1;
    if (all_gained <= 0) return;
    const double whole = (pace->seconds + spent) / all_gained,
                 own = gained > 0 ? spent / gained : whole * portion.size;
    progress->seconds_left =
        own * (1 - progress->fraction) + whole * fmax(0, 1 - portion.start - portion.size);
}
