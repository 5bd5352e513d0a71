#include "run/sinks.h"

#include "publish/undo.h"

#include <stdlib.h>

static const sm_sink_ops *ops_of(const sm_sinks *sinks)
{
    return sm_sink_for(sinks->run->output->format);
}

sm_sink_spec sm_sink_spec_for(const sm_execution *run, const sm_comm *comm, const sm_pass *pass,
                              size_t output)
{
    return (sm_sink_spec){comm,
                          &run->context->on_abort,
                          &run->context->kernels,
                          run->output,
                          pass->program.outputs[output].goal.target,
                          pass->threads,
                          NULL,
                          sm_pass_grows_in_place(pass)};
}

bool sm_pass_writes_one_file(const sm_execution *run, const sm_pass *pass)
{
    return sm_sink_for(run->output->format)->one_file && sm_pass_writes_files(pass);
}

bool sm_pass_endangers_file(const sm_execution *run, const sm_pass *pass)
{
    return sm_sink_for(run->output->format)->one_file &&
           (sm_pass_compresses(pass) || sm_pass_grows_in_place(pass));
}

static bool writes_one_file(const sm_sinks *sinks)
{
    return sinks->run->context->purpose == SM_TO_RUN &&
           sm_pass_writes_one_file(sinks->run, sinks->pass);
}

static bool keeps_undo(const sm_sinks *sinks)
{
    return sinks->team->rank == 0 && sm_pass_endangers_file(sinks->run, sinks->pass);
}

sm_status sm_sinks_open(sm_sinks *sinks, sm_error *err)
{
    const sm_execution *run = sinks->run;
    const sm_program *program = &sinks->pass->program;
    sinks->outputs = calloc(program->output_count, sizeof *sinks->outputs);
    sm_status rc = sinks->outputs ? SM_OK : sm_fail_memory(err);
    if (rc == SM_OK && writes_one_file(sinks) && keeps_undo(sinks))
        rc = sm_undo_begin_pass(run->journal, run->key, sinks->pass->signature, err);
    SM_TRY(sm_agree(sinks->team, rc, err));

    sm_sink *first = NULL;
    for (size_t i = 0; i < program->output_count; i++) {
        const sm_goal *goal = &program->outputs[i].goal;
        if (!goal->member) continue;
        sinks->outputs[i].comparison =
            (sm_comparison){run->context, run->output->path, goal->target,
                            .exact = goal->member->role == SM_ROLE_ARRAY && goal->node->only_moves};
        if (run->context->purpose != SM_TO_RUN) continue;
        sm_sink_spec spec = sm_sink_spec_for(run, sinks->team, sinks->pass, i);
        spec.beside = first;
        SM_TRY(ops_of(sinks)->open(&spec, &sinks->outputs[i].file, err));
        if (!first) first = sinks->outputs[i].file;
        if (sinks->outputs[i].file->mode > sinks->mode) sinks->mode = sinks->outputs[i].file->mode;
    }
    sinks->opened = true;
    return SM_OK;
}

sm_status sm_sinks_flush_scratch(sm_sinks *sinks, sm_error *err)
{
    sm_status status = SM_OK;
    for (size_t i = 0; sinks->outputs && i < sinks->pass->program.output_count; i++)
        status = sm_scratch_close(&sinks->outputs[i].scratch, status, err);
    return status;
}

/* What a checkpoint vouches for must be on the disk first. */
static sm_status settle_file(const sm_sinks *sinks, bool journaled, bool finished, sm_error *err)
{
    const sm_execution *run = sinks->run;
    SM_TRY(sm_agree(sinks->team, journaled ? ops_of(sinks)->sync(run->output, err) : SM_OK, err));
    return sm_agree(sinks->team,
                    keeps_undo(sinks) ? sm_undo_end_pass(run->journal, finished, err) : SM_OK, err);
}

sm_status sm_sinks_close(sm_sinks *sinks, bool journaled, sm_status status, sm_error *err)
{
    for (size_t i = sinks->pass->program.output_count; sinks->outputs && i-- > 0;) {
        struct sm_output_sink *output = &sinks->outputs[i];
        if (output->comparison.context) sm_comparison_free(&output->comparison);
        if (!output->file) continue;
        sinks->run->context->written_bytes += output->file->written_bytes;
        status = ops_of(sinks)->close(output->file, status, err);
    }
    if (sinks->opened && writes_one_file(sinks) && (status == SM_OK || status == SM_STOPPED)) {
        const sm_status settled = settle_file(sinks, journaled, status == SM_OK, err);
        if (settled != SM_OK) status = settled;
    }
    /* A stop must not hide that scratch is not whole. */
    sm_error failure;
    if (sm_sinks_flush_scratch(sinks, &failure) != SM_OK && status != SM_FAILED)
        *err = failure, status = failure.code;
    free(sinks->outputs);
    sinks->outputs = NULL;
    return status;
}

sm_status sm_sinks_write(sm_sinks *sinks, const sm_write *writes, size_t count, bool to_files,
                         bool to_scratch, sm_error *err)
{
    for (const sm_write *write = writes; write < writes + count; write++) {
        struct sm_output_sink *output = &sinks->outputs[write->output];
        const sm_temporary *temporary = sinks->pass->program.outputs[write->output].goal.temporary;
        if (!(temporary ? to_scratch : to_files)) continue;
        if (temporary)
            SM_TRY(sm_scratch_write(&output->scratch, &sinks->run->context->kernels, temporary,
                                    &write->values, err));
        else if (!output->file)
            SM_TRY(sm_compare(&output->comparison, &write->values, err));
        else if (output->file->mode == SM_WRITE_INDEPENDENT)
            SM_TRY(ops_of(sinks)->write(output->file, &write->values, err));
    }
    return SM_OK;
}

sm_status sm_sinks_write_round(sm_sinks *sinks, const sm_write *writes, size_t count, bool mirrored,
                               sm_error *err)
{
    for (size_t i = 0; i < sinks->pass->program.output_count; i++) {
        sm_sink *file = sinks->outputs[i].file;
        const sm_slab *values = NULL;
        for (const sm_write *write = writes; write < writes + count; write++)
            if (write->output == i && write->mirrored == mirrored) values = &write->values;
        if (file && file->mode != SM_WRITE_INDEPENDENT)
            SM_TRY(ops_of(sinks)->write(file, values, err));
    }
    return SM_OK;
}

uint64_t sm_sinks_take_digest(sm_sinks *sinks)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < sinks->pass->program.output_count; i++) {
        sm_sink *file = sinks->outputs[i].file;
        if (!file) continue;
        digest = sm_hash(digest, &file->digest, sizeof file->digest);
        file->digest = 0;
    }
    return digest;
}
