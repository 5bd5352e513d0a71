#include "base/bytes.h"

#include "base/checked.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES (4 * SM_KIB)
#define HUGE_PAGE_BYTES (2 * SM_MIB)

#ifdef __SANITIZE_ADDRESS__
/* The sanitizer guards the ends of heap blocks, but not those of mappings. */
static void *acquire(uint64_t *capacity)
{
    void *data = NULL;
    return posix_memalign(&data, PAGE_BYTES, *capacity) ? NULL : memset(data, 0, *capacity);
}

static void release(void *data, uint64_t capacity)
{
    (void)capacity;
    free(data);
}
#else
static void *acquire(uint64_t *capacity)
{
    *capacity = sm_round_up(*capacity, 16 * PAGE_BYTES);
    void *data = mmap(NULL, *capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return NULL;
    if (*capacity >= HUGE_PAGE_BYTES) madvise(data, *capacity, MADV_HUGEPAGE);
    return data;
}

static void release(void *data, uint64_t capacity)
{
    munmap(data, capacity);
}
#endif

sm_status sm_bytes_reserve(sm_bytes *bytes, uint64_t capacity, sm_error *err)
{
    if (bytes->data && capacity <= bytes->capacity) return SM_OK;
    sm_bytes_free(bytes);
    capacity = sm_max(capacity, 1);
    bytes->data = capacity <= SM_MAX_EXTENT ? acquire(&capacity) : NULL;
    if (!bytes->data)
        return sm_fail(err, SM_FAILED,
                       "out of memory: the system refused %s; lower resources.memory",
                       sm_show_bytes(capacity).text);
    bytes->capacity = capacity;
    return SM_OK;
}

void sm_bytes_free(sm_bytes *bytes)
{
    if (bytes->data) release(bytes->data, bytes->capacity);
    *bytes = (sm_bytes){0};
}
