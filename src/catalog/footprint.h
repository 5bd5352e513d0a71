/* The files that results are made from, kept to tell before publishing whether any has changed.
 *
 * A footprint holds one rank's share of them, so every call is local, and the ranks agree on the
 * outcome of a check. It can gather any number of catalogs, and outlive them. */
#pragma once

#include "catalog/catalog.h"
#include "format/zarr/times.h"

/* Starts zeroed. */
typedef struct {
    sm_stamps files;
    sm_chunk_sets chunks;
} sm_footprint;

/* Adds this rank's share of the files that the scan stamped for an input: all but Zarr's chunks. */
sm_status sm_footprint_add_files(sm_footprint *footprint, const sm_comm *comm,
                                 const sm_catalog *catalog, size_t input, sm_error *err);

/* Adds its share of the chunks of an input's coordinates, and of those in `views`, which are the
 * parts of its data that are read. */
sm_status sm_footprint_add_chunks(sm_footprint *footprint, const sm_comm *comm,
                                  const sm_input *input, const sm_view *const *views, size_t count,
                                  sm_error *err);

/* Now, on the clock of files' times. */
uint64_t sm_footprint_clock_ns(void);

typedef struct {
    uint64_t since_ns; /* when the scan began */
    sm_notes *notes;
    bool (*is_own_change)(void *user, const char *path); /* the job has added to that file */
    void *user;
} sm_footprint_terms;

/* Fails, naming a file that is not as it was when the scan began. */
sm_status sm_footprint_check(const sm_footprint *footprint, const sm_footprint_terms *terms,
                             sm_error *err);

/* For a second scan whose stamp is not that of the first: fails, naming the file that changed if
 * its time shows it, unless the job itself made all such changes. */
sm_status sm_footprint_explain(const sm_catalog *catalog, const sm_footprint_terms *terms,
                               sm_error *err);

/* When the newest of its chunks changed, or UINT64_MAX if that is unknown. */
uint64_t sm_footprint_newest_chunk(const sm_footprint *footprint);

void sm_footprint_free(sm_footprint *footprint);

/* For the scan: appends the stamps of the files behind one input in one file. */
void sm_footprint_pack(const sm_stamps *stamps, sm_files files, uint64_t file, size_t input,
                       sm_text *packed);
