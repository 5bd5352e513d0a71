/* The arrays that the groups of existing outputs hold, and the names that each uses. A group is
 * read once however many results go to it, and a few words of each array are kept. All local. */
#pragma once

#include "context/context.h"
#include "publish/sources.h"

typedef enum {
    SM_USE_DIMENSION, /* the array has a dimension of that name */
    SM_USE_SCALAR,    /* it has that name, and one value */
    SM_USE_LABEL      /* it names that array as a coordinate, bounds or projection */
} sm_use_kind;

typedef struct {
    uint64_t name_hash, length; /* of a dimension */
    uint32_t array;
    sm_use_kind kind;
} sm_use;

typedef struct {
    const sm_use *begin, *end;
} sm_uses;

typedef struct {
    const char *name;
    uint64_t mark; /* the caller's; starts as 0 */
} sm_neighbour;

typedef struct {
    uint64_t key;
    sm_neighbour *arrays; /* by name; some may be groups */
    size_t count;
    uint64_t mark; /* the caller's */
    bool described;
    sm_text uses;
    sm_arena arena;
} sm_group;

/* Starts zeroed. It does not notice a change to an output. */
typedef struct {
    void *tree;
    uint64_t bytes;
    sm_reader reader;
    sm_sources sources, named_sources; /* which may be among them */
} sm_neighbours;

/* For looking at existing outputs. It keeps them open from one result to the next, as opening one
 * can take time in proportion to its arrays. */
sm_reader *sm_neighbours_reader(sm_neighbours *neighbours, sm_context *context);

/* The group of the array `name` in an entry's output, until the next call. It has its uses if
 * `described` is set. */
sm_status sm_neighbours_of(sm_neighbours *neighbours, sm_context *context, const sm_entry *entry,
                           const char *name, bool described, sm_group **group, sm_error *err);

/* They can be used again. */
void sm_neighbours_free(sm_neighbours *neighbours);

/* The first array whose name is not before `name`, or the end. */
sm_neighbour *sm_group_from(const sm_group *group, const char *name);

bool sm_group_has(const sm_group *group, const char *name);

/* The uses of one kind of a name, with lengths from `least` to below `beyond`. */
sm_uses sm_group_uses(const sm_group *group, sm_use_kind kind, const char *name, uint64_t least,
                      uint64_t beyond);
