/* The public calls that plan, run and verify a job. */
#include "base/clock.h"
#include "catalog/footprint.h"
#include "context/allowance.h"
#include "format/hdf5/library.h"
#include "kernel/cpu.h"
#include "numeric/panel.h"
#include "publish/announce.h"
#include "publish/receipt.h"
#include "run/farm.h"
#include "run/output.h"
#include "run/report.h"
#include "run/verify.h"

const char *sm_version(void)
{
    return SM_VERSION;
}

static void report_abort(void *user, const sm_error *err)
{
    const sm_options *options = user;
    if (options->message) options->message(options->user, SM_MESSAGE_FATAL, err->message);
}

/* Collective. */
static sm_status share_job(sm_context *context, const sm_job *job, sm_error *err)
{
    const sm_comm *world = &context->world;
    sm_text packed = {0};
    sm_status rc = world->rank != 0 ? SM_OK
                   : job            ? sm_job_pack(job, &packed, err)
                                    : sm_fail(err, SM_INVALID, "rank 0 has no job");
    rc = sm_agree(world, rc, err);
    if (rc == SM_OK) rc = sm_broadcast_text(world, &packed, err);
    if (rc == SM_OK)
        rc = sm_agree(
            world, sm_spec_unpack(&packed, &context->arena, &context->spec, &context->notes, err),
            err);
    sm_broadcast(world, &context->options.flags, sizeof context->options.flags);
    sm_text_free(&packed);
    return rc;
}

/* Collective. */
static void learn_allowance(sm_context *context)
{
    const sm_resources_spec *resources = &context->spec.resources;
    if (!resources->memory_bytes)
        context->allowed_bytes = sm_reduce_one(
            &context->world, sm_allowed_bytes(context->world.neighbours), sm_merge_min);
    if (context->purpose == SM_TO_RUN && resources->threads > 1 && sm_allowed_cores() == 1)
        sm_warn(&context->notes,
                "resources.threads is %d, but a rank is bound to one core; start it with "
                "'mpirun --bind-to none' or 'srun --cpus-per-task=%d'",
                resources->threads, resources->threads);
}

/* Collective. Files that are each treated alone are only listed. */
static sm_status scan_inputs(sm_context *context, sm_error *err)
{
    const sm_spec *spec = &context->spec;
    const sm_comm *world = &context->world;
    context->scan_began_ns = sm_footprint_clock_ns();
    context->files = sm_files_none();
    if (spec->has_input)
        SM_TRY(sm_files_find(world, spec, &spec->input, sm_files_none(), &context->arena,
                             &context->files, err));
    if (spec->has_input && !spec->output.per_file) {
        SM_TRY(sm_files_check_count(&spec->input, context->files, err));
        SM_TRY(sm_context_scan(context, world, context->files, &context->catalog, err));
    }
    const sm_scan_options options = sm_context_scan_options(context);
    return sm_named_inputs_scan(world, &options, context->files, &context->named, err);
}

/* Collective. Reads metadata, and the values that decide shapes. */
static sm_status prepare(sm_context *context, const sm_job *job, sm_survey *survey, sm_error *err)
{
    SM_TRY(share_job(context, job, err));
    learn_allowance(context);
    sm_storage_set_budget(context->spec.resources.memory_bytes
                              ? context->spec.resources.memory_bytes
                              : context->allowed_bytes);

    sm_status rc = scan_inputs(context, err);
    if (rc == SM_OK) rc = sm_survey_make(context, survey, err);
    /* A store that cannot be used so far is like a file that cannot be opened. */
    if (rc == SM_FAILED && context->purpose != SM_TO_VERIFY &&
        sm_reduce_one(&context->world, sm_storage_has_failed(), sm_merge_or))
        rc = sm_as_invalid(rc, err);
    SM_TRY(rc);
    sm_context_tell_warnings(context);
    return SM_OK;
}

/* Collective. */
static sm_status make_outputs(sm_context *context, const sm_survey *survey, sm_error *err)
{
    const sm_comm *world = &context->world;
    sm_batch *batches;
    size_t count = 0;
    SM_TRY(sm_agree(world, SM_NEW(&context->arena, batches, survey->outputs, err), err));
    for (size_t i = 0; i < survey->pending; i += batches[count++].count)
        batches[count] = sm_batch_of(survey->entries + i,
                                     sm_entries_together(survey->entries + i, survey->pending - i));
    if (survey->pending < survey->count)
        sm_context_note(context,
                        "continuing an interrupted run, which has finished %zu of %zu results",
                        survey->count - survey->pending, survey->count);

    const int blas_threads = sm_blas_use_threads(1);
    sm_status rc = sm_run_batches(context, world, batches, count, sm_output_run,
                                  &(sm_job_run){context, survey}, err);
    if (context->purpose == SM_TO_RUN && survey->outputs > 1)
        rc = sm_announce(world, survey->entries, survey->count, rc, err);
    sm_blas_use_threads(blas_threads);
    sm_context_tell_warnings(context);
    SM_TRY(rc);
    if (context->purpose == SM_TO_VERIFY) return sm_verify_report(context, err);
    for (size_t i = (size_t)world->rank; i < survey->count; i += (size_t)world->size)
        sm_receipt_remove(&survey->entries[i]);
    return SM_OK;
}

static void begin_context(sm_context *context, sm_purpose purpose, const sm_options *options)
{
    *context =
        (sm_context){.purpose = purpose, .phase_began = sm_seconds(), .pass_times = json_array()};
    if (options) context->options = *options;
    context->portion.size = 1;
    context->on_abort = (sm_abort_handler){report_abort, &context->options};
    sm_kernels_init(&context->kernels, sm_cpu_features());
    sm_storage_begin(context->options.stop);
    context->reader.kernels = &context->kernels;
    context->reader.handles.notes = &context->notes;
}

static void free_context(sm_context *context)
{
    sm_reader_release(&context->reader);
    sm_storage_end();
    sm_catalog_free(&context->catalog);
    sm_named_inputs_free(&context->named);
    sm_notes_free(&context->notes);
    sm_notes_free(&context->told);
    sm_faults_free(&context->differences);
    json_decref(context->pass_times);
    sm_arena_free(&context->arena);
}

sm_status sm_plan(const sm_job *job, int ranks, char **json, sm_error *err)
{
    *json = NULL;
    if (ranks < 1) return sm_fail(err, SM_INVALID, "a plan needs at least one rank");
    const sm_hdf5_state hdf5 = sm_hdf5_enter();
    sm_context context;
    sm_survey survey = {0};
    begin_context(&context, SM_TO_PLAN, NULL);
    context.world = sm_comm_alone();
    context.ranks = ranks;
    sm_status rc = prepare(&context, job, &survey, err);
    if (rc == SM_OK) {
        json_t *plan = sm_plan_json(&context, &survey);
        *json = json_dumps(plan, JSON_INDENT(1));
        json_decref(plan);
        if (!*json) rc = sm_fail_memory(err);
    }
    sm_survey_free(&survey);
    free_context(&context);
    sm_hdf5_leave(&hdf5);
    return rc;
}

static sm_status execute(sm_purpose purpose, const sm_job *job, MPI_Comm comm,
                         const sm_options *options, sm_error *err)
{
    const double began = sm_seconds();
    const sm_hdf5_state hdf5 = sm_hdf5_enter();
    sm_context context;
    sm_survey survey = {0};
    begin_context(&context, purpose, options);
    if (context.options.report) *context.options.report = NULL;
    context.world = sm_comm_open(comm, &context.seconds[SM_TIME_WAIT]);
    context.ranks = context.world.size;
    sm_status rc = prepare(&context, job, &survey, err);
    if (rc == SM_OK) rc = make_outputs(&context, &survey, err);
    if (rc == SM_STOPPED) { /* lower layers know neither the purpose nor what was saved */
        context.progress_lost = sm_reduce_one(&context.world, context.progress_lost, sm_merge_or);
        rc = sm_fail_stopped(&context, err);
    }
    if (rc == SM_OK) rc = sm_report_make(&context, &survey, sm_seconds() - began, err);
    sm_comm_close(&context.world);
    sm_survey_free(&survey);
    free_context(&context);
    sm_hdf5_leave(&hdf5);
    return rc;
}

sm_status sm_run(const sm_job *job, MPI_Comm comm, const sm_options *options, sm_error *err)
{
    return execute(SM_TO_RUN, job, comm, options, err);
}

sm_status sm_verify(const sm_job *job, MPI_Comm comm, const sm_options *options, sm_error *err)
{
    return execute(SM_TO_VERIFY, job, comm, options, err);
}
