/* A view is an array made of many files' arrays. It maps each of its axes to positions in them, so
 * that selecting, transposing, stacking and joining cost one strided copy. Every call is local, and
 * none does I/O. */
#pragma once

#include "catalog/files.h"
#include "catalog/series.h"

enum { SM_FROM_FILES = -1, SM_FROM_DATASETS = -2 };

typedef struct {
    int source;   /* an axis of the series, or the stack of files or of datasets */
    sm_pick pick; /* among the positions that input.select and joining leave */
} sm_view_axis;

typedef struct {
    sm_files files;
    const sm_series *series;
    size_t series_count;
    const sm_recipe *recipe; /* for generated values, */
    const void *memory;      /* or ones that are at hand */

    sm_type type;
    bool unpacked;
    bool screened; /* unpacking warns of values that may be no numbers */
    int ndim;
    sm_view_axis axes[SM_MAX_DIMS]; /* an axis of the series that is not here has one position */
    int file_axis;                  /* along which files follow one another, or -1 */
    const uint64_t *starts;         /* there, of each file and of the end; NULL for a stack */
} sm_view;

sm_box sm_view_box(const sm_view *view);

/* A view of one file's part of a series, unpacked, with input.select applied. It points at
 * `*one`, `*path` and `*variant`. */
sm_status sm_view_of_one(const sm_series *series, const char *const *path,
                         const sm_variant **variant, sm_series *one, sm_view *view, sm_error *err);

/* Makes strings of a view of characters whose last axis is their letters. */
void sm_view_as_text(sm_view *view);

/* What the arrays of a view have in common. */
typedef struct {
    sm_type stored, unpacked;     /* promoted over all */
    bool plain;                   /* the attributes of none ask for unpacking */
    bool agree;                   /* one unpacking serves the stored values of all, */
    bool alike;                   /* and finds just the same ones missing or doubtful */
    bool same_scale;              /* a stored number that is not missing means the same in all */
    sm_default_fill default_fill; /* the most that it is in any */
    bool not_a_time, ranged;      /* as in sm_unpacking, for some */
    bool masked, compressed;      /* some are */
    uint64_t chunk_bytes, work_bytes; /* the most that any needs */
} sm_view_traits;

sm_view_traits sm_view_survey(const sm_view *view);

/* The part of a box that one file's array fills. */
typedef struct {
    sm_box box;
    sm_origin origin;
    sm_pick picks[SM_MAX_DIMS]; /* these two by the origin's axes */
    int view_axis[SM_MAX_DIMS]; /* or -1 */
} sm_piece;

/* Starts zeroed. */
typedef struct {
    uint64_t along_files, along_datasets;
} sm_piece_cursor;

/* The list entries that a piece's picks may need. */
uint64_t sm_view_room(const sm_view *view);

/* Gives the next piece of `box`, or false. Lists in its picks are made in `room`. */
bool sm_view_next_piece(const sm_view *view, const sm_box *box, sm_piece_cursor *cursor,
                        int64_t *room, sm_piece *piece);

/* Opening an object takes as long as a request, so this many are sent for ahead. */
enum { SM_FILES_AHEAD = 16 };

/* Hints the objects that come after a piece's. */
void sm_view_hint_files(const sm_view *view, const sm_piece *piece);

/* The piece's part of a slab of the view, with the origin's axes. */
sm_slab sm_piece_slab(const sm_piece *piece, const sm_slab *slab);
