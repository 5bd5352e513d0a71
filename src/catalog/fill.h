/* Reading and comparing the values of views. All local. */
#pragma once

#include "base/checked.h"
#include "catalog/view.h"

/* Fills a slab of the view, in any type that holds the view's. */
sm_status sm_view_fill(sm_reader *reader, const sm_view *view, const sm_slab *to, sm_error *err);

/* Tells the kernel that `box` is next. */
void sm_view_hint(sm_reader *reader, const sm_view *view, const sm_box *box);

/* All strings of a view of text, in C order. They live in `arena`. */
sm_status sm_view_texts(sm_reader *reader, const sm_view *view, sm_arena *arena,
                        const char ***texts, sm_error *err);

/* Where two views of one shape differ by more than rounding. */
typedef struct {
    bool found;
    sm_phrase what; /* "30 at position 0, not 10" */
} sm_difference;

sm_status sm_view_compare(sm_reader *reader, const sm_view *view, const sm_view *wanted,
                          sm_difference *difference, sm_error *err);
