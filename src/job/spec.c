/* A packed job to its spec: the sections in turn, the resources, and the job's identity. */
#include "base/checked.h"
#include "job/number.h"
#include "job/read.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* The bytes in a unit such as "MiB", "GB" or "G"; 0 if it is none. */
static long double unit_bytes(const char *unit)
{
    static const char prefixes[] = "kmgtp";
    static const char *const plain[] = {"", "b", "bytes", NULL};
    static const char *const endings[] = {"b", "", "i", "ib", NULL};
    if (sm_word_find(plain, unit) >= 0) return 1;
    const char *prefix = strchr(prefixes, tolower((unsigned char)*unit));
    const int ending = sm_word_find(endings, unit + 1);
    if (!prefix || ending < 0) return 0;
    long double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++) bytes *= ending == 0 ? 1000 : 1024;
    return bytes;
}

static sm_status read_memory(const sm_parser *in, const sm_yaml *node, uint64_t *memory_bytes)
{
    if (!node) return SM_OK;
    sm_number number;
    const char *unit = sm_number_scan(node->text, &number);
    const long double bytes = unit ? roundl(number.wide * unit_bytes(unit)) : 0;
    if (!(bytes >= 1 && bytes <= SM_MAX_EXTENT))
        return sm_refuse_value(in, node, "an amount such as 512MiB, 2GB or 1.5G");
    if (unit && !*unit && bytes < SM_MIB)
        return sm_refuse(in, node, "memory: %s is ambiguous; add a unit, as in %sMiB or %sGiB",
                         node->text, node->text, node->text);
    *memory_bytes = (uint64_t)bytes;
    return SM_OK;
}

static sm_status read_resources(const sm_parser *in, sm_yaml *map, sm_resources_spec *resources)
{
    resources->threads = 1;
    if (!map) return SM_OK;
    SM_TRY(sm_read_keys(in, map, "resources"));
    SM_TRY(read_memory(in, sm_yaml_find(map, "memory"), &resources->memory_bytes));
    SM_TRY(sm_read_path(in, sm_yaml_find(map, "scratch"), &resources->scratch));
    return sm_read_int(in, sm_yaml_find(map, "threads"), 1, SM_JOB_MAX_THREADS,
                       &resources->threads);
}

/* How many files a pattern or files_from names is known only later. */
static sm_status check_combined(const sm_parser *in, const sm_yaml *input, const sm_spec *spec)
{
    const sm_yaml *files = input ? sm_yaml_find(input, "files") : NULL;
    if (!files || files->count < 2) return SM_OK;
    if (spec->input.combine != SM_COMBINE_NONE || spec->output.per_file) return SM_OK;
    return sm_refuse(in, files,
                     "several files need combine: concat or combine: stack to make one array, or "
                     "{stem} in the output's name to run the job once per file");
}

/* The order of our own keys means nothing, so their hashes are summed. */
static uint64_t hash_node(const sm_yaml *node, const sm_yaml *resources, const sm_yaml *overwrite)
{
    uint64_t hash = node->hash ? node->hash : sm_hash_text(node->kind, node->text);
    for (size_t i = 0; i < node->count; i++) {
        const sm_yaml *item = &node->items[i];
        if (item == resources || item == overwrite) continue;
        uint64_t part = hash_node(item, resources, overwrite);
        if (node->kind == SM_YAML_MAP) part = sm_hash_text(part, item->key);
        hash = node->unordered ? hash + part : sm_hash(hash, &part, sizeof part);
    }
    return hash;
}

static sm_status print_json(const sm_parser *in, const sm_yaml *root, const char **text)
{
    sm_text json = {0};
    sm_yaml_print_json(root, &json);
    sm_status rc = sm_text_check(&json, in->err);
    if (rc == SM_OK) rc = sm_arena_print(in->arena, text, in->err, "%s", json.data);
    sm_text_free(&json);
    return rc;
}

sm_status sm_spec_unpack(const sm_text *packed, sm_arena *arena, sm_spec *spec, sm_notes *notes,
                         sm_error *err)
{
    const sm_parser in = {arena, notes, err, NULL};
    sm_yaml root, *input, *output;
    *spec = (sm_spec){0};
    SM_TRY(sm_yaml_unpack(packed, arena, &root, err));
    SM_TRY(sm_read_keys(&in, &root, "the top level"));
    input = sm_yaml_find(&root, "input");
    if (!sm_yaml_find(&root, "compute") && !sm_yaml_find(&root, "inputs"))
        SM_TRY(sm_require(&in, &root, "input", "{files: data.h5}", &input));
    spec->has_input = input != NULL;
    if (input) SM_TRY(sm_read_input(&in, input, &spec->input));
    SM_TRY(sm_read_compute(&in, &root, spec));
    SM_TRY(sm_read_steps(&in, sm_yaml_find(&root, "steps"), spec));
    SM_TRY(sm_read_statistics(&in, sm_yaml_find(&root, "statistics"), spec));

    sm_yaml *resources = sm_yaml_find(&root, "resources");
    SM_TRY(read_resources(&in, resources, &spec->resources));
    SM_TRY(sm_require(&in, &root, "output", "{path: result.zarr}", &output));
    SM_TRY(sm_read_output(&in, output, spec));
    SM_TRY(check_combined(&in, input, spec));
    sm_warn_of_unused_inputs(&in, spec);
    spec->identity = hash_node(&root, resources, sm_yaml_find(output, "overwrite"));
    return print_json(&in, &root, &spec->json);
}
