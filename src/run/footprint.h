/* Which of a job's inputs must stay as they are until a result is published. Every call is local,
 * and adds one rank's share. */
#pragma once

#include "catalog/footprint.h"
#include "run/task.h"

/* All of the job's named inputs. */
sm_status sm_footprint_add_named(sm_footprint *footprint, const sm_comm *comm,
                                 const sm_context *context, sm_error *err);

/* What a planned task reads of its first `count` bindings. */
sm_status sm_footprint_add_task(sm_footprint *footprint, const sm_comm *comm, sm_task *task,
                                size_t count, sm_error *err);
