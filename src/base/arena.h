/* Memory for metadata: many small allocations that are released together. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    struct sm_arena_block *newest;
    uint64_t bytes; /* taken from the system so far */
} sm_arena;

/* Zeroed room for `count` items of `item_bytes`, or NULL. Room for nothing is not NULL. */
void *sm_arena_alloc(sm_arena *arena, uint64_t count, uint64_t item_bytes);
void sm_arena_free(sm_arena *arena);

/* Whether `pointer` lies in something that the arena has given. */
bool sm_arena_holds(const sm_arena *arena, const void *pointer);

/* Points `pointer` at `count` zeroed items of its type, and gives a status. */
#define SM_NEW(arena, pointer, count, err)                                         \
    (((pointer) = sm_arena_alloc(arena, count, sizeof(__typeof__(*(pointer))[1]))) \
         ? SM_OK                                                                   \
         : sm_fail_memory(err))

/* Appends a zeroed item to `array`, which must have grown by this macro alone. Earlier items may
 * move. */
#define SM_PUSH(arena, array, count, err)                                            \
    (((array) = sm_arena_grow(arena, array, count, sizeof(__typeof__(*(array))[1]))) \
         ? ((count)++, (sm_status)SM_OK)                                             \
         : ((count) = 0, sm_fail_memory(err)))

void *sm_arena_grow(sm_arena *arena, void *array, uint64_t count, uint64_t item_bytes);

/* A copy of `bytes` bytes with a NUL after them, or NULL. */
void *sm_arena_copy(sm_arena *arena, const void *data, uint64_t bytes);

/* Points `*text` at the formatted text. */
sm_status sm_arena_print(sm_arena *arena, const char **text, sm_error *err, const char *format, ...)
    SM_PRINTF(4, 5);
