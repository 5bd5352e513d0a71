/* How ranks can write to one file without losing each other's bytes. All local.
 *
 * No mode takes a lock or relies on one, and none reads bytes to write them back (data sieving). */
#pragma once

#include <stdbool.h>

/* Each is safe wherever the one before it is. */
typedef enum {
    SM_WRITE_INDEPENDENT, /* each rank writes its own bytes, at its own pace */
    SM_WRITE_COLLECTIVE,  /* it does so in calls that every rank joins */
    SM_WRITE_FUNNELLED    /* the ranks send their values to rank 0, the only writer */
} sm_write_mode;

/* The first mode that is safe for the file at `path`, which need not exist yet. */
sm_write_mode sm_safe_write_mode(const char *path, bool several_hosts);

const char *sm_write_mode_name(sm_write_mode mode);
