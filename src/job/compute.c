/* The keys `compute` and `inputs`, and how they go with the rest of a job. */
#include "job/lexer.h"
#include "job/read.h"

#include <string.h>

static sm_status read_named_input(const sm_parser *job, sm_yaml *map, const sm_spec *spec,
                                  sm_input_spec *input)
{
    if (sm_word_find(sm_section_keys("input"), map->key) >= 0 && map->kind != SM_YAML_MAP)
        return sm_refuse(job, map, "each of the inputs needs a name, as in inputs: {u: {%s: ...}}",
                         map->key);
    if (!sm_is_identifier(map->key))
        return sm_refuse(job, map,
                         "a line cannot use an input called \"%s\"; a name has up to %d letters, "
                         "digits and _, begins with no digit, and is no keyword of Python",
                         sm_show_excerpt(map->key, strlen(map->key)).text,
                         SM_SYNTAX_MAX_NAME_BYTES);
    if (spec->has_input && strcmp(map->key, spec->input.name) == 0)
        return sm_refuse(job, map, "x is already the name of input (%s); give this one another",
                         spec->input.where);

    sm_parser in = *job;
    SM_TRY(sm_arena_print(in.arena, &in.subject, in.err, "inputs.%s", map->key));
    SM_TRY(sm_read_input(&in, map, input));
    input->key = in.subject;
    input->name = map->key;
    if (input->dataset_count > 1 && !input->stack_datasets)
        return sm_refuse(&in, sm_yaml_find(map, "dataset"),
                         "each of the inputs gives one array, not %zu; make an input of each "
                         "dataset, or set stack_datasets",
                         input->dataset_count);
    if (input->file_count > 1 && input->combine == SM_COMBINE_NONE)
        return sm_refuse(&in, sm_yaml_find(map, "files"),
                         "several files need combine: concat or combine: stack to make one array");
    return SM_OK;
}

static sm_status read_inputs(const sm_parser *in, sm_yaml *map, sm_spec *spec)
{
    if (!map) return SM_OK;
    if (!sm_yaml_is(map, SM_YAML_MAP))
        return sm_refuse_value(in, map, "a mapping such as {u: {files: u.nc}}, without \"- \"");
    spec->input_count = map->count;
    SM_TRY(SM_NEW(in->arena, spec->inputs, map->count, in->err));
    for (size_t i = 0; i < map->count; i++)
        SM_TRY(read_named_input(in, &map->items[i], spec, &spec->inputs[i]));
    return SM_OK;
}

static bool mentions(const sm_expr *expr, const char *name)
{
    for (size_t i = 0; i < expr->count; i++)
        if (mentions(expr->items[i].value, name)) return true;
    return expr->kind == SM_EXPR_NAME && strcmp(expr->text, name) == 0;
}

/* Whether the lines or the output take the name's value from before the first line. */
static bool is_used(const sm_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->compute.count; i++) {
        const sm_statement *statement = &spec->compute.statements[i];
        if (sm_same_text(statement->name, name)) return false;
        if (statement->value && mentions(statement->value, name)) return true;
        for (size_t t = 0; t < statement->target_count; t++) {
            const sm_expr *target = statement->targets[t].value;
            if (mentions(target, name)) return statement->op || target->kind == SM_EXPR_SUBSCRIPT;
        }
    }
    for (size_t i = 0; i < spec->output.array_count; i++)
        if (strcmp(spec->output.arrays[i].name, name) == 0) return true;
    return false;
}

void sm_warn_of_unused_inputs(const sm_parser *in, const sm_spec *spec)
{
    if (spec->compute.where && spec->has_input && !is_used(spec, spec->input.name))
        sm_warn(in->notes, "%s: no line of compute uses input, which is called x there",
                spec->input.where);
    for (size_t i = 0; i < spec->input_count; i++)
        if (!is_used(spec, spec->inputs[i].name))
            sm_warn(in->notes, "%s: no line of compute uses %s", spec->inputs[i].where,
                    spec->inputs[i].key);
}

sm_status sm_read_compute(const sm_parser *in, const sm_yaml *root, sm_spec *spec)
{
    static const char *const rivals[][2] = {{"steps", "x = x - x.mean(axis=1, keepdims=True)"},
                                            {"statistics", "std = x.std(axis=1)"}};
    sm_yaml *compute = sm_yaml_find(root, "compute"), *inputs = sm_yaml_find(root, "inputs");
    if (inputs && !compute)
        return sm_refuse(in, inputs,
                         "inputs names arrays for the lines of compute; add those, as in compute: "
                         "y = u + v, or write input for a single array");
    if (!compute) return SM_OK;
    for (size_t i = 0; i < SM_COUNT(rivals); i++) {
        const sm_yaml *rival = sm_yaml_find(root, rivals[i][0]);
        if (rival && rival->count)
            return sm_refuse(in, rival,
                             "%s do not go with compute (%s); write them as lines, as in %s",
                             rival->key, compute->place.where, rivals[i][1]);
    }
    SM_TRY(read_inputs(in, inputs, spec));
    if (compute->kind != SM_YAML_TEXT || compute->null)
        return sm_refuse(in, compute,
                         "compute must be text, not %s; write compute: | and the lines below it",
                         compute->null ? "nothing" : sm_show_yaml(compute).text);
    SM_TRY(sm_parse_compute(compute, in->arena, &spec->compute, in->err));
    compute->hash = sm_syntax_hash(&spec->compute);
    for (size_t i = 0; i < spec->compute.count; i++)
        if (spec->compute.statements[i].kind != SM_STATEMENT_IMPORT) return SM_OK;
    return sm_refuse(in, compute, "compute needs a line that assigns to a name, as in y = x + 1");
}
