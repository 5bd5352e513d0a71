#include "cli/session/session.h"

#include "base/checked.h"
#include "catalog/named.h"
#include "cli/events.h"
#include "cli/fields.h"
#include "exec/worker.h"
#include "format/hdf5/library.h"
#include "kernel/cpu.h"
#include "plan/overview.h"
#include "script/script.h"

#include <stdio.h>
#include <stdlib.h>

#define EVALUATION_BYTES SM_GIB /* a job's default budget */

typedef struct scanned_input {
    sm_spec spec;
    sm_named_inputs named;
    struct scanned_input *earlier;
} scanned_input;

typedef struct {
    sm_arena arena;
    sm_kernels kernels;
    sm_reader reader;
    sm_notes notes;
    sm_environment environment;
    sm_graph graph;
    sm_kept_objects kept;
    scanned_input *newest;
} session;

static sm_status read_job(session *s, const char *text, sm_arena *arena, sm_spec *spec,
                          sm_error *err)
{
    sm_job *job = NULL;
    sm_text packed = {0};
    sm_status rc = sm_job_parse(text, &job, err);
    if (rc == SM_OK) rc = sm_job_pack(job, &packed, err);
    if (rc == SM_OK) rc = sm_spec_unpack(&packed, arena, spec, &s->notes, err);
    sm_text_free(&packed);
    sm_job_free(job);
    return rc;
}

static sm_status check_job(session *s, const char *text, sm_error *err)
{
    sm_arena arena = {0};
    sm_spec spec;
    const sm_status rc = read_job(s, text, &arena, &spec, err);
    sm_arena_free(&arena);
    return rc;
}

/* The array is named after its dataset, where a line could use that name. */
static sm_status open_input(session *s, const char *text, sm_object *result, sm_error *err)
{
    scanned_input *scanned;
    sm_variable *x;
    SM_TRY(SM_NEW(&s->arena, scanned, 1, err));
    SM_TRY(SM_NEW(&s->arena, x, 1, err));
    scanned->earlier = s->newest;
    s->newest = scanned;
    SM_TRY(read_job(s, text, &s->arena, &scanned->spec, err));
    if (scanned->spec.input_count != 1)
        return sm_fail(err, SM_INVALID, "a job to open must have one of the inputs");

    const sm_comm alone = sm_comm_alone();
    const sm_scan_options options = {&scanned->spec, &s->reader, &s->notes, false, NULL};
    SM_TRY(sm_named_inputs_scan(&alone, &options, sm_files_none(), &scanned->named, err));
    const sm_input *input = scanned->named.catalogs->inputs;
    const char *name = sm_last_part(input->name);
    const sm_binding binding = {sm_is_identifier(name) ? name : "x", input, input->spec};
    s->graph.where = input->spec->where;
    SM_TRY(sm_variable_open(&s->graph, &binding, &s->notes, x, err));
    *result = sm_array_object(x);
    return SM_OK;
}

static sm_status find_object(const session *s, const json_t *handle, sm_object *object,
                             sm_error *err)
{
    const uint64_t index = (uint64_t)json_integer_value(handle);
    if (!json_is_integer(handle) || index >= s->kept.count)
        return sm_fail(err, SM_INVALID, "the session has no such object");
    *object = s->kept.items[index];
    return SM_OK;
}

static sm_status run_line(session *s, const json_t *request, sm_object *result, sm_error *err)
{
    json_t *operands = json_object_get(request, "operands"), *handle;
    const char *name;
    sm_object *items;
    size_t count = 0;
    SM_TRY(SM_NEW(&s->arena, items, 2 * json_object_size(operands), err));
    json_object_foreach(operands, name, handle)
    {
        items[count++] = sm_string_object(name);
        SM_TRY(find_object(s, handle, &items[count++], err));
    }

    sm_syntax line;
    SM_TRY(sm_syntax_parse(sm_field_text(request, "line"), &s->arena, &line, err));
    return sm_script_evaluate(&line, &s->graph,
                              (sm_object){SM_OBJECT_DICT, .items = items, .count = count},
                              sm_field_text(request, "result"), result, err);
}

static sm_status serve(session *s, const json_t *request, json_t **value, sm_error *err)
{
    sm_object object = {SM_OBJECT_NONE, .integer = 0};
    const json_t *details = json_object_get(request, "details");
    if (details)
        SM_TRY(find_object(s, details, &object, err));
    else if (json_object_get(request, "check"))
        SM_TRY(check_job(s, sm_field_text(request, "check"), err));
    else if (json_object_get(request, "open"))
        SM_TRY(open_input(s, sm_field_text(request, "open"), &object, err));
    else if (json_object_get(request, "line"))
        SM_TRY(run_line(s, request, &object, err));
    else
        return sm_fail(err, SM_INVALID, "a request is one of check, open, line and details");
    *value = details ? sm_object_details_json(&s->graph, object) : sm_object_json(&s->kept, object);
    return *value ? SM_OK : sm_fail_memory(err);
}

static json_t *answer(session *s, const char *text)
{
    const bool crowded =
        s->graph.node_count > SM_MAX_NODES / 16 || s->graph.constant_bytes > EVALUATION_BYTES / 16;
    json_t *request = json_loads(text, 0, NULL), *value = NULL;
    sm_error err = {0};
    json_t *reply = sm_storage_check(serve(s, request, &value, &err), &err) == SM_OK
                        ? json_pack("{so}", "value", value)
                        : json_pack("{so si sb}", "error", sm_json_string(err.message), "status",
                                    (int)err.code, "crowded", crowded);
    json_object_set_new(reply, "warnings", sm_json_notes(&s->notes));
    json_decref(request);
    sm_notes_free(&s->notes);
    s->graph.status = SM_OK; /* a node that could not be made has left the others whole */
    s->graph.failure = (sm_phrase){""};
    sm_reader_release(&s->reader); /* an open HDF5 file would lock its writers out */
    if (sm_storage_has_failed()) sm_storage_end(); /* so that the next request tries again */
    return reply;
}

sm_status sm_command_session(sm_error *err)
{
    const sm_hdf5_state hdf5 = sm_hdf5_enter();
    session s = {0};
    sm_kernels_init(&s.kernels, sm_cpu_features());
    s.reader.kernels = &s.kernels;
    s.reader.handles.notes = &s.notes;
    s.environment = (sm_environment){&s.kernels, &s.reader, &s.notes, &s.arena};
    s.graph = (sm_graph){.arena = &s.arena,
                         .evaluate = sm_evaluate_whole,
                         .evaluator = &s.environment,
                         .reader = &s.reader,
                         .evaluation_bytes = EVALUATION_BYTES};
    s.kept.graph = &s.graph;

    char *text = NULL;
    size_t capacity = 0;
    sm_status rc = SM_OK;
    while (rc == SM_OK && getline(&text, &capacity, stdin) >= 0)
        if (!sm_event_print(answer(&s, text))) rc = sm_fail_errno(err, "cannot answer");
    free(text);
    for (scanned_input *input = s.newest; input; input = input->earlier)
        sm_named_inputs_free(&input->named);
    sm_arena_free(&s.arena);
    sm_hdf5_leave(&hdf5);
    return rc;
}
