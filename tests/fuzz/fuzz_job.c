/* Any bytes are either refused as invalid, or are a job that comes back the same from its JSON. */
#include "job/spec.h"
#include "job/yaml.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sm_status check(const char *text, sm_arena *arena, sm_spec *spec)
{
    sm_error err;
    sm_job *job = NULL;
    sm_text packed = {0};
    sm_notes notes = {0};
    sm_status rc = sm_job_parse(text, &job, &err);
    if (rc == SM_OK) rc = sm_job_pack(job, &packed, &err);
    if (rc == SM_OK) rc = sm_spec_unpack(&packed, arena, spec, &notes, &err);
    if (rc != SM_OK && (rc != SM_INVALID || err.code != rc || !*err.message)) abort();
    sm_notes_free(&notes);
    sm_text_free(&packed);
    sm_job_free(job);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_error err;
    sm_text text = {0};
    sm_arena arena = {0};
    sm_spec first, again;
    if (sm_job_decode("job", data, size, &text, &err) == SM_OK &&
        check(text.data, &arena, &first) == SM_OK && strlen(first.json) <= SM_JOB_MAX_BYTES) {
        if (check(first.json, &arena, &again) != SM_OK) abort();
        if (again.identity != first.identity || strcmp(again.json, first.json) != 0) abort();
    }
    sm_arena_free(&arena);
    sm_text_free(&text);
    return 0;
}
