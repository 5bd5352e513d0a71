#include "context/context.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

sm_scan_options sm_context_scan_options(sm_context *context)
{
    return (sm_scan_options){&context->spec, &context->reader, &context->notes,
                             context->purpose != SM_TO_PLAN, context->options.stop};
}

sm_status sm_context_scan(sm_context *context, const sm_comm *comm, sm_files files,
                          sm_catalog *catalog, sm_error *err)
{
    const sm_scan_options options = sm_context_scan_options(context);
    SM_TRY(sm_agree(comm, sm_catalog_add(catalog, &context->spec.input, err), err));
    return sm_catalog_scan(comm, &options, files, catalog, err);
}

sm_status sm_context_place(const sm_context *context, const sm_input *input, uint64_t file,
                           sm_arena *arena, sm_placements *placements, sm_error *err)
{
    return sm_placements_make(&context->spec, input ? input->name : NULL,
                              context->spec.output.per_file ? context->files.paths[file] : NULL,
                              arena, placements, err);
}

void sm_context_enter(sm_context *c, sm_time phase)
{
    const double now = sm_seconds(), waited = c->seconds[SM_TIME_WAIT];
    c->seconds[c->phase] += now - c->phase_began - (waited - c->phase_waited);
    c->phase = phase;
    c->phase_began = now;
    c->phase_waited = waited;
}

sm_status sm_fail_stopped(const sm_context *context, sm_error *err)
{
    if (context->purpose != SM_TO_RUN) return sm_fail(err, SM_STOPPED, "stopped before the end");
    return sm_fail(err, SM_STOPPED, "stopped %s; run the same job again to continue",
                   context->progress_lost ? "in a pass that could not be saved, and may start over"
                                          : "with the progress saved");
}

sm_status sm_context_check_stop(sm_context *context, sm_error *err)
{
    const bool asked = context->options.stop && *context->options.stop;
    return asked || (context->farm && context->farm->pulse.halted) ? sm_fail_stopped(context, err)
                                                                   : SM_OK;
}

static void say(const sm_context *context, sm_message_kind kind, const char *text)
{
    if (context->world.rank == 0 && context->options.message)
        context->options.message(context->options.user, kind, text);
}

void sm_context_note(const sm_context *context, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say(context, SM_MESSAGE_NOTE, text);
}

static void show(sm_context *context, sm_portion portion, sm_progress progress)
{
    if (context->world.rank != 0 || !context->options.progress) return;
    sm_pace_update(&context->pace, portion, &progress);
    context->options.progress(context->options.user, &progress);
}

void sm_context_farm_progress(sm_context *context)
{
    const sm_farm *farm = context->farm;
    const double bytes = (double)farm->pulse.progress;
    show(context, farm->portion,
         (sm_progress){farm->what, 1, 1, farm->total ? bytes / (double)farm->total : 1, bytes,
                       .seconds = sm_seconds() - farm->began});
}

void sm_context_progress(sm_context *context, const sm_progress *progress)
{
    sm_farm *farm = context->farm;
    if (!farm) {
        show(context, context->portion, *progress);
        return;
    }
    const double fraction = context->portion.start + context->portion.size * progress->fraction;
    if (sm_pulse_poll(&farm->pulse, farm->done + (uint64_t)(fraction * (double)farm->current)))
        sm_context_farm_progress(context);
}

void sm_context_tell_warnings(sm_context *context)
{
    sm_text all = {0};
    sm_error ignored; /* warnings that cannot be collected are no reason to fail */
    const bool collected =
        sm_collect(&context->world, &context->notes.texts, &all, &ignored) == SM_OK;
    for (size_t at = 0; collected && at < all.size; at += strlen(all.data + at) + 1) {
        const size_t before = context->told.texts.size;
        sm_warn(&context->told, "%s", all.data + at);
        if (context->told.texts.size > before)
            say(context, SM_MESSAGE_WARNING, context->told.texts.data + before);
    }
    sm_text_free(&all);
    sm_notes_free(&context->notes);
}
