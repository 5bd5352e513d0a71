/* Any lines are either refused with their place, or give sound arrays.
 *
 * The first byte, unless it is 0, is how many more nodes the graph takes before it fails. The rest
 * is the text. The inputs have the names of those in tests/compute_lines.py. */
#include "script/script.h"
#include "script/variable.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    sm_type type;
    int ndim;
    uint64_t shape[3];
    const char *dims[3];
} arrays[] = {
    {"f", SM_FLOAT64, 2, {4, 6}, {NULL}},
    {"cube", SM_FLOAT64, 3, {3, 4, 5}, {NULL}},
    {"single", SM_FLOAT32, 2, {2, 3}, {NULL}},
    {"odd", SM_FLOAT64, 1, {10}, {NULL}},
    {"gaps", SM_FLOAT64, 2, {4, 4}, {NULL}},
    {"i", SM_INT64, 2, {4, 6}, {NULL}},
    {"short", SM_INT16, 2, {2, 3}, {NULL}},
    {"byte", SM_UINT8, 1, {6}, {NULL}},
    {"big", SM_INT64, 1, {6}, {NULL}},
    {"huge", SM_UINT64, 1, {6}, {NULL}},
    {"m", SM_BOOL, 2, {4, 6}, {NULL}},
    {"z", SM_COMPLEX64, 2, {2, 2}, {NULL}},
    {"a", SM_FLOAT64, 3, {3, 4, 5}, {"t", "lat", "lon"}},
    {"h", SM_FLOAT32, 3, {3, 4, 5}, {"t", "lat", "lon"}},
    {"k", SM_INT64, 2, {5, 4}, {"lon", "lat"}},
};

/* Stands for the engine, with values that are small and mostly valid as positions. */
static sm_status make_up_values(void *user, sm_graph *graph, const sm_node *node, void *values,
                                sm_error *err)
{
    (void)user, (void)graph, (void)err;
    for (uint64_t i = 0; i < sm_node_volume(node); i++) {
        void *value = (char *)values + i * sm_type_bytes(node->type);
        if (node->type == SM_TEXT)
            *(const char **)value = "text";
        else
            sm_value_set(node->type, value, (i + 1) % 3);
    }
    return SM_OK;
}

static const sm_node *make_up_array(sm_graph *graph, sm_type type, int ndim, const uint64_t *shape)
{
    double values[60];
    make_up_values(NULL, graph, &(sm_node){.type = type, .ndim = ndim, .shape = shape}, values,
                   NULL);
    return sm_node_constant(graph, type, ndim, shape, values);
}

static void make_inputs(sm_graph *graph, sm_coordinate coordinates[3], sm_variable *variables,
                        sm_script_input *inputs)
{
    static const char *const names[] = {"lat", "area", "t"};
    for (size_t i = 0; i < 3; i++)
        coordinates[i] = (sm_coordinate){names[i], SM_SERIES_COORDINATE, .axes = sm_axis_bit(i < 2),
                                         .node = make_up_array(graph, i < 2 ? SM_FLOAT64 : SM_INT64,
                                                               1, &(uint64_t){i < 2 ? 4 : 3})};
    for (size_t i = 0; i < SM_COUNT(arrays); i++) {
        sm_variable *x = &variables[i];
        *x = sm_variable_of(make_up_array(graph, arrays[i].type, arrays[i].ndim, arrays[i].shape),
                            arrays[i].type);
        memcpy(x->dims, arrays[i].dims, sizeof arrays[i].dims);
        x->labelled = x->dims[0] != NULL;
        x->coordinates = coordinates;
        x->coordinate_count = x->labelled ? (size_t)arrays[i].ndim : 0;
        inputs[i] = (sm_script_input){arrays[i].name, x};
    }
}

/* What the planner takes for granted of every node. */
static void check_node(const sm_node *node)
{
    if (sm_node_volume(node) == 0) abort();
    for (size_t i = 0; i < node->input_count; i++) {
        const sm_node *input = node->inputs[i];
        if (node->kind == SM_NODE_JOIN && input->type != node->type) abort();
        if (node->kind >= SM_NODE_OPERATION && !sm_type_is_number(input->type)) abort();
        if (node->kind == SM_NODE_CAST && sm_type_kind(input->type) == 'c' &&
            sm_type_kind(node->type) != 'c')
            abort();
        for (int a = 0; a < input->ndim; a++) {
            if (node->kind == SM_NODE_JOIN && a != node->axis && input->shape[a] != node->shape[a])
                abort();
            if (node->kind != SM_NODE_VIEW) continue;
            const sm_mapping *axis = &node->mapping[a];
            if (axis->pick.count != (axis->along < 0 ? 1 : node->shape[axis->along]) ||
                sm_pick_at(&axis->pick, 0) >= input->shape[a] ||
                sm_pick_at(&axis->pick, axis->pick.count - 1) >= input->shape[a])
                abort();
        }
    }
}

static sm_status read_job(const uint8_t *lines, size_t size, sm_arena *arena, sm_spec *spec)
{
    sm_error err;
    sm_job *job = NULL;
    sm_text text = {0}, packed = {0};
    sm_text_print(&text, "output: {path: out.h5}\ncompute: |\n ");
    for (size_t i = 0; i < size; i++)
        sm_text_print(&text, lines[i] == '\n' ? "%c " : "%c", lines[i]);
    sm_status rc = sm_job_parse(text.data, &job, &err);
    if (rc == SM_OK) rc = sm_job_pack(job, &packed, &err);
    if (rc == SM_OK) rc = sm_spec_unpack(&packed, arena, spec, NULL, &err);
    sm_text_free(&packed);
    sm_text_free(&text);
    sm_job_free(job);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_error err;
    sm_arena arena = {0};
    sm_spec spec;
    if (size > 0 && read_job(data + 1, size - 1, &arena, &spec) == SM_OK) {
        sm_kernels kernels;
        sm_kernels_init(&kernels, 0);
        sm_reader reader = {.kernels = &kernels};
        sm_graph graph = {&arena, make_up_values, .reader = &reader, .evaluation_bytes = 1 << 20};
        sm_coordinate coordinates[3];
        sm_variable variables[SM_COUNT(arrays)];
        sm_script_input inputs[SM_COUNT(arrays)];
        sm_script script;
        make_inputs(&graph, coordinates, variables, inputs);
        if (data[0]) graph.node_count = SM_MAX_NODES - data[0];
        const sm_status rc = sm_script_run(&script, &spec, &graph, inputs, SM_COUNT(inputs), &err);
        const size_t place = strcspn(spec.compute.where, ":") + 1;
        if (rc != SM_OK &&
            (rc != SM_INVALID || strncmp(err.message, spec.compute.where, place) != 0))
            abort();
        for (size_t i = 0; rc == SM_OK && i < graph.table_size; i++)
            if (graph.table[i]) check_node(graph.table[i]);
        sm_reader_release(&reader);
    }
    sm_arena_free(&arena);
    return 0;
}
