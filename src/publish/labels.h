/* The names that the results of a job have brought to the groups of one output. All local. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef enum { SM_LABEL_RESULT, SM_LABEL_COORDINATE, SM_LABEL_DIMENSION } sm_label_kind;

typedef struct {
    sm_label_kind kind;
    const char *name; /* with its group */
    uint64_t length;  /* of a dimension */
    bool staged;      /* of a coordinate: it is not one that the output has already */
} sm_label;

/* Starts zeroed. */
typedef struct {
    void *tree;
    sm_arena arena;
} sm_labels;

/* NULL if there is none. */
const sm_label *sm_labels_find(const sm_labels *labels, sm_label_kind kind, const char *name);

/* The name is copied. */
sm_status sm_labels_add(sm_labels *labels, sm_label label, sm_error *err);

void sm_labels_free(sm_labels *labels);
