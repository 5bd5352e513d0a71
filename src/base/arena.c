#include "base/arena.h"

#include "base/checked.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 * 1024 };

struct sm_arena_block {
    struct sm_arena_block *older;
    uint64_t used, capacity;
    alignas(16) unsigned char data[];
};

static struct sm_arena_block *add_block(sm_arena *arena, uint64_t bytes)
{
    const uint64_t capacity = sm_max(bytes, BLOCK_BYTES);
    struct sm_arena_block *block = calloc(1, sizeof *block + capacity);
    if (!block) return NULL;
    block->capacity = capacity;
    arena->bytes += capacity;

    /* A large allocation goes behind the newest block, whose free room stays in use. */
    struct sm_arena_block **link = &arena->newest;
    if (*link && bytes >= BLOCK_BYTES) link = &(*link)->older;
    block->older = *link;
    *link = block;
    return block;
}

void *sm_arena_alloc(sm_arena *arena, uint64_t count, uint64_t item_bytes)
{
    const uint64_t bytes = sm_round_up(sm_mul(count, item_bytes), 16);
    if (bytes > SM_MAX_EXTENT) return NULL;
    struct sm_arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < bytes) block = add_block(arena, bytes);
    if (!block) return NULL;
    block->used += bytes;
    return block->data + block->used - bytes;
}

void sm_arena_free(sm_arena *arena)
{
    while (arena->newest) {
        struct sm_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->bytes = 0;
}

bool sm_arena_holds(const sm_arena *arena, const void *pointer)
{
    for (const struct sm_arena_block *block = arena->newest; block; block = block->older)
        if ((uintptr_t)pointer - (uintptr_t)block->data < block->used) return true;
    return false;
}

void *sm_arena_grow(sm_arena *arena, void *array, uint64_t count, uint64_t item_bytes)
{
    /* The capacity is the count rounded up to a power of two. */
    if (count & (count - 1)) return array;
    void *larger = sm_arena_alloc(arena, sm_max(1, 2 * count), item_bytes);
    if (larger && count) memcpy(larger, array, count * item_bytes);
    return larger;
}

void *sm_arena_copy(sm_arena *arena, const void *data, uint64_t bytes)
{
    void *copy = sm_arena_alloc(arena, sm_add(bytes, 1), 1);
    if (copy && bytes) memcpy(copy, data, bytes);
    return copy;
}

sm_status sm_arena_print(sm_arena *arena, const char **text, sm_error *err, const char *format, ...)
{
    char *printed;
    va_list args;
    va_start(args, format);
    const int bytes = vasprintf(&printed, format, args);
    va_end(args);
    if (bytes < 0) return sm_fail_memory(err);

    const char *copy = sm_arena_copy(arena, printed, (uint64_t)bytes);
    free(printed);
    if (!copy) return sm_fail_memory(err);
    *text = copy;
    return SM_OK;
}
