/* Plans for machines and inputs far larger than any at hand, from made-up catalogs. */
#include "base/checked.h"
#include "catalog/scan.h"
#include "exec/worker.h"
#include "numeric/groups.h"
#include "plan/schedule.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    sm_spec spec;
    sm_catalog catalog;
    sm_series series[3];
    sm_binding binding;
    sm_kernels kernels;
    sm_reader reader;
    sm_environment env;
    sm_graph graph;
    sm_result result;
    sm_error err;
} scene;

static void must(const scene *s, sm_status status)
{
    if (status != SM_OK) fail_msg("%s", s->err.message);
}

/* `files` files, each with the job's datasets as float32 of this shape. Without chunks they are
 * contiguous. */
static void set_scene(scene *s, const char *yaml, uint64_t files, int ndim, const uint64_t *shape,
                      const uint64_t *chunk)
{
    sm_arena *arena = &s->catalog.arena;
    sm_job *job;
    sm_text packed = {0};
    const char **paths;
    memset(s, 0, sizeof *s);
    must(s, sm_job_parse(yaml, &job, &s->err));
    must(s, sm_job_pack(job, &packed, &s->err));
    must(s, sm_spec_unpack(&packed, arena, &s->spec, NULL, &s->err));
    sm_job_free(job);
    sm_text_free(&packed);

    must(s, SM_NEW(arena, paths, files, &s->err));
    sm_array_info info = sm_origin_flat(SM_FLOAT32, ndim, shape).info;
    info.layout = chunk ? SM_LAYOUT_CHUNKED : SM_LAYOUT_FLAT;
    info.compressed = chunk;
    for (int a = 0; chunk && a < ndim; a++) info.chunk[a] = chunk[a];
    const size_t count = s->spec.input.dataset_count;
    for (size_t d = 0; d < count; d++) {
        must(s, sm_series_begin(&s->series[d], s->spec.input.datasets[d], &info,
                                &(sm_array_labels){0}, &(sm_unpacking){0}, files, arena, &s->err));
        for (int a = 0; a < ndim; a++) s->series[d].data_axis[a] = a;
        for (uint64_t f = 0; f < files; f++) s->series[d].variants[f] = s->series[d].variants[0];
    }
    for (uint64_t f = 0; f < files; f++) paths[f] = "simulation/run/plot_000000.h5";
    must(s, sm_catalog_add(&s->catalog, &s->spec.input, &s->err));
    sm_input *input = s->catalog.inputs;
    input->name = "x";
    input->series = s->series;
    input->series_count = count;
    s->catalog.files = (sm_files){paths, files};
    const sm_scan_options options = {.spec = &s->spec};
    must(s, sm_arrange(&options, &s->catalog, input, &s->err));
    must(s, sm_join(&s->catalog, input, &s->err));

    s->binding = (sm_binding){"x", input, &s->spec.input};
    sm_kernels_init(&s->kernels, 0);
    s->reader.kernels = &s->kernels;
    s->env = (sm_environment){&s->kernels, .reader = &s->reader};
    s->graph =
        (sm_graph){arena, sm_evaluate_whole, &s->env, &s->reader, .evaluation_bytes = SM_GIB};
    s->result = (sm_result){.spec = &s->spec,
                            .graph = &s->graph,
                            .format = s->spec.output.format,
                            .bindings = &s->binding,
                            .binding_count = 1,
                            .path = s->spec.output.path};
    must(s, sm_result_make(&s->result, NULL, &s->err));
}

static sm_schedule plan(scene *s, uint64_t budget_bytes, int ranks)
{
    const sm_resources resources = {sm_sink_for(s->result.format), budget_bytes,
                                    sm_catalog_bytes(&s->catalog), ranks, .threads = 1};
    sm_schedule schedule;
    must(s, sm_schedule_make(&s->result, &resources, &s->catalog.arena, &schedule, &s->err));
    assert_true(isfinite(schedule.price));
    assert_true(schedule.memory_bytes <= budget_bytes);
    return schedule;
}

typedef struct {
    double work, time; /* of all ranks, and of the slowest times their number */
    uint64_t read_bytes, reduced_bytes, rounds, passes;
} totals;

static void add_pass(totals *t, const sm_sink_ops *sink, const sm_pass *pass, uint64_t ranks)
{
    const sm_program *program = &pass->program;
    const uint64_t units = sm_ceil_div(pass->unit_count, ranks);
    t->work += pass->cost.work;
    t->time += pass->cost.work * (double)(units * ranks) / (double)pass->unit_count;
    t->read_bytes += pass->cost.read_bytes;
    t->passes += !pass->minor;
    for (const sm_program_output *o = program->outputs;
         o < program->outputs + program->output_count; o++)
        if (o->goal.member && sink->mode(&o->goal.member->target, true) != SM_WRITE_INDEPENDENT)
            t->rounds += units;
    for (const sm_program_reduction *r = program->reductions;
         r < program->reductions + program->reduction_count; r++)
        if (r->scope == SM_SCOPE_SHARED)
            t->reduced_bytes += sm_accumulator_bytes(
                sm_reduction_size(&r->reduction, &program->frame,
                                  r->reduction.groups ? r->reduction.groups->count : 1, false));
}

/* Checks that the ranks are busy, and that their number changes no grid that arithmetic is done on.
 */
static totals check_scaling(scene *s, uint64_t budget_bytes, int ranks)
{
    const sm_schedule one = plan(s, budget_bytes, 1), many = plan(s, budget_bytes, ranks);
    totals t = {0};
    assert_int_equal(one.pass_count, many.pass_count);
    for (size_t i = 0; i < many.pass_count; i++) {
        assert_int_equal(one.passes[i].signature, many.passes[i].signature);
        if (!many.passes[i].minor)
            add_pass(&t, sm_sink_for(s->result.format), &many.passes[i], (uint64_t)ranks);
    }
    print_message(
        "%4d ranks: %llu passes, %.0f%% busy, %s a rank, %s read, %s reduced, %llu write rounds\n",
        ranks, (unsigned long long)t.passes, 100 * t.work / t.time,
        sm_show_bytes(many.memory_bytes).text, sm_show_bytes(t.read_bytes).text,
        sm_show_bytes(t.reduced_bytes).text, (unsigned long long)t.rounds);
    assert_true(t.work / t.time > 0.8);
    return t;
}

static const int rank_counts[] = {160, 4096};

static void planes_from_17_terabytes(void **state)
{
    static const char job[] =
        "input: {files: a, dataset: [u, v, w], select: '::2, :, 40', transpose: true,\n"
        "        stack_datasets: true, combine: stack}\n"
        "output: {path: r, format: hdf5}";
    const uint64_t shape[] = {2048, 2048, 340}, chunk[] = {64, 64, 68};
    scene s;
    (void)state;
    set_scene(&s, job, 1000, 3, shape, chunk);
    for (size_t i = 0; i < SM_COUNT(rank_counts); i++) {
        const totals t = check_scaling(&s, SM_GIB, rank_counts[i]);
        assert_int_equal(t.passes, 1);
        assert_true(t.read_bytes < UINT64_C(3000) * 2048 * 2048 * 68 * 4 / 100 * 101);
    }
    sm_catalog_free(&s.catalog);
}

static void check_main_job(uint64_t files, uint64_t samples)
{
    static const char job[] =
        "input: {files: a, dataset: x, combine: concat, axis: 1}\n"
        "steps: [subtract_reference: {index: 2, axis: 0}, center: {axis: 1}]\n"
        "statistics: {std: {axis: 1}, corrcoef: {axis: 1}}\n"
        "output: {path: r, format: zarr3}";
    const uint64_t shape[] = {256, samples}, chunk[] = {256, 1000};
    scene s;
    set_scene(&s, job, files, 2, shape, chunk);
    assert_true(sm_catalog_bytes(&s.catalog) < 100 * files + SM_MIB);
    for (size_t i = 0; i < SM_COUNT(rank_counts); i++) {
        const totals t = check_scaling(&s, 256 * SM_MIB, rank_counts[i]);
        assert_int_equal(t.passes, 2);
        assert_true(t.read_bytes <= files * samples * 256 * 4 * 2);
        assert_true(t.reduced_bytes < 4 * SM_MIB);
    }
    sm_catalog_free(&s.catalog);
}

static void main_job_on_17_terabytes(void **state)
{
    (void)state;
    check_main_job(1000, 16600000);
}

static void main_job_on_100000_files(void **state)
{
    (void)state;
    check_main_job(100000, 166000);
}

static void maps_to_time_series(void **state)
{
    static const char job[] = "input: {files: a, dataset: x, combine: concat, axis: 0}\n"
                              "output: {path: r, format: zarr3, chunks: [-1, 4, 4]}";
    const uint64_t shape[] = {4000, 720, 1440}, chunk[] = {1, 720, 1440};
    scene s;
    (void)state;
    set_scene(&s, job, 1000, 3, shape, chunk);
    for (size_t i = 0; i < SM_COUNT(rank_counts); i++)
        assert_true(check_scaling(&s, SM_GIB, rank_counts[i]).read_bytes <
                    UINT64_C(4000000) * 720 * 1440 * 4 / 2 * 5);
    sm_catalog_free(&s.catalog);
}

static void a_matrix_of_60000_variables(void **state)
{
    static const char job[] = "input: {files: a, dataset: x}\n"
                              "statistics: {corrcoef: {axis: 1}}\n"
                              "output: {path: r, format: hdf5, array: false}";
    const uint64_t shape[] = {60000, 5000};
    scene s;
    (void)state;
    set_scene(&s, job, 1, 2, shape, NULL);
    assert_true(check_scaling(&s, 64 * SM_MIB, 160).reduced_bytes < 16 * SM_MIB);
    sm_catalog_free(&s.catalog);
}

/* Gives how often the lines read 17 TB, scratch included, which they do alike on any ranks. */
static double times_read(const char *lines, const uint64_t *shape, const uint64_t *chunk, int ndim)
{
    char job[512];
    snprintf(job, sizeof job,
             "input: {files: a, dataset: x, combine: concat, axis: 0}\n"
             "compute: |\n%s\noutput: {path: r, format: zarr3, dtype: float32}",
             lines);
    scene s;
    double times = 0;
    set_scene(&s, job, 1000, ndim, shape, chunk);
    for (size_t i = 0; i < SM_COUNT(rank_counts); i++) {
        const totals t = check_scaling(&s, SM_GIB, rank_counts[i]);
        times = (double)t.read_bytes / (4000 * (double)sm_product(ndim, shape));
        assert_true(t.reduced_bytes < t.passes * 512 * SM_MIB);
    }
    sm_reader_release(&s.reader);
    sm_catalog_free(&s.catalog);
    return times;
}

static const uint64_t hourly_maps[] = {1024, 1440, 2880}, one_map[] = {1, 720, 1440};

/* Its sums are too large to share, and twelve groups too few for the ranks, so it is made
 * in batches. */
static void a_climatology_of_17_terabytes(void **state)
{
    (void)state;
    assert_true(
        times_read("  month = xr.DataArray(np.arange(len(x)) // 730 % 12, dims='time')\n"
                   "  y = xr.DataArray(x, dims=['time', 'lat', 'lon']).groupby(month).mean()",
                   hourly_maps, one_map, 3) < 1.05);
}

static void a_quantile_of_17_terabytes(void **state)
{
    (void)state;
    assert_true(times_read("  y = np.quantile(x, 0.95, axis=0)", hourly_maps, one_map, 3) < 2.01);
    assert_true(times_read("  y = np.median(x)", hourly_maps, one_map, 3) < 3.01);
}

static void a_filter_of_17_terabytes(void **state)
{
    (void)state;
    assert_true(
        times_read("  sos = signal.butter(3, [300, 6000], 'bandpass', fs=30000, output='sos')\n"
                   "  y = signal.sosfiltfilt(sos, x, axis=0)",
                   (uint64_t[]){11000000, 384}, (uint64_t[]){3000, 384}, 2) < 1.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(planes_from_17_terabytes),
                                       cmocka_unit_test(main_job_on_17_terabytes),
                                       cmocka_unit_test(main_job_on_100000_files),
                                       cmocka_unit_test(maps_to_time_series),
                                       cmocka_unit_test(a_matrix_of_60000_variables),
                                       cmocka_unit_test(a_climatology_of_17_terabytes),
                                       cmocka_unit_test(a_quantile_of_17_terabytes),
                                       cmocka_unit_test(a_filter_of_17_terabytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
