/* Sums that do not depend on order, and the centered sums that are read from them. */
#include "draw.h"
#include "numeric/panel.h"
#include "numeric/reducer.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TERMS = 200 };

/* Of either sign, and below 2^exponent by up to `range` binary orders. */
static double any_double(int exponent, unsigned range)
{
    const double fraction = (double)(int64_t)draw() * 0x1p-63;
    return ldexp(fraction, exponent - (int)(draw() % range));
}

static long double sum_of(const double *terms, size_t count)
{
    sm_exact sum = {0};
    for (size_t i = 0; i < count; i++) sm_exact_add(&sum, terms[i]);
    return sm_exact_value(&sum);
}

static void one_term_comes_back_unchanged(void **state)
{
    (void)state;
    const double edges[] = {0, DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN, -DBL_TRUE_MIN};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        assert_true(sum_of(&edges[i], 1) == edges[i]);
    for (int i = 0; i < 20000; i++) {
        const double term = any_double(1023, 2100);
        assert_true(sum_of(&term, 1) == term);
    }
}

static void terms_that_cancel_leave_a_small_one_whole(void **state)
{
    (void)state;
    for (int exponent = -900; exponent < 1000; exponent += 7) {
        double terms[TERMS + 1] = {ldexp(M_PI, exponent - 138)};
        for (size_t i = 1; i <= TERMS / 2; i++) {
            terms[i] = any_double(exponent, 100);
            terms[TERMS + 1 - i] = -terms[i];
        }
        assert_true(sum_of(terms, TERMS + 1) == terms[0]);
    }
}

/* The terms span more bits than are kept, so which are dropped must not depend on order either. */
static void order_and_grouping_change_no_digit(void **state)
{
    (void)state;
    for (int trial = 0; trial < 500; trial++) {
        double terms[TERMS];
        sm_exact whole = {0}, merged = {0}, parts[7] = {0};
        for (size_t i = 0; i < TERMS; i++) {
            terms[i] = any_double(400, 1 + (unsigned)trial * 2);
            sm_exact_add(&whole, terms[i]);
        }
        for (size_t left = TERMS; left > 0; left--) {
            const size_t at = draw() % left;
            sm_exact_add(&parts[draw() % 6], terms[at]);
            terms[at] = terms[left - 1];
        }
        for (int i = 0; i < 7; i++) sm_exact_merge(&merged, &parts[(i + trial) % 7]);
        assert_memory_equal(&merged, &whole, sizeof whole);
    }
}

static void products_are_not_rounded(void **state)
{
    (void)state;
    for (int i = 0; i < 20000; i++) {
        const double a = any_double(300, 600), b = any_double(300, 600);
        sm_exact sum = {0};
        sm_exact_add_product(&sum, a, b);
        sm_exact_add(&sum, -(a * b));
        assert_true(sm_exact_value(&sum) == fma(a, b, -(a * b)));
    }
}

static void sums_and_products_outgrow_a_double(void **state)
{
    (void)state;
    assert_true(sum_of((double[]){DBL_MAX, DBL_MAX, -DBL_MAX}, 3) == DBL_MAX);
    sm_exact large = {0}, small = {0};
    sm_exact_add_product(&large, 0x1p1023, -0x1p1023);
    sm_exact_add_product(&small, DBL_TRUE_MIN, DBL_TRUE_MIN);
    assert_true(sm_exact_value(&large) == -0x1p2046L);
    assert_true(sm_exact_value(&small) == 0x1p-2148L);
}

static void nan_and_infinity_act_as_in_a_plain_sum(void **state)
{
    (void)state;
    assert_true(sum_of((double[]){1, INFINITY, INFINITY}, 3) == INFINITY);
    assert_true(sum_of((double[]){-INFINITY, DBL_MAX}, 2) == -INFINITY);
    assert_true(isnan(sum_of((double[]){INFINITY, 1, -INFINITY}, 3)));
    sm_exact sum = {0}, other = {0};
    sm_exact_add(&sum, 1);
    sm_exact_add_product(&other, 0, INFINITY);
    sm_exact_merge(&sum, &other);
    assert_true(isnan(sm_exact_value(&sum)));
}

static void counts_beyond_32_bits_center_exactly(void **state)
{
    (void)state;
    const sm_shifted halves[] = {{0x1p40, 1e12, 0}, {0x1p40, 1e12 + 1, 0}};
    sm_exact values = {0}, squares = {0};
    for (int i = 0; i < 2; i++) {
        sm_add_values(&values, halves[i]);
        sm_add_products(&squares, halves[i], halves[i], 0);
    }
    const sm_shifted x = sm_about_mean(&values, UINT64_C(1) << 41);
    assert_true(x.shift == 1e12 + 0.5 && x.rest == 0);
    assert_true(sm_centered_products(&squares, x, x) == 0x1p39);
}

static void extremes_merge_in_either_order(void **state)
{
    (void)state;
    sm_mark marks[3] = {{1, 0, 0}, {2, 0, 0}, {0, 0, 0}}, forth = {0}, back = {0};
    sm_mark_extremes(&marks[0], 0.0, 0.0);
    sm_mark_extremes(&marks[1], -INFINITY, -0.0);
    for (int i = 0; i < 3; i++) {
        sm_merge_marks(&forth, &marks[i], 1);
        sm_merge_marks(&back, &marks[2 - i], 1);
    }
    assert_memory_equal(&forth, &back, sizeof forth);
    assert_int_equal(forth.count, 3);
    assert_true(sm_mark_low(&forth) == -INFINITY);
    assert_true(sm_mark_high(&forth) == 0 && !signbit(sm_mark_high(&forth)));
}

/* At an edge of the array a cell can be one value, whose shift must not serve many long cells. */
static void an_outlier_in_a_short_first_cell_costs_no_digits(void **state)
{
    (void)state;
    enum { LENGTH = 30001, CELLS = SM_RUN_CELLS - 1 };
    static double values[LENGTH];
    sm_kernels kernels;
    const sm_reduction reduction = {&sm_gram_reducer, .axes = 1};
    sm_reducing gram = {&reduction, .kernels = &kernels};
    sm_error err;
    sm_kernels_init(&kernels, 0);
    assert_int_equal(sm_reducing_begin(&gram, &(sm_box){1, {0}, {CELLS * LENGTH + 1}}, false, &err),
                     SM_OK);
    for (int i = 0; i <= CELLS; i++) {
        const sm_box box = {1, {0}, {i ? LENGTH : 1}};
        const sm_slab cell = sm_slab_in(values, SM_FLOAT64, &box, box.count);
        values[0] = i ? 0 : M_PI;
        assert_int_equal(sm_gram_reducer.add(&gram, &cell, &err), SM_OK);
    }
    sm_gram_reducer.flush(&gram);

    double variance;
    unsigned why = 0;
    const sm_statistic statistic = {.kind = SM_STATISTIC_COV, .ddof = 1};
    assert_int_equal(sm_gram_reducer.finish(&gram, &statistic, &variance, &why, &err), SM_OK);
    assert_true(fabs(variance * (CELLS * LENGTH + 1) / (M_PI * M_PI) - 1) < 1e-14);
    sm_reducing_free(&gram);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_term_comes_back_unchanged),
        cmocka_unit_test(terms_that_cancel_leave_a_small_one_whole),
        cmocka_unit_test(order_and_grouping_change_no_digit),
        cmocka_unit_test(products_are_not_rounded),
        cmocka_unit_test(sums_and_products_outgrow_a_double),
        cmocka_unit_test(nan_and_infinity_act_as_in_a_plain_sum),
        cmocka_unit_test(counts_beyond_32_bits_center_exactly),
        cmocka_unit_test(extremes_merge_in_either_order),
        cmocka_unit_test(an_outlier_in_a_short_first_cell_costs_no_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
