/* The table of what `compute` can call. A function is a row, whose builder makes nodes. All local.
 *
 * The message of a failure has no place: the interpreter adds the line and the column. */
#pragma once

#include "script/object.h"

enum { SM_MAX_PARAMETERS = 12 };

typedef struct sm_call sm_call;
typedef sm_status sm_builder(const sm_call *call, sm_object *result);

/* What a function does with a DataArray. */
typedef enum {
    SM_KEEPS_LABELS,
    SM_DROPS_LABELS,
    SM_REFUSES_LABELS /* in Python it fails, or leaves labels on the wrong axes */
} sm_labelling;

typedef struct sm_function {
    const char *names; /* "np.sum ndarray.sum"; Python's built-in functions have no prefix */

    /* As in Python: "a, axis=None, *, keepdims=False". A method's first is its array. NULL for an
     * attribute, which is not called. */
    const char *parameters;
    sm_builder *build;
    int variant; /* tells the builder which of its functions this is */
    sm_labelling labelling;
} sm_function;

struct sm_call {
    sm_graph *graph;
    sm_error *err;
    const sm_function *function; /* NULL in an index, which keeps labels */
    sm_object arguments[SM_MAX_PARAMETERS];
};

#define sm_call_fail(call, ...) sm_fail((call)->err, SM_INVALID, __VA_ARGS__)

/* Each list ends with a row without names, and the list of lists with NULL. */
extern const sm_function sm_elementwise_functions[], sm_masking_functions[],
    sm_creation_functions[], sm_property_functions[], sm_indexing_functions[], sm_shape_functions[],
    sm_joining_functions[], sm_reduction_functions[], sm_weighted_functions[],
    sm_covariance_functions[], sm_matrix_functions[];
extern const sm_function sm_time_functions[], sm_labelling_functions[], sm_selection_functions[],
    sm_weighting_functions[], sm_fitting_functions[], sm_interpolation_functions[];
extern const sm_function sm_rolling_functions[], sm_difference_functions[], sm_gradient_functions[],
    sm_filter_design_functions[], sm_filter_functions[], sm_spectrum_functions[],
    sm_smoothing_functions[];
extern const sm_function sm_groupby_functions[], sm_resample_functions[], sm_coarsen_functions[],
    sm_quantile_functions[], sm_histogram_functions[];
extern const sm_function *const sm_function_lists[];

/* The row of `owner.name`, or NULL. The owner is a module, a class or "". */
const sm_function *sm_function_find(const char *owner, const char *name);

/* Offers all of the owner's names. */
void sm_function_suggest(const char *owner, sm_suggestion *suggestion);

/* Gives each parameter of the call's function its argument or its default. `keywords` is a dict. If
 * the failure is a keyword's, `*culprit` becomes that keyword. */
sm_status sm_call_bind(sm_call *call, const sm_object *positional, size_t count, sm_object keywords,
                       const char **culprit);

/* None if the function has no such parameter, so functions that differ can share a builder. */
sm_object sm_argument(const sm_call *call, const char *name);

/* An argument whose default is True or False. */
bool sm_flag(const sm_call *call, const char *name);

/* Zeroed room for an amount that the lines choose, which counts against the budget. */
sm_status sm_call_reserve(const sm_call *call, uint64_t count, uint64_t item_bytes, void *pointer);
#define SM_RESERVE(call, pointer, count) \
    sm_call_reserve(call, count, sizeof(__typeof__(*(pointer))[1]), &(pointer))

/* These copy what they are given. */
sm_status sm_return_array(const sm_call *call, const sm_variable *x, sm_object *result);
sm_status sm_return_instance(const sm_call *call, const char *class_name, const void *state,
                             size_t state_bytes, sm_object *result);
sm_status sm_return_items(const sm_call *call, sm_object_kind kind, const sm_object *items,
                          size_t count, sm_object *result);
