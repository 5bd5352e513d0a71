/* Elementwise operations. Every value goes through the same code wherever it stands in its row, so
 * no bit depends on the shape of a cell. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

#if SM_LANES == 1
#define MATH(name, accuracy) name
#else
#include <sleef.h>
#if SM_LANES == 4
#define MATH(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
#define MATH(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#endif
#endif

#define TRUTH(test) SELECT(test, SPLAT(1), SPLAT(0))
#define IS_NAN(x) ((x) != SPLAT(0) + (x))

/* SLEEF's overflows near the end of the range. */
SM_INLINE vec log_of_one_plus(vec x)
{
    const vec logarithm = MATH(log1p, u10)(SELECT(x > 0x1p1000, x * 0x1p-64, x));
    return SELECT(x > 0x1p1000, logarithm + 64 * M_LN2, logarithm);
}

/* What each makes of the vectors x, y and z. */
#define EACH_VECTOR_OP(X)                                               \
    X(NEGATIVE, -x)                                                     \
    X(ABS, vec_of(bits_of(x) << 1 >> 1))                                \
    X(SIGN, SELECT(x > 0, SPLAT(1), SELECT(x < 0, SPLAT(-1), x + 0.0))) \
    X(FLOOR, ROUND(floor, TO_NEG_INF, x))                               \
    X(CEIL, ROUND(ceil, TO_POS_INF, x))                                 \
    X(TRUNC, ROUND(trunc, TO_ZERO, x))                                  \
    X(RINT, ROUND(rint, TO_NEAREST_INT, x))                             \
    X(SQRT, ROOT(x))                                                    \
    X(EXP, MATH(exp, u10)(x))                                           \
    X(EXPM1, MATH(expm1, u10)(x))                                       \
    X(LOG, MATH(log, u35)(x))                                           \
    X(LOG2, MATH(log2, u10)(x))                                         \
    X(LOG10, MATH(log10, u10)(x))                                       \
    X(LOG1P, log_of_one_plus(x))                                        \
    X(SIN, MATH(sin, u10)(x))                                           \
    X(COS, MATH(cos, u10)(x))                                           \
    X(TAN, MATH(tan, u10)(x))                                           \
    X(ARCSIN, MATH(asin, u10)(x))                                       \
    X(ARCCOS, MATH(acos, u10)(x))                                       \
    X(ARCTAN, MATH(atan, u10)(x))                                       \
    X(SINH, MATH(sinh, u10)(x))                                         \
    X(COSH, MATH(cosh, u10)(x))                                         \
    X(TANH, MATH(tanh, u10)(x))                                         \
    X(ADD, x + y)                                                       \
    X(SUBTRACT, x - y)                                                  \
    X(MULTIPLY, (x) * (y))                                              \
    X(DIVIDE, x / y)                                                    \
    X(POWER, MATH(pow, u10)(x, y))                                      \
    X(ARCTAN2, MATH(atan2, u10)(x, y))                                  \
    X(HYPOT, MATH(hypot, u05)(x, y))                                    \
    X(MINIMUM, SELECT(IS_NAN(x), x, LEAST(x, y)))                       \
    X(MAXIMUM, SELECT(IS_NAN(x), x, MOST(x, y)))                        \
    X(FMIN, SELECT(IS_NAN(y), x, LEAST(x, y)))                          \
    X(FMAX, SELECT(IS_NAN(y), x, MOST(x, y)))                           \
    X(EQUAL, TRUTH(x == y))                                             \
    X(NOT_EQUAL, TRUTH(x != y))                                         \
    X(LESS, TRUTH(x < y))                                               \
    X(LESS_EQUAL, TRUTH(x <= y))                                        \
    X(WHERE, SELECT(x != 0, y, z))

typedef vec vector_op(vec x, vec y, vec z);

SM_INLINE void apply_to_row(vector_op *op, int count, const sm_elementwise *job, size_t row,
                            unsigned repeating)
{
    const double *from[SM_MAX_OPERANDS];
    vec in[SM_MAX_OPERANDS] = {SPLAT(0), SPLAT(0), SPLAT(0)};
    for (int i = 0; i < count; i++) {
        from[i] = job->operands[i].values + row * job->operands[i].row_stride;
        in[i] = SPLAT(*from[i]);
    }
    const size_t columns = job->columns;
    double *to = job->result + row * columns;
    size_t c = 0;
    for (; c + SM_LANES <= columns; c += SM_LANES) {
        for (int i = 0; i < count; i++)
            if (!(repeating >> i & 1)) in[i] = load(from[i] + c, SM_LANES, SPLAT(1));
        store(to + c, SM_LANES, op(in[0], in[1], in[2]));
    }
    if (c == columns) return;
    for (int i = 0; i < count; i++)
        if (!(repeating >> i & 1)) in[i] = load(from[i] + c, columns - c, SPLAT(1));
    store(to + c, columns - c, op(in[0], in[1], in[2]));
}

SM_INLINE bool apply_to_vectors(vector_op *op, int count, const sm_elementwise *shared)
{
    const sm_elementwise job = *shared; /* a copy stays in registers */
    unsigned repeating = 0;
    for (int i = 0; i < count && count > 1; i++)
        repeating |= (unsigned)job.operands[i].repeats << i;
    for (size_t row = 0; row < job.rows; row++) apply_to_row(op, count, &job, row, repeating);
    return true;
}

#define DEFINE_VECTOR_OP(NAME, expression)                                         \
    SM_INLINE vec vector_##NAME(vec x, vec y, vec z)                               \
    {                                                                              \
        (void)y, (void)z;                                                          \
        return expression;                                                         \
    }                                                                              \
    static bool apply_##NAME(const sm_elementwise *job)                            \
    {                                                                              \
        return apply_to_vectors(vector_##NAME, sm_op_operands(SM_OP_##NAME), job); \
    }
/* Unless it optimises, GCC has _mm512_roundscale_pd as a macro that passes its mask as a char. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
EACH_VECTOR_OP(DEFINE_VECTOR_OP)
#pragma GCC diagnostic pop

/* The rest are written for one value at a time. */
typedef union {
    double real;
    int64_t integer;
    uint64_t bits;
} scalar;

/* Python's floor division and remainder, which take the sign of the divisor. */
SM_INLINE double divide_reals(double x, double y, bool remainder)
{
    double rest = fmod(x, y);
    if (y == 0) return remainder ? rest : x / y;
    double quotient = (x - rest) / y;
    if (rest != 0 && (rest < 0) != (y < 0)) rest += y, quotient -= 1;
    if (remainder) return rest == 0 ? copysign(0, y) : rest;
    return quotient == 0 ? copysign(0, x / y)
                         : floor(quotient) + (quotient - floor(quotient) > 0.5);
}

SM_INLINE bool divide_integers(int64_t x, int64_t y, bool remainder, int64_t *result)
{
    if (y == 0) return false;
    if (y == -1) return !__builtin_mul_overflow(x, remainder ? 0 : -1, result);
    const bool past = x % y != 0 && (x % y < 0) != (y < 0);
    *result = remainder ? x % y + (past ? y : 0) : x / y - past;
    return true;
}

SM_INLINE bool raise_integer(int64_t x, int64_t y, int64_t *result)
{
    for (*result = 1; y > 0; y /= 2) {
        if (y % 2 && __builtin_mul_overflow(*result, x, result)) return false;
        if (y > 1 && __builtin_mul_overflow(x, x, &x)) return false;
    }
    return y == 0;
}

/* Each sets r from x and y, and says whether that went well. */
#define EACH_SCALAR_OP(X)                                                          \
    X(FLOOR_DIVIDE, (r->real = divide_reals(x.real, y.real, false), true))         \
    X(REMAINDER, (r->real = divide_reals(x.real, y.real, true), true))             \
    X(INT_ADD, !__builtin_add_overflow(x.integer, y.integer, &r->integer))         \
    X(INT_SUBTRACT, !__builtin_sub_overflow(x.integer, y.integer, &r->integer))    \
    X(INT_MULTIPLY, !__builtin_mul_overflow(x.integer, y.integer, &r->integer))    \
    X(INT_FLOOR_DIVIDE, divide_integers(x.integer, y.integer, false, &r->integer)) \
    X(INT_REMAINDER, divide_integers(x.integer, y.integer, true, &r->integer))     \
    X(INT_POWER, raise_integer(x.integer, y.integer, &r->integer))                 \
    X(INT_EQUAL, (r->real = x.integer == y.integer, true))                         \
    X(INT_LESS, (r->real = x.integer < y.integer, true))                           \
    X(BIT_AND, (r->bits = x.bits & y.bits, true))                                  \
    X(BIT_OR, (r->bits = x.bits | y.bits, true))                                   \
    X(BIT_XOR, (r->bits = x.bits ^ y.bits, true))                                  \
    X(SHIFT_LEFT, (r->bits = y.bits < 64 ? x.bits << y.bits : 0, true))            \
    X(SHIFT_RIGHT, (r->integer = x.integer >> (y.bits < 64 ? y.bits : 63), true))  \
    X(SHIFT_RIGHT_LOGICAL, (r->bits = y.bits < 64 ? x.bits >> y.bits : 0, true))   \
    X(REQUIRE, (*r = y, x.real != 0))

typedef bool scalar_op(scalar x, scalar y, scalar *r);

SM_INLINE bool apply_to_scalars(scalar_op *op, const sm_elementwise *shared)
{
    const sm_elementwise job = *shared;
    bool fine = true;
    for (size_t row = 0; row < job.rows; row++) {
        for (size_t c = 0; c < job.columns; c++) {
            scalar in[2], result = {0};
            for (int i = 0; i < 2; i++)
                memcpy(&in[i],
                       job.operands[i].values + row * job.operands[i].row_stride +
                           (job.operands[i].repeats ? 0 : c),
                       sizeof(scalar));
            fine &= op(in[0], in[1], &result);
            memcpy(job.result + row * job.columns + c, &result, sizeof result);
        }
    }
    return fine;
}

#define DEFINE_SCALAR_OP(NAME, expression)                      \
    SM_INLINE bool scalar_##NAME(scalar x, scalar y, scalar *r) \
    {                                                           \
        return expression;                                      \
    }                                                           \
    static bool apply_##NAME(const sm_elementwise *job)         \
    {                                                           \
        return apply_to_scalars(scalar_##NAME, job);            \
    }
EACH_SCALAR_OP(DEFINE_SCALAR_OP)

static void use_elementwise(sm_kernels *kernels)
{
#define USE_OP(NAME, ...) kernels->elementwise[SM_OP_##NAME] = apply_##NAME;
    EACH_VECTOR_OP(USE_OP)
    EACH_SCALAR_OP(USE_OP)
}
