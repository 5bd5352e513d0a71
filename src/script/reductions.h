/* NumPy's reductions on nodes, which keep track of dtypes. All local. */
#pragma once

#include "script/grouping.h"

/* As sm_node_reduce, for any statistic of one array. It is exact for integers. */
sm_operand sm_reduce_operand(sm_graph *graph, sm_operand x, sm_axes axes, sm_statistic statistic);

/* A sum of floats in which NaN is not skipped. */
static inline const sm_node *sm_sum(sm_graph *graph, const sm_node *x, sm_axes axes)
{
    return sm_node_reduce(graph, sm_node_cast(graph, x, SM_FLOAT64), axes,
                          (sm_statistic){.kind = SM_STATISTIC_SUM}, NULL);
}

/* One value, in the shape that a reduction of x has. */
const sm_node *sm_repeat_reduced(sm_graph *graph, double value, const sm_node *x, sm_axes axes);

/* What a call of a reducing function asks for. */
typedef struct {
    sm_variable x;
    sm_axes axes;
    sm_statistic statistic;
    const sm_grouping *grouping;     /* or NULL */
    const sm_coarsening *coarsening; /* or NULL; x is its blocks */
} sm_reduction_call;

/* Added to a row's variant for NumPy's nan forms. */
enum { SM_SKIPNA = 256 };

/* Reads the array and the arguments axis, dim and skipna. The row's variant is the statistic. */
sm_status sm_reduction_read(const sm_call *call, sm_reduction_call *asked);

/* The values of what is asked, or of another statistic along the same axes. */
sm_operand sm_reduce_as(sm_graph *graph, const sm_reduction_call *asked, sm_statistic_kind kind);

/* Gives the values the labels that are left, by the argument keepdims. */
sm_status sm_return_reduced(const sm_call *call, sm_reduction_call *asked, sm_operand values,
                            sm_operation operation, sm_object *result);
