#include "catalog/files.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/unicode.h"
#include "catalog/describe.h"
#include "job/placement.h"
#include "storage/address.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_LIST_BYTES (256 * SM_MIB)

/* Stands for the file that exists at a path, by whatever link it is reached; 0 if there is none. */
static uint64_t identity(const char *path)
{
    return sm_is_address(path) ? sm_hash_text(0, path) | 1 : sm_path_stamp(0, path);
}

typedef struct {
    const sm_spec *spec;
    sm_arena arena;
    uint64_t *items; /* identities */
    size_t count;
} own_outputs;

static sm_status note_output(own_outputs *own, const char *path, const char *input, sm_error *err)
{
    /* A file that gets arrays added to itself is still an input. */
    const uint64_t found = identity(path);
    if (!found || (input && found == identity(input))) return SM_OK;
    SM_TRY(SM_PUSH(&own->arena, own->items, own->count, err));
    own->items[own->count - 1] = found;
    return SM_OK;
}

/* Notes the output, and the arrays in it, which a pattern can match in a Zarr store. */
static sm_status note_result(own_outputs *own, const char *name, const char *input, sm_error *err)
{
    sm_placements all;
    SM_TRY(sm_placements_make(own->spec, name, input, &own->arena, &all, err));
    for (const sm_placement *p = all.items; p < all.items + all.count; p++) {
        SM_TRY(note_output(own, p->path, input, err));
        if (!sm_path_is_folder(p->path) && !sm_is_address(p->path)) continue;
        for (size_t i = 0; i <= p->count; i++) {
            sm_path array;
            SM_TRY(sm_path_print(&array, err, "%s/%s", p->path,
                                 i < p->count ? p->names[i] : p->dataset));
            SM_TRY(note_output(own, array.text, input, err));
        }
    }
    return SM_OK;
}

/* The array that {name} stands for, or NULL. Where the job leaves it open, the first match that is
 * an input tells. */
static const char *find_name(own_outputs *own, const char *dataset, sm_files files)
{
    enum { MOST_TRIED = 8 };
    if (own->spec->input.raw || own->spec->input.attribute) return own->spec->input.attribute;
    const bool open = !dataset || strchr(dataset, '*');
    sm_handles handles = {0};
    sm_description array;
    sm_error ignored; /* the scan will tell */
    bool found = false;
    for (size_t i = 0; open && !found && i < sm_min(files.count, MOST_TRIED) && files.paths[i]; i++)
        found = sm_describe_data(&handles, files.paths[i], dataset, "input", false, &own->arena,
                                 &array, &ignored) == SM_OK;
    sm_handles_close(&handles);
    return found && *array.name ? array.name : dataset;
}

/* `files` are those of the key `input`, or some that may be. */
static sm_status find_own_outputs(own_outputs *own, sm_files files, sm_error *err)
{
    const sm_input_spec *input = &own->spec->input;
    const bool per_file = own->spec->output.per_file;
    const bool nameless = input->stack_datasets && input->dataset_count > 1;
    for (size_t d = 0; d < (nameless ? 1 : sm_max(1, input->dataset_count)); d++) {
        const char *dataset = input->dataset_count ? input->datasets[d] : NULL,
                   *name = nameless ? NULL : find_name(own, dataset, files);
        for (size_t f = 0; f < (per_file ? files.count : 1); f++)
            SM_TRY(note_result(own, name, per_file ? files.paths[f] : NULL, err));
    }
    if (own->count) qsort(own->items, own->count, sizeof *own->items, sm_compare_words);
    return SM_OK;
}

/* The files of one input that are being looked for. */
typedef struct {
    const sm_spec *spec; /* or NULL */
    const sm_input_spec *input;
    sm_files main_files;
} file_search;

static sm_status add_matches(const file_search *s, const char *pattern, glob_t *matches,
                             sm_text *paths, sm_error *err)
{
    own_outputs own = {.spec = s->spec};
    const size_t before = paths->size;
    sm_sort_natural((const char **)matches->gl_pathv, matches->gl_pathc);
    const sm_files matched = {(const char *const *)matches->gl_pathv, matches->gl_pathc};
    const sm_status rc =
        !s->spec
            ? SM_OK
            : find_own_outputs(&own, s->input == &s->spec->input ? matched : s->main_files, err);
    for (size_t i = 0; rc == SM_OK && i < matches->gl_pathc; i++) {
        const char *path = matches->gl_pathv[i];
        const uint64_t found = own.count ? identity(path) : 0;
        if (!found || !bsearch(&found, own.items, own.count, sizeof found, sm_compare_words))
            sm_text_append(paths, path, strlen(path) + 1);
    }
    sm_arena_free(&own.arena);
    if (rc != SM_OK || paths->size > before) return rc;
    return sm_fail(err, SM_INVALID,
                   "%s: '%s' matches only the job's own output; name the input files",
                   s->input->files_where, pattern);
}

/* A folder that cannot be listed or entered would leave its files out unnoticed. glob(3) reports
 * only the first, so it is given our own calls, which have no argument to note the second in. */
static _Thread_local struct {
    int cause;
    sm_phrase path;
} obstacle;

static int note_obstacle(const char *path, int cause)
{
    if (cause == ENOENT || cause == ENOTDIR) return 0;
    if (!obstacle.cause) sm_phrase_append(&obstacle.path, "%s", path);
    if (!obstacle.cause) obstacle.cause = cause;
    return 1;
}

static int noted(int outcome, const char *path)
{
    if (outcome != 0 && errno != ELOOP && errno != ENAMETOOLONG) note_obstacle(path, errno);
    return outcome;
}

static int glob_stat(const char *path, struct stat *status)
{
    return noted(stat(path, status), path);
}

static int glob_lstat(const char *path, struct stat *status)
{
    return noted(lstat(path, status), path);
}

static void *glob_opendir(const char *path)
{
    return opendir(path);
}

static struct dirent *glob_readdir(void *folder)
{
    errno = 0;
    struct dirent *entry = readdir(folder);
    if (!entry && errno) note_obstacle("a folder", errno);
    return entry;
}

static void glob_closedir(void *folder)
{
    closedir(folder);
}

static sm_status expand_address(const file_search *s, const char *pattern, sm_text *paths,
                                sm_error *err)
{
    sm_text found = {0};
    sm_arena arena = {0};
    glob_t matches = {0};
    sm_status rc = sm_storage_match(pattern, &found, err);
    for (size_t at = 0; rc == SM_OK && at < found.size; at += strlen(found.data + at) + 1)
        if ((rc = SM_PUSH(&arena, matches.gl_pathv, matches.gl_pathc, err)) == SM_OK)
            matches.gl_pathv[matches.gl_pathc - 1] = found.data + at;
    if (rc == SM_INVALID) sm_error_append(err, "; name each file, in files or files_from");
    if (rc == SM_OK && !found.size)
        rc = sm_fail(err, SM_INVALID, "no object matches '%s'", pattern);
    if (rc != SM_OK) sm_error_prefix(err, "%s", s->input->files_where);
    if (rc == SM_OK) rc = add_matches(s, pattern, &matches, paths, err);
    sm_arena_free(&arena);
    sm_text_free(&found);
    return rc;
}

/* In an HTTP address, a question mark begins the query, and brackets may hold the host. */
static bool is_pattern(const char *text)
{
    if (!sm_is_address(text)) return strpbrk(text, "*?[") && !sm_path_exists(text);
    if (sm_address_fault(text)) return false;
    if (*text == 'h') return text[strcspn(text, "*?")] == '*';
    return strpbrk(text, "*?[") && !sm_storage_has_object(text);
}

static sm_status expand(const file_search *s, const char *pattern, sm_text *paths, sm_error *err)
{
    if (!is_pattern(pattern)) {
        sm_text_append(paths, pattern, strlen(pattern) + 1);
        return SM_OK;
    }
    if (sm_is_address(pattern)) return expand_address(s, pattern, paths, err);
    glob_t matches = {.gl_opendir = glob_opendir,
                      .gl_readdir = glob_readdir,
                      .gl_closedir = glob_closedir,
                      .gl_stat = glob_stat,
                      .gl_lstat = glob_lstat};
    memset(&obstacle, 0, sizeof obstacle);
    const int outcome = glob(pattern, GLOB_NOSORT | GLOB_ALTDIRFUNC, note_obstacle, &matches);
    const char *where = s->input->files_where;
    const sm_status rc =
        obstacle.cause ? sm_fail(err, SM_INVALID, "%s: cannot list the files of '%s': %s: %s",
                                 where, pattern, obstacle.path.text, strerror(obstacle.cause))
        : outcome == 0 ? add_matches(s, pattern, &matches, paths, err)
        : outcome == GLOB_NOMATCH
            ? sm_fail(err, SM_INVALID,
                      "%s: no file matches '%s'; paths are relative to the working directory",
                      where, pattern)
            : sm_fail_memory(err);
    globfree(&matches);
    return rc;
}

/* Spaces around a line are dropped, unless a file has them in its name. */
static void add_line(char *line, sm_text *paths)
{
    size_t length = strlen(line);
    const bool padded = length && (strchr(" \t", line[0]) || strchr(" \t", line[length - 1]));
    if (padded && !sm_path_exists(line)) {
        while (length && strchr(" \t", line[length - 1])) line[--length] = '\0';
        line += strspn(line, " \t");
    }
    if (*line) sm_text_append(paths, line, strlen(line) + 1);
}

static sm_status read_list(const sm_input_spec *input, sm_text *paths, sm_error *err)
{
    sm_bytes content = {0};
    sm_text text = {0};
    sm_status rc = sm_file_load(input->files_from, MAX_LIST_BYTES, &content, err);
    if (rc == SM_OK) sm_text_append_decoded(&text, content.data, content.size);
    if (rc == SM_OK) rc = sm_text_check(&text, err);
    if (rc == SM_OK && strlen(text.data) < text.size)
        rc = sm_fail(err, SM_INVALID, "%s is not text; it should have one path a line",
                     input->files_from);
    char *rest = NULL;
    for (char *line = rc == SM_OK ? strtok_r(text.data, "\r\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\r\n", &rest))
        add_line(line, paths);
    if (rc == SM_OK && paths->size == 0)
        rc = sm_fail(err, SM_INVALID, "%s lists no files", input->files_from);
    if (rc != SM_OK) sm_error_prefix(err, "%s", input->files_where);
    sm_text_free(&text);
    sm_bytes_free(&content);
    return rc;
}

static sm_status list_paths(const file_search *s, sm_text *paths, sm_error *err)
{
    if (s->input->files_from) SM_TRY(read_list(s->input, paths, err));
    for (size_t i = 0; i < s->input->file_count; i++)
        SM_TRY(expand(s, s->input->files[i], paths, err));
    return sm_text_check(paths, err);
}

static sm_status index_paths(const sm_input_spec *input, const sm_text *paths, sm_arena *arena,
                             sm_files *files, sm_error *err)
{
    uint64_t count = 0;
    for (size_t at = 0; at < paths->size; at++) count += !paths->data[at];
    if (count > SM_MAX_FILES)
        return sm_fail(err, SM_INVALID, "%s: a job takes at most %d files; split it",
                       input->files_where, SM_MAX_FILES);

    const char *next = sm_arena_copy(arena, paths->data, paths->size), **index;
    if (!next) return sm_fail_memory(err);
    SM_TRY(SM_NEW(arena, index, count, err));
    for (uint64_t i = 0; i < count; i++, next += strlen(next) + 1) {
        const char *fault = sm_is_address(next) ? sm_address_fault(next) : NULL;
        if (fault) return sm_fail(err, SM_INVALID, "%s: %s", input->files_where, fault);
        index[i] = next;
    }
    *files = (sm_files){index, count};
    return SM_OK;
}

sm_files sm_files_none(void)
{
    static const char *const none[] = {NULL};
    return (sm_files){none, 1};
}

sm_status sm_files_find(const sm_comm *comm, const sm_spec *spec, const sm_input_spec *input,
                        sm_files main_files, sm_arena *arena, sm_files *files, sm_error *err)
{
    *files = sm_files_none();
    if (input->generate) return SM_OK;

    const file_search search = {spec, input, main_files};
    sm_text paths = {0};
    sm_status rc = sm_agree(comm, comm->rank == 0 ? list_paths(&search, &paths, err) : SM_OK, err);
    if (rc == SM_OK) rc = sm_broadcast_text(comm, &paths, err);
    if (rc == SM_OK) rc = sm_agree(comm, index_paths(input, &paths, arena, files, err), err);
    sm_text_free(&paths);
    return sm_as_invalid(rc, err);
}

sm_status sm_files_match(const char **patterns, size_t count, const char *where, sm_arena *arena,
                         sm_files *files, sm_error *err)
{
    const sm_input_spec input = {.files = patterns, .file_count = count, .files_where = where};
    sm_text paths = {0};
    sm_status rc = list_paths(&(file_search){.input = &input}, &paths, err);
    if (rc == SM_OK) rc = index_paths(&input, &paths, arena, files, err);
    sm_text_free(&paths);
    return rc;
}

sm_status sm_files_check_count(const sm_input_spec *input, sm_files files, sm_error *err)
{
    if (files.count == 1 || input->combine != SM_COMBINE_NONE) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: there are %llu files; say how they meet with 'combine: concat' or "
                   "'combine: stack'%s",
                   input->files_where, (unsigned long long)files.count,
                   sm_same_text(input->key, "input")
                       ? ", or put {stem} in the output to treat each alone"
                       : "");
}
