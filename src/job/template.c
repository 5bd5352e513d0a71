/* The fields {array}, {name}, {stem} and {parent} in the names of outputs. */
#include "base/file.h"
#include "job/read.h"
#include "job/resolve.h"

#include <string.h>
#include <strings.h>

enum { FIELD_NAME = 1, FIELD_STEM = 2, FIELD_PARENT = 4, FIELD_ARRAY = 8 };
enum { FIELDS_OF_FILE = FIELD_STEM | FIELD_PARENT };

/* The field that `text` starts with, or 0. */
static unsigned field_at(const char *text)
{
    static const char *const fields[] = {"{name}", "{stem}", "{parent}", "{array}"};
    for (size_t i = 0; i < SM_COUNT(fields); i++)
        if (strncasecmp(text, fields[i], strlen(fields[i])) == 0) return 1u << i;
    return 0;
}

static sm_status read_fields(const sm_parser *in, const sm_yaml *node, const sm_spec *spec,
                             unsigned *fields)
{
    *fields = 0;
    for (const char *brace = node->text; (brace = strchr(brace, '{')); brace++) {
        const unsigned field = field_at(brace);
        const size_t bytes = strcspn(brace, "}");
        const sm_phrase shown = sm_show_excerpt(brace, bytes + (brace[bytes] == '}'));
        if (!field)
            return sm_refuse(in, node,
                             "%s holds %s, but the only fields are %s{name}, {stem} and {parent}",
                             node->key, shown.text, spec->compute.where ? "{array}, " : "");
        if (field == FIELD_ARRAY && !spec->compute.where)
            return sm_refuse(in, node,
                             "{array} stands for a name of compute, and the job has no compute; "
                             "{name} is that of the input's array");
        if (field != FIELD_ARRAY && !spec->has_input)
            return sm_refuse(in, node,
                             "%s speaks of the key input, and the job has only inputs; {array} is "
                             "the name of each stored array",
                             shown.text);
        *fields |= field;
    }
    return SM_OK;
}

sm_status sm_check_fields(const sm_parser *in, const sm_yaml *path, const sm_yaml *dataset,
                          const sm_spec *spec, bool *per_file)
{
    const sm_input_spec *input = &spec->input;
    unsigned path_fields, dataset_fields = spec->compute.where ? FIELD_ARRAY : FIELD_NAME;
    SM_TRY(read_fields(in, path, spec, &path_fields));
    if (dataset) SM_TRY(read_fields(in, dataset, spec, &dataset_fields));
    const unsigned fields = path_fields | dataset_fields;
    const sm_yaml *node = !dataset || path_fields & FIELDS_OF_FILE ? path : dataset;
    *per_file = fields & FIELDS_OF_FILE;
    if (*per_file && input->generate)
        return sm_refuse(in, node, "{stem} and {parent} name an input file, and generate has none");
    if (*per_file && input->combine != SM_COMBINE_NONE)
        return sm_refuse(in, node,
                         "{stem} and {parent} run the job once per file, so there is nothing to "
                         "combine; remove them, or remove input.combine");
    if (input->dataset_count > 1 && !input->stack_datasets && !(fields & FIELD_NAME))
        return sm_refuse(in, node,
                         "the %zu input datasets would have the same destination; put {name} in "
                         "output.dataset or output.path, or set input.stack_datasets",
                         input->dataset_count);
    return SM_OK;
}

sm_status sm_fill_array_field(const sm_parser *in, const char *array, const char *pattern,
                              const char **text)
{
    sm_text filled = {0};
    for (const char *next = pattern; *next; next++) {
        const bool field = field_at(next) == FIELD_ARRAY;
        sm_text_append(&filled, field ? array : next, field ? strlen(array) : 1);
        if (field) next += strcspn(next, "}");
    }
    sm_status rc = sm_text_check(&filled, in->err);
    if (rc == SM_OK) rc = sm_arena_print(in->arena, text, in->err, "%s", filled.data);
    sm_text_free(&filled);
    return rc;
}

/* The path without trailing slashes, and ending in a real name rather than "." or "..". */
static sm_status named_path(const char *path, sm_path *named, sm_error *err)
{
    size_t bytes = strlen(path);
    while (bytes > 1 && path[bytes - 1] == '/') bytes--;
    SM_TRY(sm_path_print(named, err, "%.*s", (int)bytes, path));
    const char *last = sm_last_part(named->text);
    if (!sm_part_is_unusable(last, strlen(last))) return SM_OK;
    return sm_as_invalid(sm_path_resolve(path, named, err), err);
}

static sm_status append_field(unsigned field, const char *name, const char *file, sm_text *text,
                              sm_error *err)
{
    if (field == FIELD_NAME) {
        const char *last = name ? sm_last_part(name) : "";
        sm_text_print(text, "%s", *last ? last : "data");
        return SM_OK;
    }
    if (!file) return sm_fail(err, SM_INVALID, "{stem} and {parent} need an input file");
    sm_path path;
    SM_TRY(named_path(file, &path, err));
    if (field == FIELD_PARENT) {
        const sm_path parent = sm_path_parent(path.text);
        SM_TRY(named_path(parent.text, &path, err));
    }
    const char *last = sm_last_part(path.text);
    const char *dot = field == FIELD_STEM ? strrchr(last, '.') : NULL;
    sm_text_append(text, last, dot && dot != last ? (size_t)(dot - last) : strlen(last));
    return SM_OK;
}

/* Fills `bytes` bytes of a pattern that lie between slashes. */
static sm_status fill_part(const char *part, size_t bytes, const char *name, const char *file,
                           sm_text *text, sm_error *err)
{
    const size_t start = text->size;
    bool filled = false;
    for (const char *next = part; next < part + bytes; next++) {
        const unsigned field = field_at(next);
        if (!field || field == FIELD_ARRAY) {
            sm_text_append(text, next, 1);
            continue;
        }
        SM_TRY(append_field(field, name, file, text, err));
        next += strcspn(next, "}");
        filled = true;
    }
    SM_TRY(sm_text_check(text, err));
    if (!filled || !sm_part_is_unusable(text->data + start, text->size - start)) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "for %s, %.*s in the output's name becomes \"%s\", which is no name; put some "
                   "text beside it",
                   file ? file : name, (int)bytes, part, text->data + start);
}

static sm_status fill(const char *pattern, const char *name, const char *file, sm_text *text,
                      sm_error *err)
{
    for (;;) {
        const size_t bytes = strcspn(pattern, "/");
        SM_TRY(fill_part(pattern, bytes, name, file, text, err));
        if (!pattern[bytes]) return SM_OK;
        sm_text_append(text, "/", 1);
        pattern += bytes + 1;
    }
}

sm_status sm_resolve_template(const char *pattern, const char *name, const char *file,
                              sm_arena *arena, const char **text, sm_error *err)
{
    sm_text filled = {0};
    sm_status rc = fill(pattern, name, file, &filled, err);
    if (rc == SM_OK) rc = sm_arena_print(arena, text, err, "%s", filled.data);
    sm_text_free(&filled);
    return rc;
}
