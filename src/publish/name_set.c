#include "publish/name_set.h"

#include <search.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    const sm_known_name *x = a, *y = b;
    return x->kind != y->kind ? (int)x->kind - (int)y->kind : strcmp(x->name, y->name);
}

const sm_known_name *sm_name_set_find(const sm_name_set *set, sm_name_kind kind, const char *name)
{
    const sm_known_name *const *found =
        tfind(&(sm_known_name){.kind = kind, .name = name}, &set->tree, compare_names);
    return found ? *found : NULL;
}

sm_status sm_name_set_add(sm_name_set *set, sm_known_name known, sm_error *err)
{
    SM_TRY(sm_arena_print(&set->arena, &known.name, err, "%s", known.name));
    const sm_known_name *copy = sm_arena_copy(&set->arena, &known, sizeof known);
    return copy && tsearch(copy, &set->tree, compare_names) ? SM_OK : sm_fail_memory(err);
}

static void leave_to_arena(void *known)
{
    (void)known;
}

void sm_name_set_free(sm_name_set *set)
{
    tdestroy(set->tree, leave_to_arena);
    sm_arena_free(&set->arena);
    *set = (sm_name_set){0};
}
