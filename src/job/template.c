/* The fields {name}, {stem} and {parent} in the names of outputs. */
#include "base/file.h"
#include "job/read.h"
#include "job/resolve.h"

#include <string.h>
#include <strings.h>

/* The field that `text` starts with, or 0. */
static unsigned field_at(const char *text)
{
    if (strncasecmp(text, "{name}", strlen("{name}")) == 0) return SM_FIELD_NAME;
    if (strncasecmp(text, "{stem}", strlen("{stem}")) == 0) return SM_FIELD_STEM;
    return strncasecmp(text, "{parent}", strlen("{parent}")) == 0 ? SM_FIELD_PARENT : 0;
}

sm_status sm_read_template(const sm_parser *in, const sm_node *node, unsigned *fields)
{
    if (!node) return SM_OK;
    for (const char *brace = node->text; (brace = strchr(brace, '{')); brace++) {
        const unsigned field = field_at(brace);
        const size_t bytes = strcspn(brace, "}");
        if (!field)
            return sm_refuse(in, node,
                             "%s holds %s, but the only fields are {name}, {stem} and {parent}",
                             node->key, sm_show_excerpt(brace, bytes + (brace[bytes] == '}')).text);
        *fields |= field;
    }
    return SM_OK;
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
    if (field == SM_FIELD_NAME) {
        const char *last = name ? sm_last_part(name) : "";
        sm_text_print(text, "%s", *last ? last : "data");
        return SM_OK;
    }
    if (!file) return sm_fail(err, SM_INVALID, "{stem} and {parent} need an input file");
    sm_path path;
    SM_TRY(named_path(file, &path, err));
    if (field == SM_FIELD_PARENT) {
        const sm_path parent = sm_path_parent(path.text);
        SM_TRY(named_path(parent.text, &path, err));
    }
    const char *last = sm_last_part(path.text);
    const char *dot = field == SM_FIELD_STEM ? strrchr(last, '.') : NULL;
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
        if (!field) {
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
