/* The chain of a TIFF file's directories. libtiff takes a tenth of a millisecond for each, and
 * hides a second description, which tifffile writes. So they are skimmed here, and libtiff is asked
 * only about one that differs from the last in more than the places of its values. All local. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "storage/storage.h"

enum { SM_TIFF_WINDOWS = 6, SM_TIFF_WINDOW_BYTES = 4096, SM_TIFF_MAX_PAGES = 10 * 1000 * 1000 };

typedef struct {
    uint64_t start, bytes;
    unsigned char data[SM_TIFF_WINDOW_BYTES];
} sm_tiff_window;

/* Reads a file through a few windows, as directories are read in many small parts. */
typedef struct {
    const sm_blob *blob;
    bool big_endian, bigtiff;
    uint64_t first_directory;
    uint64_t refills;
    sm_tiff_window windows[SM_TIFF_WINDOWS];
} sm_tiff_stream;

/* Where a tag's values are. All zeros if it is absent. */
typedef struct {
    uint64_t offset, count, item_bytes;
} sm_tiff_tag;

typedef struct {
    uint64_t offset, next;      /* its own, and the next one's or 0 */
    uint64_t signature;         /* of the tags that say what the page holds and how it is encoded */
    uint64_t predictor;         /* 1 for none; libtiff drops one that does not go with the codec */
    sm_tiff_tag offsets, sizes; /* of the strips or tiles */
    sm_tiff_tag descriptions[2], nodata;
    const char *foreign; /* the name of a format that only borrows TIFF's frame, or NULL */
    bool instrument;     /* an instrument's own tag says how the pages are arranged */
} sm_tiff_directory;

/* Reads the file's header. The blob is borrowed. */
sm_status sm_tiff_stream_begin(const sm_blob *blob, sm_tiff_stream *stream, sm_error *err);

/* Fails, saying that the file is cut short, unless it has these bytes. */
sm_status sm_tiff_check_inside(const sm_tiff_stream *stream, uint64_t bytes, uint64_t offset,
                               sm_error *err);
sm_status sm_tiff_read(sm_tiff_stream *stream, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err);

sm_status sm_tiff_read_item(sm_tiff_stream *stream, sm_tiff_tag tag, uint64_t index,
                            uint64_t *number, sm_error *err);

/* Gives UTF-8, which is empty for a tag that is absent. */
sm_status sm_tiff_read_text(sm_tiff_stream *stream, sm_tiff_tag tag, sm_arena *arena,
                            const char **text, sm_error *err);

/* Does nothing if `directory`, which starts zeroed, is that one already. */
sm_status sm_tiff_read_directory(sm_tiff_stream *stream, uint64_t offset,
                                 sm_tiff_directory *directory, sm_error *err);

/* Appends the offset of each directory, as a uint64_t. */
sm_status sm_tiff_walk(sm_tiff_stream *stream, sm_text *offsets, sm_error *err);
