/* The names that the results of a job have brought to the groups of one output. All local. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef enum { SM_NAME_RESULT, SM_NAME_COORDINATE, SM_NAME_DIMENSION } sm_name_kind;

typedef struct {
    sm_name_kind kind;
    const char *name; /* with its group */
    uint64_t length;  /* of a dimension */
    bool staged;      /* of a coordinate: it is not one that the output has already */
} sm_known_name;

/* Starts zeroed. */
typedef struct {
    void *tree;
    sm_arena arena;
} sm_name_set;

/* NULL if there is none. */
const sm_known_name *sm_name_set_find(const sm_name_set *set, sm_name_kind kind, const char *name);

/* The name is copied. */
sm_status sm_name_set_add(sm_name_set *set, sm_known_name known, sm_error *err);

void sm_name_set_free(sm_name_set *set);
