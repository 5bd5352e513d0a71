#include "run/passes.h"

#include "base/clock.h"
#include "exec/scratch.h"
#include "journal/checkpoint.h"
#include "plan/overview.h"
#include "run/units.h"

/* Making a copy again that took less than this is cheaper than syncing it. */
#define BRIEF_SECONDS 5.0

/* Collective. Replaces the checkpoints of a finished pass by one. */
static sm_status save_whole(const sm_unit_loop *loop, sm_error *err)
{
    const sm_comm *comm = loop->run->comm;
    const char *folder = loop->backlog->folder;
    if (sm_pass_is_copy(loop->pass) &&
        !sm_reduce_one(comm, sm_seconds() - loop->began > BRIEF_SECONDS, sm_merge_or))
        return SM_OK;
    SM_TRY(sm_agree(comm,
                    sm_pass_writes_scratch(loop->pass) && loop->worked ? sm_tree_sync(folder, err)
                                                                       : SM_OK,
                    err));
    sm_range all = {0, loop->pass->unit_count};
    const sm_ranges units = {{.data = (char *)&all, .size = sizeof all}};
    return sm_agree(comm,
                    comm->rank == 0
                        ? sm_checkpoint_save(folder, SM_WHOLE_PASS, &units, loop->worker->parts,
                                             loop->worker->part_count, err)
                        : SM_OK,
                    err);
}

static void note_time(const sm_unit_loop *loop)
{
    const sm_context *context = loop->run->context;
    if (loop->pass->minor || context->farm || json_array_size(context->pass_times) >= 100) return;
    json_array_append_new(context->pass_times,
                          json_pack("{so sf ss*}", "what", sm_json_string(loop->pass->what),
                                    "seconds", sm_seconds() - loop->began, "writes", loop->writes));
}

/* Collective. */
static sm_status run_pass(sm_unit_loop *loop, sm_error *err)
{
    const sm_comm *comm = loop->run->comm;
    const sm_backlog *backlog = loop->backlog;
    sm_worker *worker = loop->worker;
    SM_TRY(sm_agree(comm, sm_worker_begin(worker, err), err));
    if (backlog->left) SM_TRY(sm_units_run(loop, err));

    sm_context_enter(loop->run->context, SM_TIME_COMPUTE);
    if (loop->run->journal->resumed)
        SM_TRY(sm_agree(comm,
                        sm_checkpoints_merge(backlog->folder, &backlog->checkpoints, worker->parts,
                                             worker->part_count, err),
                        err));
    for (const sm_accumulator_part *part = worker->parts; part < worker->parts + worker->part_count;
         part++)
        sm_reduce(comm, part->items, part->count, part->item_bytes, part->merge);
    if (backlog->checkpointed && backlog->left) SM_TRY(save_whole(loop, err));
    SM_TRY(sm_agree(comm, sm_worker_finish(worker, err), err));
    if (backlog->left) note_time(loop);
    return SM_OK;
}

/* Collective. Freeing large files takes a while, so the ranks share that. The checkpoints go first,
 * with the folder's name. */
static sm_status discard_copy(const sm_execution *run, const sm_pass *pass, sm_error *err)
{
    const sm_comm *comm = run->comm;
    sm_path folder, aside;
    sm_context_enter(run->context, SM_TIME_WRITE);
    SM_TRY(
        sm_journal_pass_folder(run->journal, run->key, true, false, pass->signature, &folder, err));
    SM_TRY(sm_path_print(&aside, err, "%s~", folder.text));
    SM_TRY(sm_agree(comm, comm->rank == 0 ? sm_folder_set_aside(folder.text, &aside, err) : SM_OK,
                    err));
    sm_status rc = SM_OK;
    for (size_t i = 0; rc == SM_OK && i < pass->program.output_count; i++)
        rc = sm_scratch_remove(aside.text, pass->program.outputs[i].goal.temporary, comm->rank,
                               comm->size, err);
    return sm_agree(comm, rc, err);
}

/* Collective. Frees the temporaries that no pass after `now` reads. */
static sm_status release(const sm_execution *run, const sm_schedule *schedule, size_t now,
                         sm_error *err)
{
    const sm_program *program = &schedule->passes[now].program;
    for (size_t n = 0; n < program->need_count; n++) {
        sm_temporary *temporary = program->needs[n];
        if (temporary->last_reader != now) continue;
        sm_bytes_free(&temporary->values);
        const sm_pass *writer = &schedule->passes[temporary->writer];
        bool last = sm_pass_is_copy(writer);
        for (size_t i = 0; last && i < writer->program.output_count; i++)
            last = writer->program.outputs[i].goal.temporary->last_reader <= now;
        if (last) SM_TRY(discard_copy(run, writer, err));
    }
    return SM_OK;
}

/* Collective. Going back from the last pass: one that has work left needs those that it reads. A
 * pass that is not needed gets no backlog. */
static sm_status find_backlogs(const sm_execution *run, const sm_result *result,
                               const sm_schedule *schedule, const bool *skipped, sm_arena *arena,
                               sm_backlog *backlogs, sm_error *err)
{
    for (size_t p = schedule->pass_count; p-- > 0;) {
        const sm_program *program = &schedule->passes[p].program;
        for (const sm_program_output *o = program->outputs;
             o < program->outputs + program->output_count; o++)
            backlogs[p].needed |= o->goal.member && !skipped[o->goal.member - result->members];
        if (!backlogs[p].needed) continue;
        SM_TRY(sm_backlog_make(run, &schedule->passes[p], arena, &backlogs[p], err));
        for (size_t n = 0; n < program->need_count && backlogs[p].left; n++)
            backlogs[program->needs[n]->writer].needed = true;
        for (const sm_program_output *o = program->outputs;
             o < program->outputs + program->output_count; o++)
            if (o->goal.temporary) o->goal.temporary->folder = backlogs[p].folder;
    }
    return SM_OK;
}

/* As planned, for the share of the job that a pass is. */
static double time_of(const sm_execution *run, const sm_pass *pass)
{
    return pass->cost.work / (double)sm_min(pass->unit_count, (uint64_t)run->comm->size);
}

sm_status sm_passes_run(const sm_execution *run, const sm_result *result,
                        const sm_schedule *schedule, const bool *skipped, sm_error *err)
{
    sm_context *context = run->context;
    sm_arena arena = {0};
    sm_backlog *backlogs;
    int number = 0, count = 0;
    for (size_t p = 0; p < schedule->pass_count; p++) count += !schedule->passes[p].minor;
    const sm_portion whole = context->portion;
    double before = 0, total = 0;
    for (size_t p = 0; p < schedule->pass_count; p++) total += time_of(run, &schedule->passes[p]);
    sm_status rc = sm_agree(run->comm, SM_NEW(&arena, backlogs, schedule->pass_count, err), err);
    if (rc == SM_OK) rc = find_backlogs(run, result, schedule, skipped, &arena, backlogs, err);
    for (size_t p = 0; rc == SM_OK && p < schedule->pass_count; p++) {
        const sm_pass *pass = &schedule->passes[p];
        sm_worker worker = {pass,
                            .env = {&context->kernels, &context->reader, &context->notes, NULL}};
        number += !pass->minor;
        context->portion = sm_portion_of(whole, before, time_of(run, pass), total);
        before += time_of(run, pass);
        if (backlogs[p].needed) rc = sm_agree(run->comm, sm_context_check_stop(context, err), err);
        if (backlogs[p].needed && rc == SM_OK)
            rc = run_pass(&(sm_unit_loop){run, pass, &backlogs[p], &worker, number, .count = count},
                          err);
        sm_worker_free(&worker);
        sm_backlog_free(&backlogs[p]);
        if (rc == SM_OK) rc = release(run, schedule, p, err);
    }
    for (size_t p = 0; backlogs && p < schedule->pass_count; p++) {
        const sm_program *program = &schedule->passes[p].program;
        sm_backlog_free(&backlogs[p]);
        for (size_t n = 0; n < program->output_count; n++)
            if (program->outputs[n].goal.temporary)
                sm_bytes_free(&program->outputs[n].goal.temporary->values);
    }
    sm_arena_free(&arena);
    return rc;
}
