/* The array in a TIFF file, as tifffile.imread gives it, and where its pages are. All local. */
#pragma once

#include "format/source.h"
#include "format/tiff/page.h"

enum { SM_TIFF_PLANE, SM_TIFF_ROW, SM_TIFF_COLUMN, SM_TIFF_SAMPLE, SM_TIFF_AXES };

/* It holds no pointers and no stray bytes, so the catalog can keep it for the reads. */
typedef struct {
    sm_tiff_form form;
    uint64_t type;
    int64_t ndim;
    uint64_t shape[SM_MAX_DIMS];
    int64_t page_axes;          /* so many leading axes count pages */
    int64_t axis[SM_TIFF_AXES]; /* the array's for each of a page, or -1 if that has length 1 */

    uint64_t plain;        /* each page is one run of values, as they are in the array */
    uint64_t page_stride;  /* of plain pages that are evenly spaced; else 0 */
    uint64_t stored_bytes; /* of all segments, */
    uint64_t most_bytes;   /* and of the largest */

    /* Of each page's values if it is plain, and else of its directory. With a stride, only the
     * first is there. */
    uint64_t place_count, places[];
} sm_tiff_layout;

/* Reads and checks all directories that the array needs. The caller frees the layout. `*warning`
 * becomes static text or NULL. */
sm_status sm_tiff_layout_find(sm_tiff_page *page, sm_tiff_layout **layout, const char **warning,
                              sm_error *err);

static inline uint64_t sm_tiff_layout_bytes(uint64_t place_count)
{
    return sizeof(sm_tiff_layout) + place_count * sizeof(uint64_t);
}

/* All but its stamp. */
void sm_tiff_describe(const sm_tiff_layout *layout, bool big_endian, sm_array_info *info);

sm_status sm_tiff_fetch(const sm_tiff_layout *layout, const sm_array_info *info, sm_tiff_page *page,
                        sm_fetch *fetch, sm_error *err);
void sm_tiff_hint(const sm_tiff_layout *layout, const sm_array_info *info, sm_tiff_stream *stream,
                  sm_tiff_directory *directory, const uint64_t *index);
