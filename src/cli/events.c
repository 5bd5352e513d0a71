#include "cli/events.h"

#include "plan/overview.h"

#include <stdio.h>

bool sm_event_print(json_t *json)
{
    const bool printed =
        json_dumpf(json, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF && fflush(stdout) == 0;
    json_decref(json);
    return printed;
}

void sm_event_progress(const sm_progress *progress)
{
    sm_event_print(json_pack("{s{so si si sf sf sf sf sf}}", "progress", "what",
                             sm_json_string(progress->what), "pass", progress->pass, "passes",
                             progress->passes, "fraction", progress->fraction, "bytes",
                             progress->bytes, "seconds", progress->seconds, "job_fraction",
                             progress->job_fraction, "seconds_left", progress->seconds_left));
}

void sm_event_message(sm_message_kind kind, const char *text)
{
    sm_event_print(
        json_pack("{so}", kind == SM_MESSAGE_NOTE ? "note" : "warning", sm_json_string(text)));
}

void sm_event_report(json_t *report)
{
    sm_event_print(json_pack("{sO}", "report", report));
}
