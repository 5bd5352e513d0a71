#include "format/handles.h"

#include <stdlib.h>
#include <string.h>

static void close_array(sm_handles *handles, sm_open_array *open)
{
    if (open->name && open->array->warning)
        sm_warn(handles->notes, "%s%s%s: %s", open->file->path, *open->name ? "/" : "", open->name,
                open->array->warning);
    sm_array_close(open->array);
    free(open->name);
    open->name = NULL;
    open->file = NULL;
    open->array = NULL;
    open->in_order = false;
    open->last_use = 0;
}

static void close_file(sm_handles *handles, sm_open_file *file)
{
    if (!file->path) return;
    for (size_t i = 0; i < SM_OPEN_ARRAYS + handles->extra; i++)
        if (handles->arrays[i].file == file) close_array(handles, &handles->arrays[i]);
    sm_source_close(file->source);
    sm_blob_close(&file->blob);
    free(file->path);
    file->path = NULL;
    file->source = NULL;
    file->last_use = 0;
}

static sm_status find_file(sm_handles *handles, const char *path, sm_open_file **found,
                           sm_error *err)
{
    sm_open_file *file = handles->files;
    for (sm_open_file *f = file; f < handles->files + SM_OPEN_FILES + handles->extra; f++) {
        if (sm_same_text(f->path, path) || f->last_use < file->last_use) file = f;
        if (sm_same_text(f->path, path)) break;
    }
    if (!sm_same_text(file->path, path)) {
        close_file(handles, file);
        file->path = strdup(path);
        if (!file->path) return sm_fail_memory(err);
    }
    file->last_use = ++handles->clock;
    *found = file;
    return SM_OK;
}

sm_status sm_handles_blob(sm_handles *handles, const char *path, const sm_blob **blob,
                          sm_error *err)
{
    sm_open_file *file;
    SM_TRY(find_file(handles, path, &file, err));
    if (!file->blob.path) SM_TRY(sm_blob_open(path, &file->blob, err));
    *blob = &file->blob;
    return SM_OK;
}

sm_status sm_handles_source(sm_handles *handles, const char *path, sm_source **source,
                            sm_error *err)
{
    sm_open_file *file;
    SM_TRY(find_file(handles, path, &file, err));
    if (!file->source) SM_TRY(sm_source_open(path, &file->source, err));
    *source = file->source;
    return SM_OK;
}

sm_status sm_handles_array(sm_handles *handles, const char *path, const char *name,
                           sm_open_array **array, sm_error *err)
{
    sm_open_file *file;
    SM_TRY(find_file(handles, path, &file, err));
    if (!file->source) SM_TRY(sm_source_open(path, &file->source, err));

    sm_open_array *open = handles->arrays;
    bool found = false;
    for (size_t i = 0; i < SM_OPEN_ARRAYS + handles->extra && !found; i++) {
        sm_open_array *other = &handles->arrays[i];
        found = other->file == file && sm_same_text(other->name, name);
        if (found || other->last_use < open->last_use) open = other;
    }
    if (!found) {
        const sm_source_ops *ops = file->source->ops;
        close_array(handles, open);
        open->file = file;
        SM_TRY(ops->open_array(file->source, name, &open->info, &open->array, err));
        SM_TRY(ops->check_readable(open->array, err));
        open->name = strdup(name);
        if (!open->name) return sm_fail_memory(err);
    }
    open->last_use = handles->clock;
    *array = open;
    return SM_OK;
}

sm_status sm_handles_stamps(sm_handles *handles, const char *path, const char *name,
                            sm_stamps *stamps, sm_error *err)
{
    sm_open_array *open;
    SM_TRY(sm_handles_array(handles, path, name, &open, err));
    sm_stamps_add_all(stamps, &open->array->stamps);
    return sm_text_check(&stamps->records, err);
}

void sm_handles_close(sm_handles *handles)
{
    for (size_t i = 0; i < SM_OPEN_FILES + handles->extra; i++)
        close_file(handles, &handles->files[i]);
    handles->extra = 0;
}
