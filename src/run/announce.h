/* Outputs may lie in a Zarr store, whose consolidated metadata must then list them. Rewriting that
 * after each of many would take quadratic time, so new ones are announced together. */
#pragma once

#include "run/deal.h"
#include "run/survey.h"

/* Pure. An array that is replaced cannot wait, as the old metadata would have it misread. */
bool sm_announce_can_wait(const sm_survey *survey, const sm_lot *lot);

/* Collective. Follows the making of all outputs, whose status it takes, and gives the last. */
sm_status sm_announce(const sm_comm *comm, const sm_survey *survey, sm_status status,
                      sm_error *err);
