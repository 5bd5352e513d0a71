#include "plan/overview.h"

#include "base/checked.h"
#include "catalog/describe.h"
#include "codec/encoder.h"
#include "plan/advice.h"
#include "plan/layout.h"

#include <stdlib.h>

enum { PLAN_VERSION = 1, MOST_LISTED = 2000 };

json_t *sm_json_string(const char *text)
{
    sm_text valid = {0};
    sm_text_append_utf8(&valid, text);
    json_t *json = json_string(valid.data ? valid.data : "");
    sm_text_free(&valid);
    return json;
}

json_t *sm_json_notes(const sm_notes *notes)
{
    json_t *list = json_array();
    for (const char *note = NULL; (note = sm_notes_next(notes, note));)
        json_array_append_new(list, sm_json_string(note));
    return list;
}

static json_int_t count(uint64_t value)
{
    return (json_int_t)sm_min(value, INT64_MAX);
}

static json_t *shape_json(int ndim, const uint64_t *shape)
{
    json_t *list = json_array();
    for (int a = 0; a < ndim; a++) json_array_append_new(list, json_integer(count(shape[a])));
    return list;
}

json_t *sm_json_array(const char *path, const sm_target *target)
{
    json_t *dims = json_array();
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++) shape[a] = sm_target_extent(target, a);
    for (int a = 0; a < target->ndim; a++)
        json_array_append_new(dims, !target->dims[a] || sm_is_stand_in_name(target->dims[a])
                                        ? json_null()
                                        : sm_json_string(target->dims[a]));
    return json_pack("{so so so so}", "path", sm_json_string(path), "dataset",
                     sm_json_string(*target->name ? target->name : "/"), "shape",
                     shape_json(target->ndim, shape), "dims", dims);
}

static json_t *member_json(const char *path, sm_format format, const sm_member *member)
{
    static const char *const roles[] = {"coordinate", "statistic", "array"};
    const sm_target *t = &member->target;
    json_t *json = sm_json_array(path, t);
    json_t *rest =
        json_pack("{ss ss ss so so ss sI}", "role", roles[member->role], "format",
                  sm_format_name(format), "dtype", sm_type_name(t->type), "chunks",
                  t->contiguous ? json_null() : shape_json(t->ndim, t->chunk), "shards",
                  t->sharded ? shape_json(t->ndim, t->shard) : json_null(), "compressor",
                  sm_show_compressor(&t->compressor).text, "bytes", count(sm_target_bytes(t)));
    json_object_update(json, rest);
    json_decref(rest);
    if (t->growth.kind)
        json_object_set_new(json, "append",
                            json_pack("{so sI sI}", "axis", sm_json_string(t->dims[t->growth.axis]),
                                      "stored", count(t->growth.stored_length), "written_from",
                                      count(t->growth.offset)));
    const sm_sink_ops *sink = sm_sink_for(format);
    for (int several = 0; sink->one_file && several < 2; several++)
        json_object_set_new(json, several ? "writes_across_hosts" : "writes",
                            json_string(sm_write_mode_name(sink->mode(t, several))));
    return json;
}

/* A coordinate that several results share is stored once. */
typedef struct {
    uint64_t place, files;
} coordinate_key;

static bool is_listed(const sm_overview *s, const coordinate_key *key)
{
    const coordinate_key *keys = (const coordinate_key *)s->coordinate_keys.data;
    for (size_t i = 0; i < s->coordinate_keys.size / sizeof *keys; i++)
        if (keys[i].place == key->place) return true;
    return false;
}

static void add_member(sm_overview *s, const sm_result *result, const sm_member *member,
                       const char *path, sm_notes *notes)
{
    const sm_target *target = &member->target;
    const bool zarr = sm_format_is_zarr(result->format),
               shared = member->role == SM_ROLE_COORDINATE;
    const uint64_t files = zarr ? sm_target_files(target) : 0,
                   each = sm_target_bytes(target) / sm_max(1, files);
    const coordinate_key key = {sm_hash_text(sm_hash_text(0, path), target->name),
                                files + zarr + (result->format == SM_FORMAT_ZARR2)};
    if (json_array_size(s->arrays) < MOST_LISTED && !(shared && is_listed(s, &key)))
        json_array_append_new(s->arrays, member_json(path, result->format, member));
    if (shared) sm_text_append(&s->coordinate_keys, &key, sizeof key);
    s->sums.arrays += !shared;
    s->sums.files = sm_add(s->sums.files, shared ? 0 : key.files);
    if (files >= SM_MANY_FILES && each < SM_SMALL_FILE_BYTES)
        sm_warn(notes,
                "%s will be %llu files of %s each, which is slow and can use up a quota; "
                "choose larger %s",
                sm_show_target(target).text, (unsigned long long)files, sm_show_bytes(each).text,
                target->sharded ? "shards"
                                : "chunks, or put many in each file with output.shards (zarr3)");
}

static int compare_keys(const void *a, const void *b)
{
    const coordinate_key *x = a, *y = b;
    return (x->place > y->place) - (x->place < y->place);
}

void sm_overview_count_coordinates(sm_overview *s, sm_text *all)
{
    coordinate_key *keys = (coordinate_key *)all->data;
    const size_t key_count = all->size / sizeof *keys;
    if (key_count) qsort(keys, key_count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < key_count; i++) {
        if (i > 0 && keys[i].place == keys[i - 1].place) continue;
        s->sums.arrays++;
        s->sums.files = sm_add(s->sums.files, keys[i].files);
    }
}

static json_t *pass_json(const sm_pass *pass)
{
    const sm_cost *cost = &pass->cost;
    return json_pack("{so so so sI sI sI sI sI}", "what", sm_json_string(pass->what), "why",
                     sm_json_string(pass->why), "tile",
                     shape_json(pass->program.frame.ndim, pass->tile), "tiles",
                     count(sm_pass_tile_count(pass)), "usable_ranks", count(pass->unit_count),
                     "read_bytes", count(cost->read_bytes), "write_bytes",
                     count(sm_add(cost->write_bytes, cost->scratch_bytes)), "memory_bytes",
                     count(cost->memory_bytes));
}

static void add_pass(sm_overview *s, const sm_pass *pass, bool listed)
{
    s->sums.read_bytes = sm_add(s->sums.read_bytes, pass->cost.read_bytes);
    s->sums.write_bytes = sm_add(s->sums.write_bytes, pass->cost.write_bytes);
    s->most.threads = sm_max(s->most.threads, (uint64_t)pass->threads);
    if (!sm_pass_is_copy(pass))
        s->sums.store_bytes = sm_add(s->sums.store_bytes, pass->cost.scratch_bytes);
    if (listed && !pass->minor) json_array_append_new(s->passes, pass_json(pass));
}

static json_t *line_json(const sm_assignment *line, const int *passes)
{
    const sm_node *node = line->node;
    json_t *uses = json_array();
    for (const sm_dependency *use = line->uses; use < line->uses + line->use_count; use++)
        json_array_append_new(uses, use->input ? sm_json_string(use->input)
                                               : json_integer(count(use->assignment)));
    json_t *json = json_pack("{si so so sb}", "line", line->line, "name",
                             sm_json_string(line->name), "uses", uses, "stored", line->stored);
    if (node) {
        json_t *dims = line->dims ? json_array() : json_null();
        for (int a = 0; line->dims && a < node->ndim; a++)
            json_array_append_new(dims, line->dims[a] && !sm_is_stand_in_name(line->dims[a])
                                            ? sm_json_string(line->dims[a])
                                            : json_null());
        json_object_set_new(json, "shape", shape_json(node->ndim, node->shape));
        json_object_set_new(json, "dtype", json_string(sm_type_name(line->type)));
        json_object_set_new(json, "dims", dims);
    }
    /* A view or a cast may have been folded into those of later lines. */
    while (node && !passes[node->id] && (node->kind == SM_NODE_VIEW || node->kind == SM_NODE_CAST))
        node = node->inputs[0];
    json_object_set_new(json, "pass",
                        node && passes[node->id] ? json_integer(passes[node->id]) : json_null());
    return json;
}

/* A line belongs to the first pass that computes it. What a minor pass does counts as the end of
 * the pass before. */
static void add_lines(sm_overview *s, const sm_result *result, const sm_schedule *schedule)
{
    int *passes = calloc(result->graph->node_count + 1, sizeof *passes), number = 0;
    for (const sm_pass *pass = schedule->passes;
         passes && pass < schedule->passes + schedule->pass_count; pass++) {
        number += !pass->minor;
        for (size_t i = 0; i < pass->program.node_count; i++)
            if (!passes[pass->program.nodes[i]->id]) passes[pass->program.nodes[i]->id] = number;
    }
    for (size_t i = 0; passes && i < sm_min(result->assignment_count, MOST_LISTED); i++)
        json_array_append_new(s->lines, line_json(&result->assignments[i], passes));
    free(passes);
}

void sm_overview_add(sm_overview *s, const sm_result *result, const sm_schedule *schedule,
                     const sm_resources *resources, const char *path, sm_notes *notes)
{
    const bool listed = !s->arrays;
    if (listed) {
        s->arrays = json_array(), s->passes = json_array(), s->lines = json_array();
        s->has_steps = !result->spec->compute.where;
        sm_advise(result, schedule, resources, &s->advice);
        add_lines(s, result, schedule);
    }
    for (size_t i = 0; i < result->member_count; i++)
        add_member(s, result, &result->members[i], path, notes);
    uint64_t passes = 0, scratch_bytes = 0;
    const sm_pass *longest = NULL;
    for (const sm_pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++) {
        add_pass(s, pass, listed);
        scratch_bytes = sm_add(scratch_bytes, pass->cost.scratch_bytes);
        passes += !pass->minor;
        if (!pass->minor && (!longest || pass->cost.work > longest->cost.work)) longest = pass;
    }
    s->sums.usable_ranks = sm_add(s->sums.usable_ranks, longest ? longest->unit_count : 1);
    s->sums.results++;
    s->most.passes = sm_max(s->most.passes, passes);
    s->most.scratch_bytes = sm_max(s->most.scratch_bytes, scratch_bytes);
    s->most.memory_bytes = sm_max(s->most.memory_bytes, schedule->memory_bytes);
    s->most.budget_bytes = sm_max(s->most.budget_bytes, resources->budget_bytes);
}

bool sm_overview_has_range(const sm_overview *s, const char *name)
{
    for (size_t i = 0; i < json_array_size(s->coordinates); i++)
        if (sm_same_text(
                json_string_value(json_object_get(json_array_get(s->coordinates, i), "name")),
                name))
            return true;
    return false;
}

json_t *sm_json_range(const sm_coordinate_range *range)
{
    return json_pack("{so so so}", "first", sm_json_string(range->first), "last",
                     sm_json_string(range->last), "units",
                     range->units ? sm_json_string(range->units) : json_null());
}

void sm_overview_add_range(sm_overview *s, const char *name, const sm_coordinate_range *range)
{
    json_t *json = sm_json_range(range);
    json_object_set_new(json, "name", sm_json_string(name));
    if (!s->coordinates) s->coordinates = json_array();
    json_array_append_new(s->coordinates, json);
}

static json_t *list_or_empty(json_t *list)
{
    return list ? json_incref(list) : json_array();
}

json_t *sm_overview_json(const sm_overview *s, int ranks, uint64_t input_files, uint64_t outputs,
                         const sm_notes *warnings)
{
    const uint64_t scratch_bytes =
        sm_add(s->most.scratch_bytes, outputs < s->sums.results ? s->sums.store_bytes : 0);
    return json_pack(
        "{si si sI sI sI sI sI sI sI sI sI sI sI sI so so so so so so so}", "version", PLAN_VERSION,
        "ranks", ranks, "usable_ranks", count(s->sums.usable_ranks), "threads",
        count(s->most.threads), "passes", count(s->most.passes), "read_bytes",
        count(s->sums.read_bytes), "write_bytes", count(s->sums.write_bytes), "scratch_bytes",
        count(scratch_bytes), "memory_bytes", count(s->most.memory_bytes), "budget_bytes",
        count(s->most.budget_bytes), "input_files", count(input_files), "outputs", count(outputs),
        "files", count(sm_add(s->sums.files, outputs)), "array_count", count(s->sums.arrays),
        "arrays", list_or_empty(s->arrays), "coordinates", list_or_empty(s->coordinates), "lines",
        list_or_empty(s->has_steps ? NULL : s->lines), "steps",
        list_or_empty(s->has_steps ? s->lines : NULL), "pass_list", list_or_empty(s->passes),
        "warnings", sm_json_notes(warnings), "advice", sm_json_notes(&s->advice));
}

void sm_overview_free(sm_overview *s)
{
    json_decref(s->arrays);
    json_decref(s->coordinates);
    json_decref(s->passes);
    json_decref(s->lines);
    sm_notes_free(&s->advice);
    sm_text_free(&s->coordinate_keys);
}
