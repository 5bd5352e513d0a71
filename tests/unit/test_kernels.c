/* Every version of each kernel that this CPU can run, against plain C or a definition of its own.
 * Sums are of eighths, which add up exactly in any order. */
#include "base/checked.h"
#include "draw.h"
#include "kernel/cast.h"
#include "kernel/cpu.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROOM = 40000, VERSIONS = 3 };

static sm_kernels versions[VERSIONS]; /* plain C first */

/* With NaN and infinities among them if `wild`. */
static void fill_eighths(double *values, size_t count, bool wild)
{
    static const double specials[] = {NAN, NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        values[i] = wild && below(50) == 0 ? specials[below(4)] : (double)below(2001) / 8 - 125;
}

static void assert_same_values(const double *found, const double *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (found[i] != wanted[i] && !(isnan(found[i]) && isnan(wanted[i])))
            fail_msg("value %zu is %a, not %a", i, found[i], wanted[i]);
}

static void sweep_one(sm_sweep_kind kind, const double *x, double by, double *first, double *second)
{
    if (kind == SM_SWEEP_SUM) *first += *x;
    if (kind == SM_SWEEP_SUM_SKIP && !isnan(*x)) *first += *x, *second += 1;
    if (kind == SM_SWEEP_DEVIATE || (kind == SM_SWEEP_DEVIATE_SKIP && !isnan(*x)))
        *first += *x - by, *second += (*x - by) * (*x - by);
    if (kind == SM_SWEEP_EXTREMES) *first = fmin(*first, *x), *second = fmax(*second, *x);
}

/* Compares whole buffers, so that a write beside the values or slots shows too. */
static void check_sweep(sm_sweep_kind kind, bool by_column, size_t rows, size_t columns, bool wild)
{
    static double given[4][ROOM], wanted[3][ROOM], found[3][ROOM];
    const size_t skew = below(8), used = rows * columns + 16;
    for (int k = 0; k < 4; k++) fill_eighths(given[k], used, wild && k == 0);
    for (int k = 0; k < 3; k++) memcpy(wanted[k], given[k], used * sizeof(double));
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t slot = skew + (by_column ? i % columns : i / columns);
        sweep_one(kind, &wanted[0][skew + i], given[3][slot], &wanted[1][slot], &wanted[2][slot]);
    }
    for (const sm_kernels *v = versions; v < versions + VERSIONS; v++) {
        for (int k = 0; k < 3; k++) memcpy(found[k], given[k], used * sizeof(double));
        (by_column ? v->by_column : v->by_row)[kind](&(sm_sweep){
            found[0] + skew, rows, columns, given[3] + skew, found[1] + skew, found[2] + skew});
        for (int k = 0; k < 3; k++) assert_same_values(found[k], wanted[k], used);
    }
}

static void sweeps_match_their_definitions(void **state)
{
    (void)state;
    for (sm_sweep_kind kind = 0; kind < SM_SWEEP_KINDS; kind++) {
        for (int way = 0; way < 4; way++) {
            for (size_t columns = 1; columns < 80; columns++)
                check_sweep(kind, way & 1, 1 + below(70), columns, way & 2);
            check_sweep(kind, way & 1, 2, 16411, way & 2);
        }
    }
}

static void scale_clip_and_shift_match_their_definitions(void **state)
{
    (void)state;
    enum { SIZE = 2200 };
    for (size_t trial = 0; trial < 1000; trial++) {
        const sm_kernels *v = &versions[trial % VERSIONS];
        const size_t count = below(trial % 5 ? 80 : SIZE - 16), skew = below(8);
        double wanted[3][SIZE], found[3][SIZE], sum = 0;
        fill_eighths(&wanted[0][0], SIZE, true);
        fill_eighths(&wanted[1][0], SIZE, true);
        fill_eighths(&wanted[2][0], SIZE, trial % 2);
        memcpy(found, wanted, sizeof found);
        for (size_t i = skew; i < skew + count; i++) {
            wanted[0][i] = wanted[0][i] * 0.3 + 0.7;
            wanted[1][i] = wanted[1][i] < -9 ? -9 : wanted[1][i] > 40 ? 40 : wanted[1][i];
            sum += wanted[2][i] -= 2.5;
        }
        v->scale(found[0] + skew, count, 0.3, 0.7);
        v->clip(found[1] + skew, count, -9, 40);
        const double rest = v->shift(found[2] + skew, found[2] + skew, count, 2.5);
        assert_same_values(&rest, &sum, 1);
        for (int k = 0; k < 3; k++) assert_same_values(found[k], wanted[k], SIZE);
    }
}

/* The vector versions may differ from plain C's library by their last bit, but not with the place
 * of a value in its row. */
static void operations_match_plain_c(void **state)
{
    (void)state;
    enum { SIZE = 400 };
    for (size_t trial = 0; trial < 200 * (size_t)SM_OP_COUNT; trial++) {
        const sm_op op = (sm_op)(trial % SM_OP_COUNT);
        const size_t skew = below(8), rows = 1 + below(5), columns = 1 + below(70);
        double given[SM_MAX_OPERANDS][SIZE], wanted[SIZE] = {0};
        sm_elementwise job = {wanted + skew, rows, columns, {{0}}};
        for (int k = 0; k < sm_op_operands(op); k++) {
            fill_eighths(given[k], SIZE, true);
            for (size_t i = 0; i < SIZE; i++)
                given[k][i] = below(9) ? given[k][i] / (trial % 3 ? 1 : 64) : 0;
            job.operands[k].values = given[k] + below(8);
            job.operands[k].repeats = op >= SM_OP_ADD && below(3) == 0;
            job.operands[k].row_stride = below(3) ? columns : 0;
        }
        const bool fine = versions->elementwise[op](&job);
        for (const sm_kernels *v = versions + 1; v < versions + VERSIONS; v++) {
            double found[SIZE] = {0}, alone;
            job.result = found + skew;
            assert_int_equal(v->elementwise[op](&job), fine);
            for (size_t i = 0; i < SIZE; i++)
                if (!(fabs(found[i] - wanted[i]) <= 0x1p-51 * fabs(wanted[i])))
                    assert_same_values(found + i, wanted + i, 1);
            sm_elementwise last = {&alone, 1, 1, {{0}}};
            for (int k = 0; k < sm_op_operands(op); k++)
                last.operands[k].values = job.operands[k].values +
                                          (rows - 1) * job.operands[k].row_stride +
                                          (job.operands[k].repeats ? 0 : columns - 1);
            v->elementwise[op](&last);
            assert_same_values(&alone, job.result + rows * columns - 1, 1);
        }
    }
}

static void gram_adds_the_lower_triangle(void **state)
{
    (void)state;
    enum { MOST = 36, STRIDE = 139 * SM_PANEL_COLUMNS };
    for (size_t trial = 0; trial < 600; trial++) {
        const size_t rows = 1 + below(MOST),
                     columns = trial % 5 ? 1 + below(40) : STRIDE - below(99);
        static double panel[MOST * STRIDE];
        memset(panel, 0, sizeof panel);
        double wanted[MOST * MOST], found[MOST * MOST];
        for (size_t i = 0; i < rows; i++) fill_eighths(panel + i * STRIDE, columns, trial % 2);
        fill_eighths(wanted, SM_COUNT(wanted), false);
        memcpy(found, wanted, sizeof found);
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j <= i; j++)
                for (size_t c = 0; c < columns; c++)
                    wanted[i * rows + j] += panel[i * STRIDE + c] * panel[j * STRIDE + c];
        versions[trial % VERSIONS].gram(found, panel, rows, columns, STRIDE);
        assert_same_values(found, wanted, SM_COUNT(found));
    }
}

/* A slab of the box whose axes lie in any order, and may be reversed or strided. */
static sm_slab any_slab(unsigned char *memory, sm_type type, const sm_box *box)
{
    sm_slab slab = {*box, type, memory + below(9), {0}};
    int64_t stride = (int64_t)sm_type_bytes(type);
    const size_t turn = below(2) ? below(4) : 0;
    for (int i = box->ndim - 1; i >= 0; i--) {
        const size_t a = ((size_t)i + turn) % (size_t)box->ndim;
        const int64_t length = (int64_t)box->count[a];
        if (below(6) == 0) stride *= 2;
        slab.strides[a] = below(6) ? stride : -stride;
        if (slab.strides[a] < 0) slab.data += (length - 1) * stride;
        stride *= length;
    }
    return slab;
}

static sm_box any_box(void)
{
    static const size_t longest[] = {1, 2500, 70, 14, 5};
    sm_box box = {.ndim = (int)below(5)};
    for (int a = 0; a < box.ndim; a++) box.count[a] = 1 + below(longest[box.ndim]);
    return box;
}

static ptrdiff_t offset_of(const sm_slab *slab, const uint64_t *index)
{
    ptrdiff_t offset = 0;
    for (int a = 0; a < slab->box.ndim; a++) offset += (ptrdiff_t)index[a] * slab->strides[a];
    return offset;
}

static void check_copy(const sm_kernels *kernels, sm_type to_type, sm_type from_type)
{
    static unsigned char source[ROOM * 10], wanted[sizeof source], found[sizeof source];
    const sm_box box = any_box();
    sm_slab from = any_slab(source, from_type, &box);
    const sm_slab to = any_slab(found, to_type, &box);
    if (below(8) == 0) from.strides[below(2)] = 0;
    memset(found, 0xA5, sizeof found);
    memset(wanted, 0xA5, sizeof wanted);

    uint64_t index[SM_MAX_DIMS] = {0};
    do {
        const long double value = below(from_type == SM_BOOL || to_type == SM_BOOL ? 2 : 128);
        assert_true(sm_value_set(from_type, from.data + offset_of(&from, index), value));
    } while (sm_index_next(box.ndim, index, box.count));
    memset(index, 0, sizeof index);
    do {
        assert_true(sm_value_set(to_type, wanted + (to.data - found) + offset_of(&to, index),
                                 sm_value_get(from_type, from.data + offset_of(&from, index))));
    } while (sm_index_next(box.ndim, index, box.count));

    sm_error err;
    assert_int_equal(sm_cast(kernels, &to, &from, &err), SM_OK);
    assert_true(memcmp(found, wanted, sizeof found) == 0);
}

static void copies_and_casts_follow_any_strides(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < 3000; trial++) {
        const sm_type to = (sm_type)(SM_BOOL + below(SM_COMPLEX128));
        check_copy(&versions[trial % VERSIONS], to,
                   below(3) ? to : (sm_type)(SM_BOOL + below(SM_FLOAT64)));
    }
}

/* Near a power of two, where every type's range ends, and often halfway between two values. */
static long double any_edge(void)
{
    static const long double fixed[] = {NAN, INFINITY, 65519, 65520, 0x1.ffffffp127, 1e-7L, 1e300L};
    const long double power = ldexpl(1, (int)below(66));
    const long double size = below(8) == 0 ? fixed[below(SM_COUNT(fixed))]
                             : below(3)    ? power + (long double)below(7) / 2 - 1.5L
                                           : power + power * 0x1p-24L + below(2);
    return below(2) ? size : -size;
}

static void check_edge(sm_type to, sm_type from)
{
    uint64_t source[41] = {0}, wanted[41] = {0};
    const size_t count = 1 + below(40), at = below(count);
    char *given = (char *)source + below(2), *value = given + at * sm_type_bytes(from);
    if (!sm_value_set(from, value, any_edge())) return;
    const bool fits =
        sm_value_set(to, (char *)wanted + at * sm_type_bytes(to), sm_value_get(from, value));
    for (const sm_kernels *v = versions; v < versions + VERSIONS; v++) {
        uint64_t found[41] = {0};
        assert_int_equal(sm_cast_run(v, found, to, given, from, count), fits);
        if (fits) assert_memory_equal(found, wanted, sizeof found);
    }
}

static void casts_round_once_and_refuse_what_does_not_fit(void **state)
{
    (void)state;
    for (sm_type from = SM_BOOL; from <= SM_FLOAT64; from++)
        for (sm_type to = SM_BOOL; to <= SM_FLOAT64; to++)
            for (int trial = 0; trial < 1500; trial++) check_edge(to, from);
}

static void ties_go_to_even_and_a_misfit_is_named(void **state)
{
    (void)state;
    double values[] = {0.5, 1.5, 2.5, -0.5, -128.5, 127.5};
    int8_t found[6];
    assert_true(sm_cast_run(versions, found, SM_INT8, values, SM_FLOAT64, 5));
    assert_memory_equal(found, ((int8_t[]){0, 2, 2, 0, -128}), 5);

    const sm_box box = {1, {0}, {6}};
    const sm_slab to = sm_slab_in(found, SM_INT8, &box, box.count),
                  from = sm_slab_in(values, SM_FLOAT64, &box, box.count);
    sm_error err;
    assert_int_equal(sm_cast(versions, &to, &from, &err), SM_FAILED);
    assert_non_null(strstr(err.message, "127.5 does not fit int8"));
}

static void searches_find_one_value_anywhere(void **state)
{
    (void)state;
    enum { SIZE = 300 };
    for (size_t trial = 0; trial < 3000; trial++) {
        const sm_kernels *v = &versions[trial % VERSIONS];
        const size_t count = below(SIZE - 8), skew = below(8), at = below(SIZE),
                     bytes = (size_t)1 << below(4);
        const bool inside = at >= skew && at < skew + count;
        unsigned char items[SIZE * 8] = {0};
        memset(items + at * bytes, 0x81, bytes);
        assert_int_equal(v->holds(items + skew * bytes, count, bytes, 0x8181818181818181), inside);
        assert_false(v->holds(items + skew * bytes, count, bytes, 0x8181818181818180));

        double values[SIZE];
        for (size_t i = 0; i < SIZE; i++) values[i] = i % 3 == 0 ? NAN : i % 3 == 1 ? -1 : 2;
        values[at] = trial % 2 ? -1.5 : INFINITY;
        assert_int_equal(v->any_outside(values + skew, count, -1, 2), inside);
    }
}

static void bytes_are_swapped_within_each_number(void **state)
{
    (void)state;
    char bytes[] = "abcdefgh";
    sm_swap_bytes(bytes, bytes, 1, SM_COMPLEX64);
    assert_string_equal(bytes, "dcbahgfe");
    sm_swap_bytes(bytes, bytes, 4, SM_INT16);
    assert_string_equal(bytes, "cdabghef");
    sm_swap_bytes(bytes, bytes, 1, SM_FLOAT64);
    assert_string_equal(bytes, "fehgbadc");
}

/* The known answers of the Random123 library, with its words joined low half first. */
static void philox_gives_the_known_answers(void **state)
{
    (void)state;
    static const struct {
        uint64_t key, counter, stream, first, second;
    } known[] = {{0, 0, 0, 0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c},
                 {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0x41c83b0e408f276d, 0x6d5451fda20bc7c6},
                 {0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, 0x94fdccebd16cfe09,
                  0x24126ea15001e420}};
    for (const sm_kernels *v = versions; v < versions + VERSIONS; v++) {
        for (size_t i = 0; i < SM_COUNT(known); i++) {
            uint64_t words[SM_RANDOM_GROUP];
            v->random_bits(words, known[i].key, known[i].stream, known[i].counter / 8, 1);
            assert_int_equal(words[known[i].counter % 8], known[i].first);
            assert_int_equal(words[known[i].counter % 8 + 8], known[i].second);
        }
    }
}

static void normal_deviates_are_box_mullers_with_the_same_bits_everywhere(void **state)
{
    (void)state;
    enum { GROUPS = 1001, COUNT = GROUPS * SM_RANDOM_GROUP };
    static double wanted[COUNT], found[COUNT];
    static uint64_t words[COUNT];
    const uint64_t first = (UINT64_C(1) << 29) - 500; /* the counter crosses 2^32 */
    versions->random_normal(wanted, 42, first, GROUPS);
    versions->random_bits(words, 42, 0, first, GROUPS);
    for (size_t i = 0; i < COUNT; i += i % 8 == 7 ? 9 : 1) {
        const double radius = sqrt(-2 * log1p(-(double)(words[i] >> 12) * 0x1p-52));
        const double angle = ((double)(words[i + 8] >> 12) * 0x1p-52 - 0.5) * M_PI_2;
        const size_t swap = words[i + 8] & 2 ? 8 : 0;
        assert_true(fabs(wanted[i + swap] - radius * cos(angle) * (words[i + 8] & 1 ? -1 : 1)) <
                    1e-14);
        assert_true(fabs(wanted[i + 8 - swap] - radius * sin(angle)) < 1e-14);
    }
    for (const sm_kernels *v = versions + 1; v < versions + VERSIONS; v++) {
        v->random_normal(found, 42, first, GROUPS);
        assert_same_values(found, wanted, COUNT);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void selection_agrees_with_sorting(void **state)
{
    (void)state;
    static double given[ROOM], numbers[ROOM], sorted[ROOM + 1], work[ROOM];
    for (int round = 0; round < 600; round++) {
        const size_t length = 1 + below(round % 8 ? 100 : 5000), skew = below(8);
        fill_eighths(given + skew, length, round % 2);
        size_t count = 0;
        for (double *x = given + skew; x < given + skew + length; x++) {
            if (round % 3 == 0) *x = floor(*x / 100); /* many ties */
            if (!isnan(*x)) sorted[count++] = *x;
        }
        qsort(sorted, count, sizeof *sorted, compare_doubles);
        sorted[count] = INFINITY;
        for (const sm_kernels *v = versions; v < versions + VERSIONS && count; v++) {
            assert_int_equal(v->count_numbers(given + skew, length), count);
            assert_int_equal(v->keep_between(numbers, given + skew, length, -INFINITY, INFINITY),
                             count);
            const size_t ranks[] = {0, below(count), count / 2, count - 1};
            for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++) {
                double pair[2];
                v->select_pair(numbers, count, ranks[i], work, pair);
                assert_same_values(pair, sorted + ranks[i], 2);
            }
        }
    }
}

int main(void)
{
    sm_kernels_init(&versions[0], 0);
    sm_kernels_init(&versions[1], sm_cpu_features() & SM_CPU_AVX2);
    sm_kernels_init(&versions[2], sm_cpu_features());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sweeps_match_their_definitions),
        cmocka_unit_test(scale_clip_and_shift_match_their_definitions),
        cmocka_unit_test(selection_agrees_with_sorting),
        cmocka_unit_test(operations_match_plain_c),
        cmocka_unit_test(gram_adds_the_lower_triangle),
        cmocka_unit_test(copies_and_casts_follow_any_strides),
        cmocka_unit_test(casts_round_once_and_refuse_what_does_not_fit),
        cmocka_unit_test(ties_go_to_even_and_a_misfit_is_named),
        cmocka_unit_test(searches_find_one_value_anywhere),
        cmocka_unit_test(bytes_are_swapped_within_each_number),
        cmocka_unit_test(philox_gives_the_known_answers),
        cmocka_unit_test(normal_deviates_are_box_mullers_with_the_same_bits_everywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
