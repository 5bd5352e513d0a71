/* The stages of sm_catalog_scan. All local. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/describe.h"
#include "labels/attributes.h"

/* Describes one of an input's data series in the file at `path`. */
sm_status sm_describe_series(const sm_scan_options *options, const char *path,
                             const sm_input *input, size_t series, sm_arena *arena,
                             sm_description *array, sm_error *err);

/* Gives `status`, and has the message of a failure name an input of `inputs`. */
sm_status sm_blame_input(const sm_scan_options *options, const sm_input *input, sm_status status,
                         sm_error *err);

/* Makes the series of the catalog's inputs from the first file. A failure is that file's. */
sm_status sm_read_first(const sm_scan_options *options, sm_catalog *catalog, sm_error *err);

/* Applies `dims`, `select`, `transpose`, `stack_datasets` and `combine` to an input, as far as its
 * first file tells. A failure is the job's. */
sm_status sm_arrange(const sm_scan_options *options, sm_catalog *catalog, sm_input *input,
                     sm_error *err);

/* Completes the view once every file's variants are known. */
sm_status sm_join(sm_catalog *catalog, sm_input *input, sm_error *err);

/* Whether files follow one another along this axis of the input's data. */
bool sm_is_concat_axis(const sm_input *input, int data_axis);

/* How a joined coordinate runs through some consecutive files. Starts zeroed. */
typedef struct {
    long double first, last;
    bool begun, rises, falls_inside; /* a file */
    uint64_t first_file;
    uint64_t falls_at, repeats_at; /* one more than the first file in which it does, or 0 */
} sm_trend;

/* Continues `trend` with one from later files. */
void sm_trend_append(sm_trend *trend, const sm_trend *later);

/* What the files so far have shown of a series. Starts zeroed. */
typedef struct {
    sm_trend trend;
    uint64_t lacking;     /* one more than a file that lacks this coordinate, or 0 */
    bool differs;         /* and is therefore to be stacked */
    sm_disputes disputes; /* with the first file's attributes */
} sm_findings;

/* One file's turn in the scan. */
typedef struct {
    const sm_scan_options *options;
    const sm_catalog *catalog;
    uint64_t file;
    sm_arena arena;
    uint64_t stamp;
    const sm_input_spec *spec; /* of the input at hand */
    sm_stamps stamps;          /* likewise */
    sm_text *variants;         /* set for each series of the input */
    sm_findings *findings;     /* likewise */
} sm_visit;

/* Describes an input's series in the file and holds them against the first file's. */
sm_status sm_visit_input(sm_visit *visit, size_t input, sm_error *err);
