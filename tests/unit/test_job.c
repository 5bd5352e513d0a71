#include "base/checked.h"
#include "job/resolve.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define SMALL_JOB "input: {files: a.h5}\noutput: {path: o.zarr}\n"
#define GENERATED "input={generate: {shape: 4, "

static sm_arena arena;
static sm_notes notes;
static sm_spec spec;
static sm_error err;

/* `settings` are KEY=VALUE arguments, separated by |. */
static sm_status apply(sm_job *job, const char *settings)
{
    char *rest = *settings ? sm_arena_copy(&arena, settings, strlen(settings)) : NULL;
    while (rest) {
        char *value = strsep(&rest, "|");
        const char *key = strsep(&value, "=");
        SM_TRY(sm_job_set(job, key, value, &err));
    }
    return SM_OK;
}

static sm_status check(const char *text, const char *settings)
{
    sm_job *job = NULL;
    sm_text packed = {0};
    sm_status rc = sm_job_parse(text, &job, &err);
    if (rc == SM_OK) rc = apply(job, settings);
    if (rc == SM_OK) rc = sm_job_pack(job, &packed, &err);
    if (rc == SM_OK) rc = sm_spec_unpack(&packed, &arena, &spec, &notes, &err);
    sm_text_free(&packed);
    sm_job_free(job);
    return rc;
}

/* Every accepted job must also come back unchanged from its own JSON. */
static void accept_job(const char *text, const char *settings)
{
    if (check(text, settings) != SM_OK) fail_msg("%s%s: %s", text, settings, err.message);
    const sm_spec first = spec;
    if (check(first.json, "") != SM_OK) fail_msg("%s: %s", first.json, err.message);
    assert_string_equal(spec.json, first.json);
    assert_int_equal(spec.identity, first.identity);
    spec = first;
}

static void refuse_job(const char *text, const char *settings, const char *words)
{
    if (check(text, settings) != SM_INVALID) fail_msg("accepted: %.200s%s", text, settings);
    if (!strstr(err.message, words)) fail_msg("no <%s> in: %s", words, err.message);
}

static void test_values(void **state)
{
    (void)state;
    accept_job("input:\n"
               "  files: runs/rec_*.h5\n"
               "  dataset: [/001/, no]\n"
               "  select: ::2, 3\n"
               "  stack_datasets: field\n"
               "  COMBINE: Concat\n"
               "  axis: Time\n"
               "steps:\n"
               "  - subtract_reference: {index: [2, -1], axis: 0, epsilon: 1e-15}\n"
               "  - standardize: {axis: ALL, ddof: 1, skipna: yes}\n"
               "  - clip: {min: -.inf, max: 1_000.5}\n"
               "  - scale:\n"
               "statistics:\n"
               "  STD: ~\n"
               "  Pairs: {op: cov, axis: [1, x]}\n"
               "output:\n"
               "  path: result.zarr/\n"
               "  chunks: {Time: 1e3, 0: -1}\n"
               "  compressor: {name: blosc, cname: zstd, clevel: 3, shuffle: bit}\n",
               "");
    assert_string_equal(spec.input.datasets[0], "001");
    assert_string_equal(spec.input.datasets[1], "no");
    assert_string_equal(spec.input.dataset_dim, "field");
    assert_string_equal(spec.input.axis.name, "Time");
    assert_string_equal(spec.input.select.where, "job:4");
    assert_int_equal(spec.input.combine, SM_COMBINE_CONCAT);
    assert_true(spec.steps[0].index.list[1] == -1 && spec.steps[0].epsilon == 1e-15);
    assert_non_null(strstr(sm_notes_next(&notes, NULL), "job:9: epsilon"));
    assert_true(spec.steps[1].axes.all && spec.steps[1].skipna && spec.steps[1].ddof == 1);
    assert_true(spec.steps[2].min == -INFINITY && spec.steps[2].max == 1000.5);
    assert_true(spec.steps[3].factor == 1 && spec.steps[3].offset == 0);
    assert_string_equal(spec.stats[0].name, "std");
    assert_true(spec.stats[0].axes.all && spec.stats[0].ddof == 0);
    assert_string_equal(spec.stats[1].name, "Pairs");
    assert_true(spec.stats[1].kind == SM_STAT_COV && spec.stats[1].ddof == 1);
    assert_string_equal(spec.output.path, "result.zarr");
    assert_string_equal(spec.output.dataset, "{name}");
    assert_int_equal(spec.output.chunks.items[0].length, 1000);
    assert_int_equal(spec.output.shards.kind, SM_GRID_NONE);
    const sm_compressor blosc = {SM_COMPRESS_BLOSC, 3, SM_BLOSC_ZSTD, SM_SHUFFLE_BIT};
    assert_memory_equal(&spec.output.compressor, &blosc, sizeof blosc);
    assert_true(spec.input.decode && spec.output.array && spec.resources.threads == 1);
}

static void test_settings(void **state)
{
    static const char *const cases[][2] = {
        {"input.files=*.h5", "\"files\": \"*.h5\""},
        {"input.files=[ab]*.h5", "\"files\": \"[ab]*.h5\""},
        {"output.path={stem}.zarr", "\"path\": \"{stem}.zarr\""},
        {"output.dataset={stem}", "\"dataset\": \"{stem}\""},
        {"input.select=::2, 5", "\"select\": \"::2, 5\""},
        {"input.select=[0,3], :", "\"select\": \"[0,3], :\""},
        {"input.select='[0,3]'", "\"select\": \"[0,3]\""},
        {"OUTPUT.Path=b.h5", "\"output\": {\"path\": \"b.h5\"}"},
        {"output.chunks=[100, -1]", "\"chunks\": [100, -1]"},
        {"output.chunks.x=1|output.chunks.X=2", "{\"x\": 1, \"X\": 2}"},
        {"steps=[{center: {axis: 0}}]|steps.0.center.axis=1", "[{\"center\": {\"axis\": 1}}]"},
        {"steps.0.center.axis=1|steps.1.scale=", "{\"axis\": 1}}, {\"scale\": {}}]"},
        {"statistics.mean=|statistics.std.axis=1", "{\"mean\": {}, \"std\": {\"axis\": 1}}"},
        {"output.compressor=zstd|output.compressor.level=9", "{\"name\": \"zstd\", \"level\": 9}"},
        {"output.dtype=<f4", "\"float32\""},
        {"output.dtype=Double", "\"float64\""},
        {"output.dtype=u1", "\"uint8\""},
        {"output.overwrite=On", "\"overwrite\": true"},
        {"input.files=a\"\\\x7F\xC2\x85\xC3\xA9", "a\\\"\\\\\\u007f\\u0085\xC3\xA9"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        accept_job(SMALL_JOB, cases[i][0]);
        if (!strstr(spec.json, cases[i][1])) fail_msg("%s gave %s", cases[i][0], spec.json);
    }
}

static void test_amounts(void **state)
{
    static const struct {
        const char *setting;
        uint64_t bytes;
    } cases[] = {{"resources.memory=512MiB", 512 * SM_MIB}, {"resources.memory=2 GB", 2000000000},
                 {"resources.memory=2g", 2 * SM_GIB},       {"resources.memory=.5GiB", SM_GIB / 2},
                 {"resources.memory=1_048_576", SM_MIB},    {"resources.memory=1e9", 1000000000}};
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        accept_job(SMALL_JOB, cases[i].setting);
        assert_int_equal(spec.resources.memory_bytes, cases[i].bytes);
    }
    accept_job(SMALL_JOB, GENERATED "distribution: integers, dtype: u8, high: 18446744073709551616,"
                                    " seed: 18446744073709551615}}");
    assert_true(spec.input.generate->choices == 0 && spec.input.generate->seed == UINT64_MAX);
    accept_job(SMALL_JOB, GENERATED "distribution: integers, dtype: i1, low: -128, high: 128}}");
    assert_true(spec.input.generate->first == -128 && spec.input.generate->choices == 256);
}

static void test_bad_values(void **state)
{
    static const char *const cases[][2] = {
        {"output.chuncks=auto", "output.chuncks=auto: unknown key \"chuncks\" in output; did you "
                                "mean \"chunks\""},
        {"input.memory=1G", "belongs in resources"},
        {"input={}", "one of files"},
        {"input.files=[]", "at least one"},
        {"input.files=[a, b]", "several files need combine"},
        {"input.files.x=1", "has no keys"},
        {"input..files=a", "empty part"},
        {"input.files_from=list", "cannot be used together"},
        {"input.axis=0", "without combine"},
        {"input.combine=concat", "needs the key \"axis\""},
        {"input.combine=stak", "did you mean \"stack\""},
        {"input.combine=stack|output.path={parent}.h5", "nothing to combine"},
        {"input.dataset=[a, /a]", "repeated"},
        {"input.dataset=[a, b]|output.dataset=c", "same destination"},
        {"input.dims=[x, x]", "repeated"},
        {"input.dims=[x, 1]", "dimension name"},
        {"input.decode=maybe", "true or false"},
        {"input.stack_datasets=true", "needs the arrays"},
        {"input.select=[0, 3]", "quote the value"},
        {"input.select=::0", "cannot be zero"},
        {"input.select=1.5", "whole positions"},
        {"input.select=..., ...", "only once"},
        {"input.select.x=1, 2", "one position"},
        {"input.transpose=[0, 0]", "twice"},
        {GENERATED "distribution: normal, low: 1}}", "belongs in uniform or integers"},
        {GENERATED "distribution: normal, std: -1}}", "0 or more"},
        {GENERATED "distribution: normal, dtype: int}}", "float16, float32"},
        {GENERATED "distribution: normal}, dataset: x}", "no meaning with generate"},
        {GENERATED "distribution: normal}}|output.dataset={stem}", "generate has none"},
        {GENERATED "distribution: normal}}|input.generate.shape=[1e9, 1e9]", "larger than"},
        {GENERATED "distribution: uniform, low: 1}}", "less than high"},
        {GENERATED "distribution: integers}}", "needs the key \"high\""},
        {GENERATED "distribution: integers, dtype: u1, high: 257}}", "cannot hold"},
        {GENERATED "distribution: integers, dtype: f2, high: 5000}}", "cannot hold"},
        {"steps={center: {axis: 0}}", "must be a list"},
        {"steps=[center]", "a name with a colon"},
        {"steps=[{center: , axis: 1}]", "indent it"},
        {"steps.1.center.axis=1", "from 0 to 0"},
        {"steps.0.centre=", "did you mean \"center\""},
        {"steps.0.center=", "needs the key \"axis\""},
        {"steps.0.center.axis=1.5", "whole number"},
        {"steps.0.subtract_reference={index: 0, axis: all}", "one axis"},
        {"steps.0.scale.factor=nan", "finite number"},
        {"steps.0.clip={min: 2, max: 1}", "greater than max"},
        {"statistics.median=", "unknown statistic"},
        {"statistics.mean.ddof=1", "belongs in std or var or cov"},
        {"statistics.corrcoef=", "needs the key \"axis\""},
        {"statistics.a/b.op=sum", "cannot be called"},
        {"statistics={mean: , MEAN: }", "repeated"},
        {"statistics.mean=|output.dataset=/", "no statistics beside it"},
        {"statistics.mean=|output.array=no|output.dtype=f4", "leaves out"},
        {"output.array=false", "nothing would be written"},
        {"output.path={file}.zarr", "holds {file}"},
        {"output.dataset=a//b", "empty"},
        {"output.dataset=a/..", "empty"},
        {"output.dtype=>f4", "little-endian"},
        {"output.chunks=[0]", "positive length"},
        {"output.chunks=none|output.compressor=gzip", "needs chunks"},
        {"output.shards=[4]|output.format=zarr2", "need the format zarr3"},
        {"output.compressor={name: gzip, level: 10}", "from 0 to 9"},
        {"output.compressor={name: zstd, shuffle: bit}", "belongs in blosc"},
        {"output.compressor={name: zstd, level: 1, clevel: 1}", "keep one"},
        {"resources.memory=512", "ambiguous"},
        {"resources.memory=2 parsecs", "an amount"},
        {"resources.threads=257", "from 1 to 256"},
        {"resources.scratch=${SM_TEST_UNSET}", "SM_TEST_UNSET is not set"},
        {"resources.scratch=${A", "${NAME}"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) refuse_job(SMALL_JOB, cases[i][0], cases[i][1]);
}

static void test_bad_yaml(void **state)
{
    static const char *const cases[][2] = {
        {"", "needs the key \"input\""},
        {"- a\n", "a job is a mapping"},
        {"input:\n  fils: a\n", "job:2: unknown key \"fils\""},
        {"input:\r\n\r\n  fils: a\r\n", "axis)\n    fils: a"},
        {"input:\n  files: a\n  files: b\n",
         "job:3: the key \"files\" is repeated (first at job:2"},
        {"input:\n  files: a\n  FILES: b\n", "job:3: the key \"files\" is repeated"},
        {"input:\n\tfiles: a\n", "job:2: this line is indented with a tab"},
        {"input:\n  files: a\n\tdataset: x\n", "job:3: this line is indented with a tab"},
        {"input:\n  files: *.h5\n", "quote the value"},
        {"input:\n  files: *h5\n", "quote the value"},
        {"input:\n  select: 0:4, :\n", "quote the value"},
        {"input:\n  select: [0, 3], :\n", "quote the value"},
        {"input: {files: a, select: 0:4, 3}\n", "quote the value"},
        {"input: {files: a, select: ::2}\n", "quote the value"},
        {"output:\n  path: {stem}.zarr\n", "quote the value"},
        {"input: {files: a}\noutput:\n  path: b\n  dataset: {name}\n", "quote the value"},
        {"input: {files:a}\n", "a colon and a space"},
        {"input: {files: a\noutput: {path: b}\n", "job:1: not valid YAML"},
        {"input:\n  files: \"a\n\n", "job:2: not valid YAML"},
        {"input:\n  files: caf\xE9\n", "job:2: this is not UTF-8"},
        {"input: {files: \"a\\0b\"}\n", "NUL"},
        {"input: !include other.yaml\n", "tag"},
        {"input: &a {files: *a}\n", "no such anchor"},
        {"input: {<<: 1}\n", "merges a mapping"},
        {SMALL_JOB "---\n" SMALL_JOB, "job:3: a second YAML document"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) refuse_job(cases[i][0], "", cases[i][1]);
}

static void test_aliases(void **state)
{
    (void)state;
    accept_job(SMALL_JOB "statistics:\n"
                         "  std: &rows {axis: 1, skipna: true}\n"
                         "  var: *rows\n"
                         "  mean: {axis: 0, <<: [*rows]}\n",
               "statistics.var.axis=2");
    assert_int_equal(spec.stats[0].axes.items[0].number, 1);
    assert_int_equal(spec.stats[1].axes.items[0].number, 2);
    assert_true(spec.stats[2].axes.items[0].number == 0 && spec.stats[2].skipna);
}

static void refuse_repeated(const char *start, const char *item, int count, const char *end,
                            const char *words)
{
    sm_text text = {0};
    sm_text_print(&text, "%s", start);
    for (int i = 0; i < count; i++) sm_text_print(&text, "%s", item);
    sm_text_print(&text, "%s", end);
    refuse_job(text.data, "", words);
    sm_text_free(&text);
}

static void test_limits(void **state)
{
    (void)state;
    refuse_repeated("", "#\n", 600000, "", "larger than 1 MiB");
    refuse_repeated("input: ", "[", 100000, "", "nested");
    refuse_repeated("input: [", "1,", 200001, "]", "more than 200000");
    refuse_repeated("- &a [1]\n", "- &a [*a, *a, *a, *a]\n", 20, "", "aliases expanded");
    refuse_repeated(SMALL_JOB "steps:\n", "- scale:\n", 65, "", "at most 64 steps");
    refuse_repeated("input: {files: a, select: '", ":,", 33, "'}", "32");
}

static void test_expansion(void **state)
{
    (void)state;
    setenv("HOME", "/home/me", 1);
    setenv("SM_TEST_TEXT", "~/${HOME}$$", 1);
    setenv("SM_TEST_COUNT", "3", 1);
    accept_job(SMALL_JOB, "input.files=~/a~$$b$c|output.dataset=$${name}|"
                          "resources.scratch=${SM_TEST_TEXT}|resources.threads=${SM_TEST_COUNT}");
    assert_string_equal(spec.input.files[0], "/home/me/a~$b$c");
    assert_string_equal(spec.output.dataset, "${name}");
    assert_string_equal(spec.resources.scratch, "~/${HOME}$$");
    assert_int_equal(spec.resources.threads, 3);
}

static void test_identity(void **state)
{
    (void)state;
    accept_job(SMALL_JOB, "output.chunks=[1000]|output.dtype=float32");
    const uint64_t identity = spec.identity;
    accept_job("# moved\nOutput: {dtype: f4, chunks: [1e3], path: o.zarr}\ninput: {files: a.h5}\n",
               "output.overwrite=true|resources.threads=4");
    assert_int_equal(spec.identity, identity);
    accept_job(SMALL_JOB, "output.chunks=[1001]|output.dtype=float32");
    assert_int_not_equal(spec.identity, identity);
}

static void test_templates(void **state)
{
    static const char *const cases[][4] = {
        {"{parent}/{stem}_{NAME}", "g/x", "runs/a.b.h5", "runs/a.b_x"},
        {"{parent}-{stem}", "x", "runs//a.zarr//", "runs-a"},
        {"{parent}/{stem}", "x", "a", "dev/a"},
        {"{parent}/{stem}", "x", "./.hidden", "dev/.hidden"},
        {"../{stem}/{name}", "{stem}", "{name}.npy", "../{name}/{stem}"},
        {"{name}", "", NULL, "data"},
        {"", "x", NULL, ""},
        {"a/{stem}", "x", "...h5", NULL},
        {"{parent}/a", "x", "/top.h5", NULL},
    };
    (void)state;
    assert_int_equal(chdir("/dev"), 0);
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        const char *const *row = cases[i], *text = NULL;
        assert_int_equal(sm_resolve_template(row[0], row[1], row[2], &arena, &text, &err),
                         row[3] ? SM_OK : SM_INVALID);
        if (row[3]) assert_string_equal(text, row[3]);
    }
}

static const sm_outline cube = {3, {10, 4, 0}, {"time", "x", NULL}};

/* The positions taken from the first axis of `cube`, as Python gives them. */
static void test_slices(void **state)
{
    static const char *const cases[][2] = {
        {":", "0123456789"},
        {"::4", "048"},
        {" 2 : -5 , ", "234"},
        {"::-3", "9630"},
        {"-100:3", "012"},
        {"100:6:-1", "987"},
        {"2:-100:-1", "210"},
        {"5:5", ""},
        {"-100::-1", ""},
        {"-1", "9"},
        {"[3, -1, 3,], ...", "393"},
        {"..., 1, :", "0123456789"},
        {"-1e30:1e30:99999999999999999999", "0"},
        {"::-9223372036854775808", "9"},
        {"{x: 0, time: '1:3'}", "12"},
        {"{-3: [7, 0]}", "70"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        const char *setting;
        char found[16] = "";
        sm_pick picks[SM_MAX_DIMS];
        sm_axes dropped;
        assert_int_equal(sm_arena_print(&arena, &setting, &err, "input.select=%s", cases[i][0]), 0);
        accept_job(SMALL_JOB, setting);
        assert_int_equal(sm_resolve_selection(&spec.input.select, &cube, picks, &dropped, &err), 0);
        for (uint64_t p = 0; p < picks->count; p++) found[p] = (char)('0' + sm_pick_at(picks, p));
        assert_string_equal(found, cases[i][1]);
        assert_int_equal(sm_axes_has(dropped, 0), strcmp(cases[i][0], "-1") == 0);
    }
}

static int order[SM_MAX_DIMS];
static uint64_t lengths[SM_MAX_DIMS];

static sm_status resolve(const char *settings)
{
    sm_pick picks[SM_MAX_DIMS];
    sm_axes axes;
    accept_job(SMALL_JOB "statistics: {mean: }\n", settings);
    SM_TRY(sm_resolve_selection(&spec.input.select, &cube, picks, &axes, &err));
    SM_TRY(sm_resolve_transpose(&spec.input.transpose, &cube, order, &err));
    SM_TRY(sm_resolve_axes(&spec.stats[0].axes, &cube, &axes, &err));
    return sm_resolve_grid(&spec.output.chunks, &cube, lengths, &err);
}

static void test_axes(void **state)
{
    static const char *const refusals[][2] = {
        {"input.select=:, -5", "-5: index -5 is out of range for axis 1 (x), which has length 4"},
        {"input.select=[0, 10], :", "index 10 is out of range"},
        {"input.select=0, 0, :, :", "too many indices"},
        {"input.select={time: 0, 0: 1}", "axis 0 (time) is given twice"},
        {"input.transpose=[1, 0]", "all 3 axes"},
        {"statistics.mean.axis=-4", "axis -4 is out of range"},
        {"statistics.mean.axis=Time", "dimensions time, x, (unnamed)"},
        {"output.chunks=[1, 1]", "each of 3 axes"},
    };
    (void)state;
    assert_int_equal(resolve("input.transpose=[x, -1, 0]|output.chunks={time: -1, 1: 2}"), SM_OK);
    assert_true(order[0] == 1 && order[1] == 2 && order[2] == 0);
    assert_true(lengths[0] == 10 && lengths[1] == 2 && lengths[2] == 0);
    assert_int_equal(resolve("input.transpose=true"), SM_OK);
    assert_true(order[0] == 2 && order[1] == 1 && order[2] == 0);
    for (size_t i = 0; i < SM_COUNT(refusals); i++) {
        assert_int_equal(resolve(refusals[i][0]), SM_INVALID);
        if (!strstr(err.message, refusals[i][1])) fail_msg("%s", err.message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values),   cmocka_unit_test(test_settings),
        cmocka_unit_test(test_amounts),  cmocka_unit_test(test_bad_values),
        cmocka_unit_test(test_bad_yaml), cmocka_unit_test(test_aliases),
        cmocka_unit_test(test_limits),   cmocka_unit_test(test_expansion),
        cmocka_unit_test(test_identity), cmocka_unit_test(test_templates),
        cmocka_unit_test(test_slices),   cmocka_unit_test(test_axes),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sm_notes_free(&notes);
    sm_arena_free(&arena);
    return failures;
}
