#include "publish/labels.h"

#include <search.h>
#include <string.h>

static int compare_labels(const void *a, const void *b)
{
    const sm_label *x = a, *y = b;
    return x->kind != y->kind ? (int)x->kind - (int)y->kind : strcmp(x->name, y->name);
}

const sm_label *sm_labels_find(const sm_labels *labels, sm_label_kind kind, const char *name)
{
    const sm_label *const *found =
        tfind(&(sm_label){.kind = kind, .name = name}, &labels->tree, compare_labels);
    return found ? *found : NULL;
}

sm_status sm_labels_add(sm_labels *labels, sm_label label, sm_error *err)
{
    SM_TRY(sm_arena_print(&labels->arena, &label.name, err, "%s", label.name));
    const sm_label *copy = sm_arena_copy(&labels->arena, &label, sizeof label);
    return copy && tsearch(copy, &labels->tree, compare_labels) ? SM_OK : sm_fail_memory(err);
}

static void leave_to_arena(void *label)
{
    (void)label;
}

void sm_labels_free(sm_labels *labels)
{
    tdestroy(labels->tree, leave_to_arena);
    sm_arena_free(&labels->arena);
    *labels = (sm_labels){0};
}
