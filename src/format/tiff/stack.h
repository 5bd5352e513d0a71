/* How the description of a TIFF file's first page arranges its pages in an array. Pure. */
#pragma once

#include "base/arena.h"
#include "base/box.h"
#include "format/tiff/page.h"

typedef enum {
    SM_TIFF_PLAIN,  /* all pages that are stored as the first is, along one axis */
    SM_TIFF_SHAPED, /* tifffile's own: the first pages */
    SM_TIFF_IMAGEJ, /* all pages */
    SM_TIFF_OME     /* those of its runs */
} sm_tiff_flavour;

/* Consecutive pages of the file that are consecutive in the array. */
typedef struct {
    uint64_t in_array, in_file;
    uint64_t count; /* 0 for all that the file has */
} sm_tiff_run;

/* Starts zeroed, which is plain. */
typedef struct {
    sm_tiff_flavour flavour;
    int ndim; /* tifffile gives the whole shape, and the others the axes that count pages */
    uint64_t shape[SM_MAX_DIMS];
    bool truncated;                  /* shaped: the first directory stands for all pages */
    uint64_t height, width, samples; /* OME: of each page */
    sm_tiff_run *runs;
    size_t run_count;
    const char *warning; /* static text, or NULL */
} sm_tiff_stack;

/* `first` is the form of the first page, and `file_name` has no folder. */
sm_status sm_tiff_stack_parse(const char *const descriptions[2], const sm_tiff_form *first,
                              const char *file_name, sm_arena *arena, sm_tiff_stack *stack,
                              sm_error *err);

/* The part of that for OME-XML. */
sm_status sm_tiff_ome_parse(const char *xml, const char *file_name, sm_arena *arena,
                            sm_tiff_stack *stack, sm_error *err);

#define SM_TIFF_OTHER_IMAGES \
    "only its first series of pages is read, as by tifffile.imread; it holds other images too"
#define SM_TIFF_STALE_DESCRIPTION \
    "its description does not fit its pages, so they are read as a plain stack"

/* Whether a page's description is tifffile's, which states a shape. */
bool sm_tiff_is_shaped(const char *text);
