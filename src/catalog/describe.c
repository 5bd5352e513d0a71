#include "catalog/describe.h"

#include "base/checked.h"
#include "base/file.h"
#include "labels/missing.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

sm_status sm_stand_in_name(int axis, uint64_t length, sm_arena *arena, const char **name,
                           sm_error *err)
{
    return sm_arena_print(arena, name, err, "dim%d_len%llu", axis, (unsigned long long)length);
}

bool sm_is_stand_in_name(const char *name)
{
    return fnmatch("dim+([0-9])_len+([0-9])?(_2)", name, FNM_EXTMATCH) == 0;
}

sm_phrase sm_show_array(const char *path, const char *name)
{
    const size_t length = strlen(path), shown = sm_min(length, 170);
    sm_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s%s%.70s", shown < length ? "..." : "",
             path + length - shown, *name ? ": " : "", name);
    return phrase;
}

static sm_status describe(sm_handles *handles, const char *path, const char *name, bool strict,
                          bool coordinate, sm_arena *arena, sm_description *array, sm_error *err)
{
    sm_open_array *open;
    SM_TRY(sm_handles_array(handles, path, name, &open, err));
    *array = (sm_description){.path = path, .name = name, .info = open->info, .owner = name};
    SM_TRY(open->array->source->ops->labels(open->array, arena, &array->labels, err));
    for (const char **dim = array->labels.dims; dim < array->labels.dims + array->info.ndim; dim++)
        if (*dim && (!**dim || sm_is_stand_in_name(*dim))) *dim = NULL;

    if (sm_unpacking_from(&array->labels, array->info.type, coordinate, &array->unpacking, err) ==
        SM_OK)
        return SM_OK;
    sm_error_prefix(err, "%s", sm_show_array(path, name).text);
    return strict ? SM_INVALID : SM_OK;
}

sm_status sm_describe(sm_handles *handles, const char *path, const char *name, bool strict,
                      sm_arena *arena, sm_description *array, sm_error *err)
{
    return describe(handles, path, name, strict, false, arena, array, err);
}

sm_status sm_describe_label(sm_handles *handles, const char *path, const char *name,
                            sm_arena *arena, sm_description *array, sm_error *err)
{
    return describe(handles, path, name, false, true, arena, array, err);
}

/* Moves `*list` to its next word and gives the length. In "crs: x y" the colon is a gap. */
static size_t find_word(const char **list)
{
    static const char gaps[] = ": \t\r\n,";
    *list += strspn(*list, gaps);
    const size_t length = strcspn(*list, gaps + 1);
    return length - (length && (*list)[length - 1] == ':');
}

sm_status sm_next_word(const char **list, sm_arena *arena, const char **word, sm_error *err)
{
    *word = NULL;
    const size_t length = *list ? find_word(list) : 0;
    if (!length) return SM_OK;
    *list += length;
    return sm_arena_print(arena, word, err, "%.*s", (int)length, *list - length);
}

bool sm_refers_to(const sm_attrs *attrs, const char *last_part)
{
    static const char *const links[] = {"coordinates", "bounds", "climatology", "grid_mapping"};
    const size_t wanted = strlen(last_part);
    for (size_t l = 0; l < SM_COUNT(links); l++) {
        const char *list = sm_attrs_text(attrs, links[l]);
        for (size_t length; list && (length = find_word(&list)); list += length) {
            if (length < wanted) continue;
            const char *end = list + length - wanted;
            if (strncmp(end, last_part, wanted) == 0 && (end == list || end[-1] == '/'))
                return true;
        }
    }
    return false;
}

static const char *group_end(const char *from, const char *end)
{
    while (end > from && end[-1] != '/') end--;
    return end;
}

sm_status sm_find_relative(sm_source *source, const char *from, const char *word, sm_arena *arena,
                           const char **name, sm_error *err)
{
    const char *end = *word == '/' ? from : sm_last_part(from);
    word += strspn(word, "/");
    for (; strncmp(word, "../", 3) == 0 && end > from; word += 3) end = group_end(from, end - 1);
    for (*name = NULL; !strstr(word, ".."); end = group_end(from, end - 1)) {
        sm_path candidate;
        SM_TRY(sm_path_print(&candidate, err, "%.*s%s", (int)(end - from), from, word));
        if (source->ops->has(source, candidate.text))
            return sm_arena_print(arena, name, err, "%s", candidate.text);
        if (end == from) break;
    }
    return SM_OK;
}

sm_status sm_find_nwb_sibling(sm_source *source, const sm_description *data, const char *word,
                              sm_arena *arena, const char **name, sm_error *err)
{
    const char *last = sm_last_part(data->name);
    *name = NULL;
    if (strcmp(last, "data") != 0 || !sm_attrs_find(&data->labels.attrs, "conversion"))
        return SM_OK;
    SM_TRY(sm_arena_print(arena, name, err, "%.*s%s", (int)(last - data->name), data->name, word));
    if (!source->ops->has(source, *name)) *name = NULL;
    return SM_OK;
}

/* Crosses out the arrays that `name` refers to as its labels, and itself if it is one. */
static void cross_out_labels(sm_handles *handles, const char *path, const sm_names *names,
                             size_t at, bool *crossed, sm_arena *arena)
{
    sm_description array;
    sm_error ignored; /* an array that cannot be read still counts as one */
    if (sm_describe(handles, path, names->items[at], false, arena, &array, &ignored) != SM_OK)
        return;
    crossed[at] |=
        array.info.ndim > 0 && sm_same_text(array.labels.dims[0], sm_last_part(array.name));
    for (size_t i = 0; i < names->count; i++)
        crossed[i] |= i != at && sm_refers_to(&array.labels.attrs, sm_last_part(names->items[i]));
}

static sm_status refuse_choice(const char *path, const char *pattern, const char *key,
                               const sm_names *names, const bool *crossed, size_t left,
                               sm_error *err)
{
    if (pattern)
        sm_error_set(err, SM_INVALID, "%s: '%s' must match one array, but matches %zu", path,
                     pattern, left);
    else
        sm_error_set(err, SM_INVALID, "%s holds %zu arrays, so %s.dataset must name one", path,
                     names->count, key);
    size_t shown = 0;
    for (size_t i = 0; i < names->count && shown <= 8; i++)
        if (!left || !crossed[i])
            sm_error_append(err, "%s%.80s",
                            shown  ? ", "
                            : left ? ": "
                                   : "; it has ",
                            shown < 8 ? names->items[i] : "..."),
                shown++;
    return SM_INVALID;
}

static sm_status choose(sm_handles *handles, sm_source *source, const char *path,
                        const char *pattern, const char *key, sm_arena *arena, const char **name,
                        sm_error *err)
{
    enum { MOST_TO_SORT_OUT = 200 };
    sm_names names = {0};
    bool *crossed;
    SM_TRY(source->ops->list(source, arena, &names, err));
    SM_TRY(SM_NEW(arena, crossed, names.count, err));
    for (size_t i = 0; i < names.count; i++) {
        if (pattern)
            crossed[i] = fnmatch(pattern, names.items[i], FNM_PATHNAME) != 0;
        else if (names.count > 1 && names.count <= MOST_TO_SORT_OUT)
            cross_out_labels(handles, path, &names, i, crossed, arena);
    }
    size_t left = 0;
    for (size_t i = 0; i < names.count; i++)
        if (!crossed[i]) *name = names.items[i], left++;
    return left == 1 ? SM_OK : refuse_choice(path, pattern, key, &names, crossed, left, err);
}

sm_status sm_choose_array(sm_handles *handles, const char *path, const char *pattern,
                          const char *key, sm_arena *arena, const char **name, sm_error *err)
{
    sm_source *source;
    SM_TRY(sm_handles_source(handles, path, &source, err));
    /* A file that is one nameless array can stand beside files that need the name. */
    *name = source->ops->has(source, "") ? "" : pattern;
    if (!*name || (strchr(*name, '*') && !source->ops->has(source, *name)))
        SM_TRY(choose(handles, source, path, pattern, key, arena, name, err));
    return source->ops->check_groups ? source->ops->check_groups(source, *name, err) : SM_OK;
}

sm_status sm_describe_data(sm_handles *handles, const char *path, const char *pattern,
                           const char *key, bool strict, sm_arena *arena, sm_description *array,
                           sm_error *err)
{
    const char *name;
    SM_TRY(sm_choose_array(handles, path, pattern, key, arena, &name, err));
    SM_TRY(sm_describe(handles, path, name, strict, arena, array, err));
    if (sm_type_is_number(array->info.type)) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s holds strings; only arrays of numbers can be a job's input",
                   sm_show_array(path, name).text);
}

sm_status sm_description_stamps(sm_handles *handles, const sm_description *array, sm_stamps *stamps,
                                sm_error *err)
{
    if (array->owner) return sm_handles_stamps(handles, array->path, array->owner, stamps, err);
    if (array->file_stamp) sm_stamps_add(stamps, array->path, array->file_stamp);
    return sm_text_check(&stamps->records, err);
}
