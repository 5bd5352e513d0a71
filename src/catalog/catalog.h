/* The catalog: all that a job needs to know of the inputs in one list of files. Every rank holds
 * the same one. */
#pragma once

#include "catalog/view.h"

/* One array that a job reads. */
typedef struct {
    const sm_input_spec *spec;
    size_t first_dataset; /* among the spec's */
    const char *name;     /* for {name} */
    sm_series *series;    /* the datasets that are stacked, or the one; then their coordinates */
    size_t data_count, series_count;
    sm_view view;            /* selected, transposed and combined */
    sm_outline outline;      /* of the view */
    const char **level_axes; /* their names, if it is a level of an OME-Zarr image; else NULL */
    sm_names namesakes;      /* axes that are named like an array of the first file */
} sm_input;

/* Starts zeroed. */
typedef struct {
    sm_arena arena;
    sm_files files;
    sm_input *inputs;
    size_t input_count;
    sm_attrs attrs;   /* those of the files themselves on which all agree */
    uint64_t stamp;   /* changes when any input does */
    sm_text stamps;   /* of each file behind the inputs, for a footprint */
    sm_text variants; /* what the series' variants point into */
} sm_catalog;

typedef struct {
    const sm_spec *spec;
    sm_reader *reader;
    sm_notes *notes;
    bool thorough;                     /* compare even large coordinates between the files */
    const volatile sig_atomic_t *stop; /* may be NULL */
} sm_scan_options;

/* Local. Adds the inputs that a spec stands for, before the scan. */
sm_status sm_catalog_add(sm_catalog *catalog, const sm_input_spec *spec, sm_error *err);

/* Collective. The ranks share the files, and report all bad ones at once. */
sm_status sm_catalog_scan(const sm_comm *comm, const sm_scan_options *options, sm_files files,
                          sm_catalog *catalog, sm_error *err);

/* Local. NULL in the empty catalog of a job without the key `input`. */
static inline const sm_input *sm_catalog_at(const sm_catalog *catalog, size_t index)
{
    return catalog->input_count ? &catalog->inputs[index] : NULL;
}

/* Local. The memory that it takes, counted so that the number of ranks does not change it. */
uint64_t sm_catalog_bytes(const sm_catalog *catalog);

/* Local. */
void sm_catalog_free(sm_catalog *catalog);
