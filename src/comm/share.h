/* A rank's share of some numbered jobs. Shares begin equal. A rank that runs out asks a few others
 * for half of what they have left, so a slow disk or a busy core does not hold up the rest. */
#pragma once

#include "comm/comm.h"

typedef struct {
    const sm_comm *comm;
    uint64_t next, end; /* the jobs not yet begun */
    uint64_t taken;
    double began;
} sm_share;

/* Local. */
sm_share sm_share_begin(const sm_comm *comm, uint64_t count);

static inline bool sm_share_is_empty(const sm_share *share)
{
    return share->next == share->end;
}

uint64_t sm_share_take(sm_share *share);

/* Local and quick. Every rank must go on answering until it knows that none will ask any more.
 * `share` is an sm_share. */
void sm_share_answer(void *share);

/* Waits for answers. Gives whether the empty share has jobs again. */
bool sm_share_refill(sm_share *share);
