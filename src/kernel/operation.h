/* Elementwise operations on values of eight bytes. Each means the NumPy function of its name.
 * Truth values are the float64 numbers 0 and 1. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    /* Of one float64. */
    SM_OP_NEGATIVE,
    SM_OP_ABS,
    SM_OP_SIGN,
    SM_OP_FLOOR,
    SM_OP_CEIL,
    SM_OP_TRUNC,
    SM_OP_RINT,
    SM_OP_SQRT,
    SM_OP_EXP,
    SM_OP_EXPM1,
    SM_OP_LOG,
    SM_OP_LOG2,
    SM_OP_LOG10,
    SM_OP_LOG1P,
    SM_OP_SIN,
    SM_OP_COS,
    SM_OP_TAN,
    SM_OP_ARCSIN,
    SM_OP_ARCCOS,
    SM_OP_ARCTAN,
    SM_OP_SINH,
    SM_OP_COSH,
    SM_OP_TANH,

    /* Of two. */
    SM_OP_ADD,
    SM_OP_SUBTRACT,
    SM_OP_MULTIPLY,
    SM_OP_DIVIDE,
    SM_OP_FLOOR_DIVIDE,
    SM_OP_REMAINDER,
    SM_OP_POWER,
    SM_OP_ARCTAN2,
    SM_OP_HYPOT,
    SM_OP_MINIMUM,
    SM_OP_MAXIMUM,
    SM_OP_FMIN,
    SM_OP_FMAX,
    SM_OP_EQUAL,
    SM_OP_NOT_EQUAL,
    SM_OP_LESS,
    SM_OP_LESS_EQUAL,

    /* Of two int64. They fail on overflow, a divisor of 0 and a negative exponent. */
    SM_OP_INT_ADD,
    SM_OP_INT_SUBTRACT,
    SM_OP_INT_MULTIPLY,
    SM_OP_INT_FLOOR_DIVIDE,
    SM_OP_INT_REMAINDER,
    SM_OP_INT_POWER,

    /* Of two int64, giving a truth value. */
    SM_OP_INT_EQUAL,
    SM_OP_INT_LESS,

    /* Of two words, each int64 or uint64, giving the first's type. A shift by a negative number, or
     * by 64 or more, shifts all bits out. */
    SM_OP_BIT_AND,
    SM_OP_BIT_OR,
    SM_OP_BIT_XOR,
    SM_OP_SHIFT_LEFT,
    SM_OP_SHIFT_RIGHT,         /* repeats the sign bit */
    SM_OP_SHIFT_RIGHT_LOGICAL, /* shifts zeros in */

    /* Of a truth value and two values of one type. */
    SM_OP_WHERE,

    /* Gives its second operand, and fails where its first is false. */
    SM_OP_REQUIRE,

    SM_OP_COUNT
} sm_op;

enum { SM_MAX_OPERANDS = 3 };

static inline int sm_op_operands(sm_op op)
{
    return op < SM_OP_ADD ? 1 : op == SM_OP_WHERE ? 3 : 2;
}

/* The dense matrix that an operation fills, and its operands. The result may be one of them. */
typedef struct {
    double *result;
    size_t rows, columns;
    struct {
        const double *values;
        size_t row_stride; /* in values */
        bool repeats;      /* one value serves a whole row */
    } operands[SM_MAX_OPERANDS];
} sm_elementwise;

/* Gives false if the operation fails for some value. */
typedef bool sm_elementwise_kernel(const sm_elementwise *job);
