/* The attributes that a job's steps and statistics leave true. All local. */
#pragma once

#include "catalog/catalog.h"

/* These replace `*attrs` with a new list. */
sm_status sm_attrs_after_steps(const sm_spec *spec, sm_attrs *attrs, sm_arena *arena,
                               sm_error *err);
sm_status sm_attrs_after_statistic(sm_stat_kind kind, sm_attrs *attrs, sm_arena *arena,
                                   sm_error *err);

/* The attributes that can be carried out of a file, with a warning for those of unknown types. */
sm_status sm_carry_attrs(const sm_attrs *from, sm_attrs *to, sm_arena *arena, sm_notes *notes,
                         sm_error *err);

/* Whether the job takes only some positions, or in another order. */
bool sm_job_selects(const sm_spec *spec);

/* Whether the input is a level of an OME-Zarr image, and its array will be one too. */
bool sm_stays_level(const sm_spec *spec, const sm_input *input, sm_format format,
                    const char *dataset);

/* The attributes of a new output. `datasets` has the name in it of each of the catalog's inputs,
 * or NULL for one that goes elsewhere. */
sm_status sm_output_attrs(const sm_spec *spec, const sm_catalog *catalog,
                          const char *const *datasets, sm_format format, sm_arena *arena,
                          sm_notes *notes, sm_attrs *attrs, sm_error *err);
