#include "cli/report/file.h"

#include "base/file.h"
#include "cli/report/page.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool sm_report_is_html(const char *path)
{
    return has_extension(path, ".html") || has_extension(path, ".htm");
}

static sm_status check_existing(const char *path, const char *job_path, sm_error *err)
{
    struct stat report;
    if (stat(path, &report) != 0) return SM_OK;
    if (!S_ISREG(report.st_mode))
        return sm_fail(err, SM_INVALID, "--report %s exists and is not a file", path);
    if (job_path && sm_path_same(job_path, path))
        return sm_fail(err, SM_INVALID, "--report %s would replace the job file", path);
    return SM_OK;
}

sm_status sm_report_prepare(const char *path, const char *job_path, sm_error *err)
{
    if (!sm_report_is_html(path) && !has_extension(path, ".json"))
        return sm_fail(err, SM_INVALID, "--report %s must end in .json or .html", path);
    if (strcmp(sm_last_part(path), "zarr.json") == 0)
        return sm_fail(err, SM_INVALID, "--report %s has the name of Zarr's metadata", path);
    SM_TRY(check_existing(path, job_path, err));
    const sm_path folder = sm_path_parent(path);
    sm_status rc = sm_folder_make(folder.text, err);
    if (rc == SM_OK && access(folder.text, W_OK | X_OK) != 0)
        rc = sm_fail_errno(err, "cannot write in %s", folder.text);
    if (rc != SM_OK) sm_error_prefix(err, "--report %s", path);
    return sm_as_invalid(rc, err);
}

static sm_status replace_file(const char *path, const sm_text *content, sm_error *err)
{
    /* Jobs on different hosts may share both the folder and a process id. */
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    sm_path draft;
    SM_TRY(sm_path_print(&draft, err, "%s/.slabmill-report-%s-%d", sm_path_parent(path).text, host,
                         (int)getpid()));
    sm_status rc = sm_file_save(draft.text, content->data, content->size, err);
    if (rc == SM_OK) rc = sm_file_sync(draft.text, err);
    if (rc == SM_OK) rc = sm_file_rename(draft.text, path, err);
    if (rc != SM_OK) unlink(draft.text);
    return rc;
}

sm_status sm_report_save(const char *path, const char *text, json_t *report, sm_error *err)
{
    sm_text content = {0};
    if (sm_report_is_html(path))
        sm_page_render(&content, report);
    else
        sm_text_print(&content, "%s\n", text);
    sm_status rc = sm_text_check(&content, err);
    if (rc == SM_OK) rc = replace_file(path, &content, err);
    sm_text_free(&content);
    return rc;
}
