/* NumPy's arithmetic on nodes, which keeps track of dtypes. Operands are real numbers, and are
 * broadcast by position. A failure gives a NULL node, as the graph's constructors do.
 *
 * Integers are computed as float64 while their bound shows that this is exact, and else as int64.
 * All local. */
#pragma once

#include "script/variable.h"

typedef struct {
    const sm_node *node;
    sm_type dtype;
    double bound; /* as in sm_variable */
} sm_operand;

static inline sm_operand sm_operand_of(const sm_variable *x)
{
    return (sm_operand){x->node, x->dtype, x->bound};
}

/* An ndarray without attributes. */
static inline sm_variable sm_variable_of_operand(sm_operand values)
{
    return (sm_variable){.node = values.node, .dtype = values.dtype, .bound = values.bound};
}

static inline void sm_variable_set(sm_variable *x, sm_operand values)
{
    x->node = values.node;
    x->dtype = values.dtype;
    x->bound = values.bound;
}

static inline sm_operand sm_bool_operand(const sm_node *node)
{
    return (sm_operand){node, SM_BOOL, 1};
}

/* The dtype of a function that gives floats. */
static inline sm_type sm_float_type(sm_type type)
{
    return sm_type_is_float(type) ? type : SM_FLOAT64;
}

/* As numpy.result_type, but what an integer and a float give has 64 bits in each part. */
sm_type sm_result_type(sm_type a, sm_type b);

/* Whether the type holds the value, after rounding. */
bool sm_type_holds(sm_type type, long double value);

/* A constant, which an integer dtype must hold. A float is not rounded to its dtype. */
sm_operand sm_scalar(sm_graph *graph, long double value, sm_type dtype);

/* 0, 1, 2, ... as int64, along `axis` of `ndim`. */
sm_operand sm_positions(sm_graph *graph, uint64_t length, int axis, int ndim);

/* Whether it is one number, or that number repeated. */
bool sm_is_constant(sm_operand x, long double *value);

/* The type in which the values are computed with: float64 unless that may lose a digit. */
sm_type sm_working_type(sm_operand x);

/* Whether it is not NaN. */
static inline const sm_node *sm_is_present(sm_graph *graph, const sm_node *x)
{
    return sm_node_binary(graph, SM_OP_EQUAL, x, x);
}

/* x != 0. */
const sm_node *sm_truth(sm_graph *graph, sm_operand x);
const sm_node *sm_not(sm_graph *graph, const sm_node *truth);

/* For SM_OP_ADD to SM_OP_FMAX. Bools cannot be subtracted from one another. */
sm_operand sm_arithmetic(sm_graph *graph, sm_op op, sm_operand x, sm_operand y);

/* For SM_OP_EQUAL to SM_OP_LESS_EQUAL. It is exact for any two integers. */
const sm_node *sm_compare_operands(sm_graph *graph, sm_op op, sm_operand x, sm_operand y);

/* For SM_OP_BIT_AND to SM_OP_SHIFT_RIGHT, of operands whose result type is no float. */
sm_operand sm_bitwise(sm_graph *graph, sm_op op, sm_operand x, sm_operand y);

/* Turns uint64 into int64 of the same order, or back. */
const sm_node *sm_flip_sign_bit(sm_graph *graph, const sm_node *x, sm_type type);

sm_operand sm_where(sm_graph *graph, const sm_node *truth, sm_operand yes, sm_operand no);

/* As ndarray.astype, but a value that an integer type cannot hold fails the run. */
sm_operand sm_astype(sm_graph *graph, sm_operand x, sm_type dtype);
