/* Making a job from a file or from text. Its keys are checked only when it is unpacked, since a job
 * may be incomplete until its last key is set. */
#include "base/file.h"
#include "job/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NAME_BYTES = 80 };

static sm_status fill_job(sm_job *job, const char *name, const char *text, sm_error *err)
{
    sm_yaml *root = &job->root;
    SM_TRY(sm_arena_print(&job->arena, &name, err, "%s", name));
    SM_TRY(sm_arena_print(&job->arena, &text, err, "%s", text));
    SM_TRY(sm_yaml_parse(text, name, NULL, &job->arena, root, err));
    if (root->kind != SM_YAML_MAP && !root->null)
        return sm_fail_yaml(
            err, root->place,
            "a job is a mapping with keys such as \"input:\" and \"output:\", not %s",
            sm_show_yaml(root).text);
    root->kind = SM_YAML_MAP;
    root->place.line = "";
    root->place.where = name;
    return SM_OK;
}

static sm_status make_job(const char *name, const void *data, size_t bytes, sm_job **out,
                          sm_error *err)
{
    sm_job *job = calloc(1, sizeof *job);
    if (!job) return sm_fail_memory(err);
    sm_text text = {0};
    sm_status rc = sm_job_decode(name, data, bytes, &text, err);
    if (rc == SM_OK) rc = fill_job(job, name, text.data, err);
    sm_text_free(&text);
    if (rc == SM_OK)
        *out = job;
    else
        sm_job_free(job);
    return rc;
}

sm_status sm_job_load(const char *path, sm_job **job, sm_error *err)
{
    *job = NULL;
    const char *name = strlen(path) > MAX_NAME_BYTES ? sm_last_part(path) : path;
    sm_bytes content = {0};
    sm_status rc = sm_as_invalid(sm_file_load(path, SM_JOB_MAX_BYTES, &content, err), err);
    if (rc == SM_OK)
        rc = make_job(name, content.data, content.size, job, err);
    else if (access(path, R_OK) == 0)
        sm_error_append(err, "; a job is a small YAML file, which names the data in input.files");
    sm_bytes_free(&content);
    return rc;
}

sm_status sm_job_parse(const char *text, sm_job **job, sm_error *err)
{
    *job = NULL;
    const size_t bytes = strlen(text);
    if (bytes > SM_JOB_MAX_BYTES)
        return sm_fail(err, SM_INVALID, "the job is larger than %s",
                       sm_show_bytes(SM_JOB_MAX_BYTES).text);
    return make_job("job", text, bytes, job, err);
}

void sm_job_free(sm_job *job)
{
    if (!job) return;
    sm_arena_free(&job->arena);
    free(job);
}
