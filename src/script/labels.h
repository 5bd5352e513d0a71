/* Values that are looked up, compared and sorted while planning: numbers, times and strings alike.
 * All local. */
#pragma once

#include "script/times.h"

typedef enum { SM_NUMBERS, SM_DATES, SM_DURATIONS, SM_STRINGS } sm_label_kind;

typedef struct {
    long double number; /* nanoseconds for times, which count from 1970; NaN if it is missing */
    const char *text;   /* NULL but for a string */
} sm_label;

typedef struct {
    sm_label_kind kind;
    sm_type dtype;
    uint64_t count;
    const sm_node *values; /* a constant of eight bytes for each label */
    sm_time_units units;   /* of dates; durations have only its unit */
} sm_labels;

/* Computes x now. */
sm_status sm_labels_read(const sm_call *call, const sm_variable *x, sm_labels *labels);

/* In C order. */
sm_label sm_label_at(const sm_labels *labels, uint64_t i);

/* Orders like strcmp. Missing ones are equal, and come last. */
int sm_label_compare(sm_label a, sm_label b);

sm_phrase sm_show_label(const sm_labels *labels, sm_label label);

/* As sm_to_array, but a string is an array too. */
sm_status sm_to_label_array(const sm_call *call, sm_object object, sm_variable *x);

/* The same for labels that are to be found in a coordinate, so they must be of its kind. Strings
 * spell dates or durations where it holds those. */
sm_status sm_to_labels_like(const sm_call *call, sm_object object, const sm_variable *coordinate,
                            sm_variable *x);

/* The nanoseconds in the unit of the type that xarray gives these durations: timedelta64[s], say.
 */
uint64_t sm_timedelta_unit(const sm_variable *durations);

/* The nanoseconds in a string such as "6h". */
sm_status sm_to_duration(const sm_call *call, sm_object object, long double *nanoseconds);

/* The nanoseconds that such a string covers as the end of a slice, as in pandas: its unit, or the
 * finer one that a fraction needs. */
int64_t sm_duration_resolution(const char *text);

/* The time that a string stands for in the calendar of these dates. */
sm_status sm_to_period(const sm_call *call, const char *text, sm_calendar calendar,
                       sm_period *period);

/* Gives an axis the name of the 1-D DataArray that it was selected by, and x those of that one's
 * coordinates that `before` lacks. `axis` is -1 for an indexer without axes. */
sm_status sm_variable_follow(const sm_call *call, sm_variable *x, int axis,
                             const sm_variable *indexer, const sm_variable *before);

/* ---- In order. A label's rank is its place among the sorted ones. ---- */

typedef struct {
    sm_labels labels;
    int direction; /* 1 if none is below the one before it, else -1 if none is above, or 0 */
    bool unique;
    const int64_t *order; /* the position of each rank, if there is no direction */
} sm_sorted_labels;

sm_status sm_labels_sort(const sm_call *call, const sm_variable *x, sm_sorted_labels *sorted);

uint64_t sm_position_of_rank(const sm_sorted_labels *sorted, uint64_t rank);
sm_label sm_label_of_rank(const sm_sorted_labels *sorted, uint64_t rank);

/* How many are below the label, or `also_equal` to it. */
uint64_t sm_labels_below(const sm_sorted_labels *sorted, sm_label label, bool also_equal);

/* As numpy.lexsort, but the first key counts most. The keys have one length. */
sm_status sm_labels_order(const sm_call *call, const sm_labels *keys, size_t key_count,
                          int64_t **order);

/* If either operand holds times or strings, makes both arrays of numbers that compare as they do.
 */
sm_status sm_make_comparable(const sm_call *call, sm_object pair[2]);
