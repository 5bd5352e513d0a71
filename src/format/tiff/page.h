/* One page of a TIFF file at a time, through libtiff. All local. */
#pragma once

#include "base/type.h"
#include "format/tiff/directory.h"

/* How a page is stored. Those of one array are equal in this, which has no padding. A *segment* is
 * a strip or a tile. */
typedef struct {
    uint64_t height, width;
    uint64_t planes, samples; /* a pixel's values lie in separate planes or together; one is 1 */
    uint64_t segment_height, segment_width;
    uint16_t tiled, bits, sample_format, compression;
    uint16_t predictor, photometric, fill_order, extra_samples;
} sm_tiff_form;

/* Starts zeroed, but for its stream. */
typedef struct {
    sm_tiff_stream stream;
    sm_tiff_directory directory;
    sm_tiff_form form;
    bool reduced; /* a thumbnail, a mask, or a level of a pyramid */

    struct tiff *library; /* is at a directory with this signature, if it is not NULL */
    uint64_t signature;
    uint64_t position, visits; /* the library's in the file, and to directories */
    bool decoding;
    sm_error failure; /* the first in the current call to the library */
} sm_tiff_page;

/* Goes to the page whose directory is at `offset`. */
sm_status sm_tiff_page_go(sm_tiff_page *page, uint64_t offset, sm_error *err);

/* Fails unless the current page can be decoded, and gives the type of its values. */
sm_status sm_tiff_page_check(sm_tiff_page *page, sm_type *type, sm_error *err);

/* Where a segment of a page of that form is stored. One that was left out has a size of 0. */
sm_status sm_tiff_locate(sm_tiff_stream *stream, const sm_tiff_directory *directory,
                         const sm_tiff_form *form, uint64_t segment, uint64_t *offset,
                         uint64_t *bytes, sm_error *err);

/* Gives whole rows in the machine's byte order. It may change `stored` for a while. */
sm_status sm_tiff_page_decode(sm_tiff_page *page, uint64_t segment, void *stored,
                              uint64_t stored_bytes, void *rows, uint64_t bytes, sm_error *err);

/* Frees what the library holds. The page can go to a directory again. */
void sm_tiff_page_release(sm_tiff_page *page);

uint64_t sm_tiff_segments_down(const sm_tiff_form *form);
uint64_t sm_tiff_segments_across(const sm_tiff_form *form);
uint64_t sm_tiff_segment_count(const sm_tiff_form *form);

/* Of a segment, once it is decoded. The last strip of a plane may have fewer rows. */
uint64_t sm_tiff_row_bytes(const sm_tiff_form *form);
uint64_t sm_tiff_segment_rows(const sm_tiff_form *form, uint64_t segment);

/* "lzw, predictor 2", or "none". */
sm_phrase sm_tiff_show_compression(const sm_tiff_form *form);
