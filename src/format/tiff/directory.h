/* The chain of a TIFF file's directories, and what libtiff hides of each: a second description,
 * which tifffile writes, and tags that it passes over. All local. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "storage/storage.h"

enum { SM_TIFF_WINDOW_BYTES = 4096, SM_TIFF_MAX_PAGES = 10 * 1000 * 1000 };

/* Reads a file through a window, as directories are read in many small parts. */
typedef struct {
    const sm_blob *blob;
    bool big_endian, bigtiff;
    uint64_t first_directory;
    uint64_t window_start, window_bytes;
    unsigned char window[SM_TIFF_WINDOW_BYTES];
} sm_tiff_stream;

/* Where a tag's text is. */
typedef struct {
    uint64_t offset, bytes;
} sm_tiff_text;

typedef struct {
    uint64_t next;      /* 0 after the last */
    uint64_t segments;  /* the strips or tiles for which it has both an offset and a size */
    uint64_t predictor; /* 1 for none */
    sm_tiff_text descriptions[2], nodata;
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

/* Gives UTF-8, which is empty for a tag that is absent. */
sm_status sm_tiff_read_text(sm_tiff_stream *stream, sm_tiff_text where, sm_arena *arena,
                            const char **text, sm_error *err);

sm_status sm_tiff_read_directory(sm_tiff_stream *stream, uint64_t offset,
                                 sm_tiff_directory *directory, sm_error *err);

/* Appends the offset of each directory, as a uint64_t. */
sm_status sm_tiff_walk(sm_tiff_stream *stream, sm_text *offsets, sm_error *err);
