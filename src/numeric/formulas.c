#include "numeric/formulas.h"

#include <float.h>
#include <math.h>

/* Every NaN that is stored is this one, whatever bits the arithmetic left in it. */
static double nan_because(unsigned reason, unsigned *why)
{
    *why |= reason;
    return NAN;
}

static double checked(double value, unsigned *why)
{
    return isnan(value) ? nan_because(SM_WHY_NOT_FINITE, why) : value;
}

static double per_degree(const sm_statistic *statistic, double sum, double count, unsigned *why)
{
    if (isnan(sum) || count > statistic->ddof) return checked(sum / (count - statistic->ddof), why);
    /* NumPy divides by zero here, except in its functions that skip NaN. */
    *why |= SM_WHY_TOO_FEW;
    return statistic->skipna || sum == 0 ? NAN : copysign(INFINITY, sum);
}

double sm_statistic_of(const sm_statistic *statistic, const sm_summary *summary, unsigned *why)
{
    if (statistic->kind == SM_STATISTIC_COUNT) return summary->present;
    if (!statistic->skipna && summary->present < summary->length)
        return nan_because(SM_WHY_NOT_FINITE, why);
    if (summary->present == 0) return nan_because(SM_WHY_EMPTY, why);

    const double squares = summary->squares < 0 ? 0 : summary->squares;
    switch (statistic->kind) {
    case SM_STATISTIC_MEAN: return checked(summary->mean, why);
    case SM_STATISTIC_SUM: return checked(summary->sum, why);
    case SM_STATISTIC_MIN: return summary->low;
    case SM_STATISTIC_MAX: return summary->high;
    case SM_STATISTIC_VAR: return per_degree(statistic, squares, summary->present, why);
    default: break;
    }
    const double deviation = sqrt(per_degree(statistic, squares, summary->present, why));
    if (statistic->kind == SM_STATISTIC_STD || deviation != 0) return deviation;
    *why |= SM_WHY_CONSTANT;
    return 1;
}

double sm_statistic_of_pair(const sm_statistic *statistic, double count, double products,
                            double x_norm, double y_norm, bool diagonal, unsigned *why)
{
    if (count == 0) return nan_because(SM_WHY_EMPTY, why);
    const bool constant = x_norm == 0 || y_norm == 0;
    /* The rounding of the other variable's mean leaves a trace in a constant's products. */
    if (constant && isfinite(products)) products = 0;
    if (statistic->kind == SM_STATISTIC_COV) return per_degree(statistic, products, count, why);
    if (!isfinite(products) || !isfinite(x_norm) || !isfinite(y_norm))
        return nan_because(SM_WHY_NOT_FINITE, why);
    if (constant) return nan_because(count < 2 ? SM_WHY_TOO_FEW : SM_WHY_CONSTANT, why);
    const double r = diagonal ? 1 : products / (x_norm * y_norm);
    return r > 1 ? 1 : r < -1 ? -1 : r;
}

void sm_statistic_of_pairs(const sm_kernels *kernels, const sm_statistic *statistic, double count,
                           double *products, double x_norm, const double *y_norms, size_t length,
                           unsigned *why)
{
    /* With nothing to warn of, the loops have no branch and become vector code. */
    const bool cov = statistic->kind == SM_STATISTIC_COV;
    const bool odd = !(count > fmax(0, statistic->ddof) && x_norm > 0 && isfinite(x_norm)) ||
                     kernels->count_numbers(y_norms, length) < length ||
                     kernels->count_numbers(products, length) < length ||
                     kernels->any_outside(y_norms, length, DBL_TRUE_MIN, DBL_MAX) ||
                     kernels->any_outside(products, length, -DBL_MAX, DBL_MAX);
    if (odd) {
        for (size_t j = 0; j < length; j++)
            products[j] =
                sm_statistic_of_pair(statistic, count, products[j], x_norm, y_norms[j], false, why);
    } else if (cov) {
        for (size_t j = 0; j < length; j++) products[j] /= count - statistic->ddof;
    } else {
        for (size_t j = 0; j < length; j++) products[j] /= x_norm * y_norms[j];
        kernels->clip(products, length, -1, 1);
    }
}
