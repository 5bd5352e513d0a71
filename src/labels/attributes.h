/* What the known attributes mean: which operations keep each true, and which must agree between
 * joined files. An attribute that is not known is carried. All local. */
#pragma once

#include "base/attr.h"
#include "base/text.h"

/* What is done to an array, as far as its attributes can tell. */
typedef enum {
    SM_COPIED,     /* out of its files, which may be concatenated; every array begins with this */
    SM_MOVED,      /* every value stays, on other axes: transposed, reshaped, stacked, broadcast */
    SM_SELECTED,   /* sliced, strided or reordered */
    SM_UNPACKED,   /* by its packing and missing values; sm_attrs_unpacked also keeps the ranges */
    SM_CAST,       /* given another type */
    SM_MASKED,     /* some values replaced: masked, filled or clipped */
    SM_SHIFTED,    /* by a plain number */
    SM_SCALED,     /* or put through any other function */
    SM_ADDED,      /* to another array */
    SM_SUBTRACTED, /* one array from another */
    SM_AVERAGED,   /* a mean, median or quantile */
    SM_SUMMED,
    SM_EXTREME,
    SM_DEVIATION,
    SM_REDUCED /* a variance, a count or any other reduction */
} sm_operation;

/* Gives the attributes that are still true after an operation, as a new list in `arena` that
 * borrows their values. `result` may be `attrs`. Variables share their lists, so SM_COPIED is also
 * how one gets a list to change.
 *
 * `other` is NULL, or the attributes of a second array: the one that is added or subtracted, or
 * that values are also taken from, as by a concatenation or a `where`. Only what both share stays.
 */
sm_status sm_attrs_after(const sm_attrs *attrs, sm_operation operation, const sm_attrs *other,
                         sm_arena *arena, sm_attrs *result, sm_error *err);

/* Whether the attribute only records how a file was made, so that no user need hear of it. */
bool sm_attr_is_bookkeeping(const char *name);

enum { SM_DISPUTES_NAMED = 12 };

/* The attributes on which joined files disagree. Starts zeroed, and holds no pointers. */
typedef struct {
    uint64_t untrue; /* rows of the table, whose attributes the joined array cannot have */
    uint64_t count;  /* of those to warn of; one more than are named if there are too many */
    char names[SM_DISPUTES_NAMED][48];
} sm_disputes;

/* Holds an array's attributes against those in the first file. Fails where its values mean
 * something else. Units, calendars and packing, which can be converted, are not looked at. */
sm_status sm_attrs_match(const sm_attrs *attrs, const sm_attrs *first, sm_disputes *disputes,
                         sm_error *err);

/* Names an attribute in the disputes, unless it is bookkeeping or sums up its own file. */
void sm_disputes_add(sm_disputes *disputes, const char *name);

/* Continues `disputes` with those of later files. */
void sm_disputes_append(sm_disputes *disputes, const sm_disputes *later);

/* Removes from the first file's attributes those that are not true of the joined array. */
void sm_disputes_settle(const sm_disputes *disputes, sm_attrs *attrs);

/* Appends "'gain', 'operator'". */
void sm_disputes_print(sm_text *text, const sm_disputes *disputes);
