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
        {"statistics.mode=", "unknown statistic"},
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
        {"input:\r\n\r\n  fils: a\r\n", ")\n    fils: a"},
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

#define COMPUTE_JOB "inputs: {u: {files: u.h5}}\noutput: {path: o.zarr}\n"

static void print_expr(const sm_expr *expr, sm_text *text)
{
    static const char *const heads[] = {
        [SM_EXPR_NONE] = "None",    [SM_EXPR_ELLIPSIS] = "...", [SM_EXPR_LIST] = "list",
        [SM_EXPR_TUPLE] = "tuple",  [SM_EXPR_DICT] = "dict",    [SM_EXPR_SLICE] = "slice",
        [SM_EXPR_SUBSCRIPT] = "at", [SM_EXPR_CALL] = "call",    [SM_EXPR_BINARY] = ""};
    switch (expr->kind) {
    case SM_EXPR_NAME:
    case SM_EXPR_ATTRIBUTE: sm_text_print(text, "%s", expr->text); break;
    case SM_EXPR_STRING: sm_text_print(text, "<%s>", expr->text); break;
    case SM_EXPR_INTEGER: sm_text_print(text, "%llu", (unsigned long long)expr->integer); break;
    case SM_EXPR_FLOAT: sm_text_print(text, "%gf", expr->real); break;
    case SM_EXPR_BOOL: sm_text_print(text, "%s", expr->integer ? "True" : "False"); break;
    case SM_EXPR_UNARY: sm_text_print(text, "%s", sm_operator_symbol(expr->op)); break;
    default: sm_text_print(text, "%s", heads[expr->kind]);
    }
    for (size_t i = 0; i < expr->count; i++) {
        const sm_expr_item *item = &expr->items[i];
        sm_text_print(text, "%s%s", i ? " " : "(", sm_operator_symbol(item->op));
        if (item->keyword) sm_text_print(text, "%s=", item->keyword);
        print_expr(item->value, text);
    }
    if (expr->count) sm_text_print(text, ")");
}

static sm_status check_lines(const char *lines)
{
    sm_job *job = NULL;
    sm_text packed = {0};
    sm_status rc = sm_job_parse(COMPUTE_JOB, &job, &err);
    if (rc == SM_OK) rc = sm_job_set(job, "compute", lines, &err);
    if (rc == SM_OK) rc = sm_job_pack(job, &packed, &err);
    if (rc == SM_OK) rc = sm_spec_unpack(&packed, &arena, &spec, &notes, &err);
    sm_text_free(&packed);
    sm_job_free(job);
    return rc;
}

static void expect_tree(const char *lines, const char *tree)
{
    if (check_lines(lines) != SM_OK) fail_msg("%s: %s", lines, err.message);
    const uint64_t identity = spec.identity;
    accept_job(spec.json, "");
    assert_int_equal(spec.identity, identity);
    sm_text text = {0};
    for (size_t i = 0; i < spec.compute.count; i++) {
        const sm_statement *statement = &spec.compute.statements[i];
        sm_text_print(&text, "%s", i ? "; " : "");
        for (size_t t = 0; t < statement->target_count; t++) {
            print_expr(statement->targets[t].value, &text);
            sm_text_print(&text, " %s= ", sm_operator_symbol(statement->op));
        }
        if (statement->value)
            print_expr(statement->value, &text);
        else
            sm_text_print(&text, "%s is %s", statement->name, statement->module);
    }
    assert_string_equal(text.data, tree);
    sm_text_free(&text);
}

static void refuse_lines(const char *lines, const char *place, const char *words)
{
    if (check_lines(lines) != SM_INVALID) fail_msg("accepted: %.200s", lines);
    if (strncmp(err.message, place, strlen(place)) != 0 || !strstr(err.message, words))
        fail_msg("no <%s> and <%s> in: %s", place, words, err.message);
}

static void test_grammar(void **state)
{
    static const char *const cases[][2] = {
        {"y = a - b - c * d // e % f @ g", "y = (a -b -(c *d //e %f @g))"},
        {"y = a | b ^ c & d << e + f < g", "y = (a |(b ^(c &(d <<(e +f)))) <g)"},
        {"y = -a ** -b ** c * ~+d", "y = (-((a **-((b **c)))) *~(+(d)))"},
        {"y = (a < b) != (c)", "y = ((a <b) !=c)"},
        {"y = u.T[0].sum(1, ddof=2,)", "y = call(sum(at(T(u) 0)) 1 ddof=2)"},
        {"y = u[:, 1:, ::-1]", "y = at(u tuple(slice(None None None) slice(1 None None) "
                               "slice(None None -(1))))"},
        {"y = u[1,], u[()], u[..., None],", "y = tuple(at(u tuple(1)) at(u tuple) "
                                            "at(u tuple(... None)))"},
        {"y = {'a': [True, False], 2: (3,)}", "y = dict(<a> list(True False) 2 tuple(3))"},
        {"y = 0x_fF, 0o17, 0b11, 1_000, 00", "y = tuple(255 15 3 1000 0)"},
        {"y = 1., .5, 1_0.2_5E-1, 01e2, 1e999", "y = tuple(1f 0.5f 1.025f 100f inff)"},
        {"y = 18446744073709551615", "y = 18446744073709551615"},
        {"y = 'a\\'\\x41\\101\\u00b0\\d' \"#\"", "y = <a'AA\xC2\xB0\\d#>"},
        {"y = r'\\n\\'', u'', '''a\n'b'''", "y = tuple(<\\n\\'> <> <a\n'b>)"},
        {"a = b = 1; w, v = f(); [p] = q;", "a = b = 1; tuple(w v) = call(f); tuple(p) = q"},
        {"u[u < 0] //= 2\r\nu >>= 1", "at(u (u <0)) //= 2; u >>= 1"},
        {"\n  # a (\n  a = (1 + # b\n2)\n\n  b = a \\\n + 1", "a = (1 +2); b = (a +1)"},
        {"import numpy as n, xarray\nimport scipy.signal\nfrom dask import array as da\n"
         "from scipy import (signal, ndimage as nd,)\ny = 1",
         "n is numpy; xarray is xarray; scipy is scipy; da is dask.array; signal is scipy.signal; "
         "nd is scipy.ndimage; y = 1"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) expect_tree(cases[i][0], cases[i][1]);
}

static void test_refused_python(void **state)
{
    static const char *const cases[][3] = {
        {"for i in u:\n  y = i", "compute:1:1:", "loops"},
        {"y = [i for i in u]", "compute:1:8:", "comprehensions"},
        {"y = 1\nf = lambda a: a", "compute:2:5:", "functions"},
        {"y = a if b else c", "compute:1:7:", "np.where"},
        {"y = a and b", "compute:1:7:", "(a) & (b)"},
        {"y = u > 0 & u < 5", "compute:1:15:", "(a < x) & (x < b)"},
        {"y = f'{u}'", "compute:1:5:", "f-strings"},
        {"y = b'a'", "compute:1:5:", "remove the b"},
        {"u.mean()", "compute:1:1:", "assigns to nothing"},
        {"y = 2u", "compute:1:5:", "needs a *"},
        {"y = 1j", "compute:1:5:", "complex"},
        {"y = 01", "compute:1:5:", "begin with 0"},
        {"y = 18446744073709551616", "compute:1:5:", "as a float"},
        {"y = 'a\nz = 1'", "compute:1:5:", "never closed"},
        {"y = '\\0'", "compute:1:5:", "no character"},
        {"y = f(1", "compute:1:6:", "never closed"},
        {"y = f(1\nz = 2", "compute:2:1:", "( at compute:1:6 is still open"},
        {"y = f(1]", "compute:1:8:", "does not match"},
        {"y = 1 +  # \xC3\xA9\nz = 2", "compute:1:", "the line ends"},
        {"y = 1\n + 2", "compute:2:2:", "indented"},
        {"y = '\xC3\xA9' \xE2\x88\x92 1", "compute:1:9:", "ASCII"},
        {"y = f(a=1, 2)", "compute:1:12:", "cannot follow a="},
        {"y = f(a=1, a=2)", "compute:1:12:", "twice"},
        {"y = f(*a)", "compute:1:7:", "unpacking"},
        {"y = {1, 2}", "compute:1:5:", "sets"},
        {"y = u[]", "compute:1:6:", "needs an index"},
        {"y = u[1:2:3:4]", "compute:1:12:", "expected a comma"},
        {"u.attrs['a'] = 1", "compute:1:3:", "assign_attrs"},
        {"u[0][1] = 1", "compute:1:5:", "only to a name"},
        {"a, b += 1", "compute:1:1:", "only to a name"},
        {"import os", "compute:1:8:", "os cannot be imported"},
        {"from numpy import *", "compute:1:19:", "np.sqrt(x)"},
        {"import numpy", "compute=", "a line that assigns"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++)
        refuse_lines(cases[i][0], cases[i][1], cases[i][2]);
}

static const char *repeated(const char *start, const char *item, int count)
{
    sm_text text = {0};
    sm_text_print(&text, "%s", start);
    while (count--) sm_text_print(&text, "%s", item);
    sm_text_print(&text, "u");
    const char *copy = sm_arena_copy(&arena, text.data, text.size);
    sm_text_free(&text);
    return copy;
}

static void test_limits_of_lines(void **state)
{
    static const char *const nested[] = {"(", "[", "-", "u ** ", "u.", "f(a=", "u[:"};
    (void)state;
    assert_int_equal(check_lines(repeated("y = ", "u + ", 40000)), SM_OK);
    assert_int_equal(spec.compute.statements[0].value->depth, 2);
    refuse_lines(repeated("y = ", "u + ", 50000), "compute:1:", "more than 100000");
    refuse_lines(repeated("", "y = 1\n", 1001), "compute:1001:", "more than 1000 statements");
    refuse_lines(repeated("y = ", "u", 100), "compute:1:5:", "longer than 100");
    for (size_t i = 0; i < SM_COUNT(nested); i++)
        refuse_lines(repeated("y = ", nested[i], 50000), "compute:1:", "more than 100 deep");
}

static void test_variables_in_lines(void **state)
{
    (void)state;
    setenv("SM_N", "-3", 1);
    setenv("SM_PADDED", " 007", 1);
    setenv("SM_REAL", "+1e-3", 1);
    setenv("SM_TEXT", "'\"\\\n${SM_N}", 1);
    unsetenv("SM_UNSET");
    expect_tree("y = ${SM_N}**2 # ${SM_UNSET} $$", "y = (-(3) **2)");
    expect_tree("y = u[${SM_PADDED}]-${SM_REAL}", "y = (at(u 7) -0.001f)");
    expect_tree("y = 'a${SM_TEXT}', r\"${SM_TEXT}\"",
                "y = tuple(<a'\"\\\n${SM_N}> <'\"\\\n${SM_N}>)");
    expect_tree("y = \"\"'${SM_N}'\"$${SM_N}$\"", "y = <-3${SM_N}$>");
    refuse_lines("y = ${SM_N} + ${SM_TEXT}", "compute:1:15:", "must hold a number");
    refuse_lines("y = 0.${SM_PADDED}", "compute:1:7:", "a number of its own");
    refuse_lines("y = 'a${SM_UNSET}'", "compute:1:7:", "SM_UNSET is not set");
    refuse_lines("y = ${SM N}", "compute:1:5:", "written ${NAME}");
}

static void test_positions_in_yaml(void **state)
{
    static const char *const cases[][2] = {
        {"compute: | # c\n\n    a = 1\n    # d\n    b = a ? 2\n", "job:7:11: "},
        {"compute: &a !!str |-\n  a = ?\n", "job:4:7: "},
        {"compute:   a = u ? 2\n", "job:3:18: "},
        {"compute:\n  a = u +\n   1 ? 2\n", "job:5:6: "},
        {"compute: 'a = ''\xC3\xA9'' ?'\n", "job:3:21: "},
        {"compute: \"a = \\\"\\u00e9\\\"\\nb\\x20= \\\n  \\ ?\"\n", "job:4:5: "},
        {"compute: >\n  a = 1\n  b = 2\n", "job:5:3: expected an operator or the end of the line, "
                                           "not \"b\"; YAML joins"},
        {"compute: >\n  a = 1 # c\n  b = 2\n", "job:4:9: YAML joins"},
        {"compute: |\n  a = 1 +\n", "job:4:10: the line ends"},
        {"compute: a = ?\n", "\n    compute: a = ?\n                 ^"},
        {"compute: a = u.isel({'t': 1})\n", "write compute: |"},
        {"compute: [a = 1]\n", "write compute: |"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        const char *text;
        assert_int_equal(sm_arena_print(&arena, &text, &err, COMPUTE_JOB "%s", cases[i][0]), SM_OK);
        refuse_job(text, "", cases[i][1]);
    }
}

static void test_inputs_and_arrays(void **state)
{
    (void)state;
    sm_notes_free(&notes);
    accept_job("inputs:\n"
               "  u: &daily {files: '*.nc', dataset: u10, combine: concat, axis: time}\n"
               "  U: {<<: *daily, dataset: v10}\n"
               "  idle: *daily\n"
               "Compute: |\n"
               "  idle = u + U\n"
               "  a, b = idle, 2\n"
               "output:\n"
               "  path: '{array}.zarr'\n"
               "  compressor: zstd\n"
               "  attrs: {units: K, gone: ~, n: 1, back: null}\n"
               "  arrays:\n"
               "    u:\n"
               "    a: {dataset: '/g/{array}', dtype: f4, chunks: [2], compressor: none,\n"
               "        attrs: {units: ~, n: [1, 2.5], back: '2', id: 007, flag: true, x: 2.}}\n",
               "inputs.U.DATASET=w10|output.arrays.a.attrs.N=3");
    assert_true(!spec.has_input && spec.input_count == 3 && spec.output.array_count == 2);
    assert_string_equal(spec.inputs[0].datasets[0], "u10");
    assert_string_equal(spec.inputs[1].datasets[0], "w10");
    assert_string_equal(spec.inputs[1].key, "inputs.U");
    assert_string_equal(sm_notes_next(&notes, NULL), "job:4: no line of compute uses inputs.idle");
    assert_int_equal(spec.compute.statements[1].at.line->number, 7);

    const sm_array_spec *u = &spec.output.arrays[0], *a = &spec.output.arrays[1];
    assert_string_equal(u->dataset, "u");
    assert_string_equal(a->path, "a.zarr");
    assert_string_equal(a->dataset, "g/a");
    assert_true(u->compressor.kind == SM_COMPRESS_ZSTD && a->compressor.kind == SM_COMPRESS_NONE);
    assert_true(u->type == SM_TYPE_NONE && a->type == SM_FLOAT32 && a->chunks.count == 1);

    sm_attrs attrs = {0};
    assert_int_equal(sm_resolve_attrs(&u->attrs, &attrs, &arena, &err), SM_OK);
    assert_string_equal(sm_attrs_text(&attrs, "units"), "K");
    assert_int_equal(sm_resolve_attrs(&a->attrs, &attrs, &arena, &err), SM_OK);
    assert_null(sm_attrs_find(&attrs, "units"));
    assert_int_equal(a->attrs.removed_count, 2);
    assert_string_equal(sm_attrs_text(&attrs, "back"), "2");
    assert_string_equal(sm_attrs_text(&attrs, "id"), "007");
    assert_true(((const double *)sm_attrs_find(&attrs, "n")->values)[1] == 2.5);
    assert_int_equal(sm_attrs_find(&attrs, "N")->type, SM_INT64);
    assert_int_equal(sm_attrs_find(&attrs, "x")->type, SM_FLOAT64);
    assert_int_equal(sm_attrs_find(&attrs, "flag")->type, SM_BOOL);

    accept_job(SMALL_JOB, "compute=y = 1; w, v = x[x < 0] = w = x|output.path={stem}.h5");
    assert_true(spec.has_input && spec.output.per_file && spec.output.array_count == 3);
    assert_string_equal(spec.output.arrays[2].name, "x");
}

static void test_keys_beside_compute(void **state)
{
    static const char *const cases[][2] = {
        {"steps.0.scale=", "steps do not go with compute"},
        {"statistics.mean=", "statistics do not go with compute"},
        {"output.array=true", "array does not go with compute"},
        {"inputs.files=a.h5", "needs a name"},
        {"inputs.2m={files: a}", "cannot use an input called"},
        {"inputs.lambda={files: a}", "cannot use an input called"},
        {"input.files=a|inputs.x.files=b", "x is already"},
        {"inputs.u.dataset=[a, b]", "inputs.u: each of the inputs gives one array"},
        {"inputs.u.files=[a, b]", "inputs.u: several files"},
        {"inputs.u.raw=", "inputs.u: raw needs the key \"dtype\""},
        {"output.arrays=[Mean]", "did you mean \"mean\""},
        {"output.arrays=[y, y]", "repeated"},
        {"output.arrays=y, mean", "need brackets"},
        {"output.arrays=[]", "at least one name"},
        {"output.arrays.y.path=a", "output.arrays.y: unknown key \"path\""},
        {"output.arrays=[y, mean]|output.dataset=a", "same destination"},
        {"output.arrays={y: , mean: {dataset: y/m}}", "inside the array /y"},
        {"output.arrays={y: {dataset: /}, mean: }", "inside the array /"},
        {"output.arrays.y.dataset=a|output.dataset=b", "reaches no array"},
        {"output.arrays.y.shards=auto|output.format=hdf5", "need the format zarr3"},
        {"output.arrays.y.chunks=none|output.compressor=gzip", "needs chunks"},
        {"output.dataset={name}", "only inputs"},
        {"input={files: a, dataset: [p, q]}", "put {name}"},
        {"input.files=a|output.arrays={y: {dataset: '{stem}'}, mean: }", "need one of them"},
        {"output.attrs.a=[1, b]", "all numbers or all text"},
        {"output.attrs.a={b: 1}", "a list of them"},
        {"output.attrs.a=.nan", "finite"},
        {"output.attrs.DIMENSION_LIST=1", "own structure"},
    };
    (void)state;
    for (size_t i = 0; i < SM_COUNT(cases); i++)
        refuse_job(COMPUTE_JOB "compute: y = u; mean = y\n", cases[i][0], cases[i][1]);
    refuse_job(COMPUTE_JOB, "", "inputs names arrays for the lines of compute");
    refuse_job(SMALL_JOB, "output.arrays=[x]", "has no compute");
    refuse_job(SMALL_JOB, "output.dataset={array}", "has no compute");
    refuse_job(SMALL_JOB, "output.attrs.a=1|output.array=no|statistics.mean=", "leaves out");
}

static uint64_t identity_with(const char *settings)
{
    accept_job(SMALL_JOB, settings);
    return spec.identity;
}

static void test_identity_of_lines(void **state)
{
    (void)state;
    const uint64_t identity = identity_with("compute=y = x + 1.0");
    assert_int_equal(identity_with("compute=y=(x)+1.  # more"), identity);
    assert_int_not_equal(identity_with("compute=y = x + 1"), identity);
    assert_int_not_equal(identity_with("compute=y = x - 1.0"), identity);
    assert_int_not_equal(identity_with("output.attrs.a=1"), identity_with("output.attrs.a='1'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_settings),
        cmocka_unit_test(test_amounts),
        cmocka_unit_test(test_bad_values),
        cmocka_unit_test(test_bad_yaml),
        cmocka_unit_test(test_aliases),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_expansion),
        cmocka_unit_test(test_identity),
        cmocka_unit_test(test_templates),
        cmocka_unit_test(test_slices),
        cmocka_unit_test(test_axes),
        cmocka_unit_test(test_grammar),
        cmocka_unit_test(test_refused_python),
        cmocka_unit_test(test_limits_of_lines),
        cmocka_unit_test(test_variables_in_lines),
        cmocka_unit_test(test_positions_in_yaml),
        cmocka_unit_test(test_inputs_and_arrays),
        cmocka_unit_test(test_keys_beside_compute),
        cmocka_unit_test(test_identity_of_lines),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sm_notes_free(&notes);
    sm_arena_free(&arena);
    return failures;
}
