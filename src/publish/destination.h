/* Whether a result may go where the job puts it. All local; nothing is written. */
#pragma once

#include "publish/neighbours.h"
#include "script/result.h"

/* That of the output at `path`, or else the job's, or else the one that the name suggests. */
sm_status sm_destination_format(const sm_output_spec *output, const char *path,
                                const char *resolved, bool to_write, sm_format *format,
                                sm_error *err);

/* Checks a result against what the output holds now. `reused` has a flag for each member: those
 * that are set are passed over, and those of coordinates that are there already get set. */
sm_status sm_destination_check(sm_context *context, sm_neighbours *neighbours,
                               const sm_entry *entry, const sm_catalog *catalog,
                               const sm_result *result, bool *reused, bool *replaces,
                               sm_error *err);

/* Warns of the statistics of what an entry replaces that it does not replace as well. */
sm_status sm_destination_warn_of_stale(sm_context *context, sm_neighbours *neighbours,
                                       const sm_entry *entry, const sm_catalog *catalog,
                                       const sm_result *result, sm_error *err);

sm_status sm_fail_other_coordinate(const char *path, const char *name, const char *difference,
                                   sm_error *err);
sm_status sm_fail_other_length(const char *path, const char *dim, uint64_t length, uint64_t wanted,
                               sm_error *err);
