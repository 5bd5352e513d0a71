#include "publish/neighbours.h"

#include "catalog/describe.h"
#include "format/sink.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KEPT_BYTES (4 * SM_MIB) /* of groups other than the one at hand */

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_groups(const void *a, const void *b)
{
    return compare_numbers(((const sm_group *)a)->key, ((const sm_group *)b)->key);
}

static int compare_arrays(const void *a, const void *b)
{
    return strcmp(((const sm_neighbour *)a)->name, ((const sm_neighbour *)b)->name);
}

static int compare_uses(const void *a, const void *b)
{
    const sm_use *x = a, *y = b;
    return x->name_hash != y->name_hash ? compare_numbers(x->name_hash, y->name_hash)
           : x->kind != y->kind         ? compare_numbers(x->kind, y->kind)
                                        : compare_numbers(x->length, y->length);
}

/* How many sorted items are before `key`. */
static size_t count_before(const void *key, const void *items, size_t count, size_t item_bytes,
                           int (*compare)(const void *, const void *))
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * item_bytes, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

sm_neighbour *sm_group_from(const sm_group *group, const char *name)
{
    return group->arrays + count_before(&(sm_neighbour){.name = name}, group->arrays, group->count,
                                        sizeof *group->arrays, compare_arrays);
}

bool sm_group_has(const sm_group *group, const char *name)
{
    const sm_neighbour *array = sm_group_from(group, name);
    return array < group->arrays + group->count && strcmp(array->name, name) == 0;
}

sm_uses sm_group_uses(const sm_group *group, sm_use_kind kind, const char *name, uint64_t least,
                      uint64_t beyond)
{
    const sm_use *uses = (const sm_use *)group->uses.data;
    const size_t count = group->uses.size / sizeof *uses;
    const sm_use from = {sm_hash_text(0, name), least, 0, kind},
                 to = {from.name_hash, beyond, 0, kind};
    return (sm_uses){uses + count_before(&from, uses, count, sizeof *uses, compare_uses),
                     uses + count_before(&to, uses, count, sizeof *uses, compare_uses)};
}

typedef struct {
    sm_context *context;
    sm_group *group;
    const char *prefix; /* the group's name, with its slash */
} listing;

static sm_status add_member(void *user, const char *name, sm_error *err)
{
    const listing *l = user;
    sm_group *g = l->group;
    SM_TRY(sm_context_check_stop(l->context, err));
    SM_TRY(SM_PUSH(&g->arena, g->arrays, g->count, err));
    return sm_arena_print(&g->arena, &g->arrays[g->count - 1].name, err, "%s%s", l->prefix, name);
}

static sm_status list_members(sm_context *context, const sm_entry *entry, const char *name,
                              sm_group *g, sm_error *err)
{
    listing l = {context, g, NULL};
    SM_TRY(
        sm_arena_print(&g->arena, &l.prefix, err, "%.*s", (int)(sm_last_part(name) - name), name));
    SM_TRY(sm_sink_for(entry->format)->list(entry->resolved, l.prefix, add_member, &l, err));
    if (!g->count) return SM_NEW(&g->arena, g->arrays, 0, err);
    qsort(g->arrays, g->count, sizeof *g->arrays, compare_arrays);
    return SM_OK;
}

static void add_use(sm_group *g, uint32_t array, sm_use_kind kind, const char *name,
                    uint64_t length)
{
    sm_text_append(&g->uses, &(sm_use){sm_hash_text(0, name), length, array, kind}, sizeof(sm_use));
}

static sm_status add_uses(sm_group *g, uint32_t index, const sm_description *array, sm_arena *arena,
                          sm_error *err)
{
    if (array->info.ndim == 0) add_use(g, index, SM_USE_SCALAR, sm_last_part(array->name), 0);
    for (int a = 0; a < array->info.ndim; a++)
        if (array->labels.dims[a])
            add_use(g, index, SM_USE_DIMENSION, array->labels.dims[a], array->info.shape[a]);
    for (size_t i = 0; i < array->labels.attrs.count; i++) {
        const sm_attrs one = {&array->labels.attrs.items[i], 1};
        for (const char *list = sm_attrs_text(&one, one.items->name), *word;;) {
            SM_TRY(sm_next_word(&list, arena, &word, err));
            if (!word || !sm_refers_to(&one, sm_last_part(word))) break;
            add_use(g, index, SM_USE_LABEL, sm_last_part(word), 0);
        }
    }
    return SM_OK;
}

static sm_status describe_members(sm_context *context, sm_handles *handles, const char *path,
                                  sm_group *g, sm_error *err)
{
    g->uses.size = 0;
    for (uint32_t i = 0; i < g->count; i++) {
        sm_source *source;
        SM_TRY(sm_context_check_stop(context, err));
        SM_TRY(sm_handles_source(handles, path, &source, err));
        sm_arena arena = {0};
        sm_description array;
        sm_error ignored; /* an array that we cannot read is not ours to judge */
        const char *name = g->arrays[i].name;
        const bool readable =
            source->ops->has(source, name) &&
            sm_describe(handles, path, name, false, &arena, &array, &ignored) == SM_OK;
        const sm_status rc = readable ? add_uses(g, i, &array, &arena, err) : SM_OK;
        sm_arena_free(&arena);
        SM_TRY(rc);
    }
    SM_TRY(sm_text_check(&g->uses, err));
    qsort(g->uses.data, g->uses.size / sizeof(sm_use), sizeof(sm_use), compare_uses);
    g->described = true;
    return SM_OK;
}

sm_reader *sm_neighbours_reader(sm_neighbours *neighbours, sm_context *context)
{
    neighbours->reader.kernels = &context->kernels;
    neighbours->reader.handles.notes = &context->notes;
    return &neighbours->reader;
}

static void free_group(void *group)
{
    sm_group *g = group;
    sm_text_free(&g->uses);
    sm_arena_free(&g->arena);
    free(g);
}

static sm_status add_group(sm_neighbours *neighbours, sm_context *context, const sm_entry *entry,
                           const char *name, uint64_t key, sm_group **group, sm_error *err)
{
    if (neighbours->bytes > MOST_KEPT_BYTES) sm_neighbours_free(neighbours);
    sm_group *g = calloc(1, sizeof *g);
    if (!g) return sm_fail_memory(err);
    g->key = key;
    sm_status rc = list_members(context, entry, name, g, err);
    if (rc == SM_OK && !tsearch(g, &neighbours->tree, compare_groups)) rc = sm_fail_memory(err);
    if (rc != SM_OK) {
        free_group(g);
        return rc;
    }
    neighbours->bytes += sizeof *g + g->arena.bytes;
    *group = g;
    return SM_OK;
}

sm_status sm_neighbours_of(sm_neighbours *neighbours, sm_context *context, const sm_entry *entry,
                           const char *name, bool described, sm_group **group, sm_error *err)
{
    const sm_group wanted = {.key = sm_hash(sm_hash_text(0, entry->resolved), name,
                                            (size_t)(sm_last_part(name) - name))};
    sm_group *const *known = tfind(&wanted, &neighbours->tree, compare_groups);
    if (known)
        *group = *known;
    else
        SM_TRY(add_group(neighbours, context, entry, name, wanted.key, group, err));
    if (!described || (*group)->described) return SM_OK;
    SM_TRY(describe_members(context, &sm_neighbours_reader(neighbours, context)->handles,
                            entry->resolved, *group, err));
    neighbours->bytes += (*group)->uses.capacity;
    return SM_OK;
}

void sm_neighbours_free(sm_neighbours *neighbours)
{
    tdestroy(neighbours->tree, free_group);
    neighbours->tree = NULL;
    neighbours->bytes = 0;
    sm_reader_release(&neighbours->reader);
    sm_sources_free(&neighbours->sources);
    sm_sources_free(&neighbours->named_sources);
}
