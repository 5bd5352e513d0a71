#include "plan/result.h"

#include "base/checked.h"
#include "catalog/decode.h"
#include "catalog/describe.h"
#include "labels/attributes.h"
#include "plan/attrs.h"

#include <string.h>

typedef struct {
    sm_result *result;
    sm_arena *arena;
    sm_notes *notes;
    sm_view_traits traits;
    const char *dims[SM_MAX_DIMS]; /* of the frame; NULL where dropped */
    sm_attrs stored,
        computed; /* the attributes of the values as they are read, and after the steps */
} labelling;

sm_member *sm_result_array(const sm_result *result)
{
    return result->spec->output.array ? &result->members[result->member_count - 1] : NULL;
}

sm_status sm_result_add(sm_result *result, sm_role role, const char *last_part, sm_arena *arena,
                        sm_member **member, sm_error *err)
{
    SM_TRY(SM_PUSH(arena, result->members, result->member_count, err));
    *member = &result->members[result->member_count - 1];
    **member = (sm_member){.role = role};
    const int group = (int)(sm_last_part(result->dataset) - result->dataset);
    return sm_arena_print(arena, &(*member)->target.name, err, "%.*s%s", group, result->dataset,
                          last_part);
}

bool sm_format_holds(sm_format format, sm_type type)
{
    return format != SM_FORMAT_NETCDF4 ||
           (type != SM_BOOL && type != SM_FLOAT16 && sm_type_kind(type) != 'c');
}

/* Decides whether the view gives stored or unpacked values. */
static sm_status choose_view_type(labelling *l, sm_error *err)
{
    sm_result *result = l->result;
    const sm_spec *spec = result->spec;
    sm_view *view = &result->program.view;
    const sm_view_use use = {.copies = spec->output.array && !result->program.op_count,
                             .type = spec->output.type,
                             .computes = result->program.op_count || spec->stat_count};
    view->type = l->traits.stored;
    if (spec->input.decode)
        SM_TRY(sm_view_decode(view, &l->traits, use, l->arena, &result->unpacking, err));

    if (sm_type_kind(view->type) != 'c') return SM_OK;
    if (result->program.op_count || result->program.stat_count)
        return sm_fail(
            err, SM_INVALID, "%s: the input is complex, which can be moved but not computed on",
            result->program.op_count ? result->program.ops->step->where : spec->stats->where);
    if (!spec->output.type || sm_type_kind(spec->output.type) == 'c') return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: the input is complex, and %s would lose its imaginary part",
                   spec->output.type_where, sm_type_name(spec->output.type));
}

static sm_status name_axes(labelling *l, sm_error *err)
{
    const sm_program *p = &l->result->program;
    for (int a = p->dropped; a < p->outline.ndim; a++) {
        l->dims[a] = p->outline.dims[a];
        if (!l->dims[a] && l->result->level && l->result->format == SM_FORMAT_ZARR3)
            l->dims[a] = l->result->input->level_axes[a];
        /* One name for two axes fails as soon as their lengths differ. */
        for (int b = p->dropped; b < a; b++)
            if (sm_same_text(l->dims[a], p->outline.dims[b]) &&
                p->outline.shape[a] != p->outline.shape[b])
                l->dims[a] = NULL;
        if (!l->dims[a])
            SM_TRY(
                sm_stand_in_name(a - p->dropped, p->outline.shape[a], l->arena, &l->dims[a], err));
    }
    return SM_OK;
}

/* Those of the first file. Stacked datasets keep the ones that they share. */
static sm_status gather_attrs(labelling *l, sm_error *err)
{
    const sm_input *input = l->result->input;
    const sm_spec *spec = l->result->spec;
    SM_TRY(sm_carry_attrs(&input->series->attrs, &l->stored, l->arena, l->notes, err));
    sm_attrs_remove(&l->stored, "coordinates");
    for (size_t d = 1; d < input->data_count; d++)
        SM_TRY(sm_attrs_after(&l->stored, SM_MOVED, &input->series[d].attrs, l->arena, &l->stored,
                              err));
    l->computed = l->stored;
    if (spec->input.decode)
        SM_TRY(sm_view_unpack_attrs(&input->view, &l->traits, &l->computed, l->arena, err));
    else if (!l->traits.same_scale) /* not even the units hold for all */
        SM_TRY(sm_attrs_after(&l->stored, SM_SCALED, NULL, l->arena, &l->computed, err));
    else
        SM_TRY(sm_attrs_after(&l->stored, SM_CAST, NULL, l->arena, &l->computed, err));
    return sm_attrs_after_steps(spec, &l->computed, l->arena, err);
}

static void keep_axes(const labelling *l, sm_axes reduced, sm_target *target)
{
    const sm_outline *frame = &l->result->program.outline;
    for (int a = 0; a < frame->ndim; a++) {
        if (!l->dims[a] || sm_axes_has(reduced, a)) continue;
        target->shape[target->ndim] = frame->shape[a];
        target->dims[target->ndim++] = l->dims[a];
        target->named |= !sm_is_stand_in_name(l->dims[a]);
    }
}

static sm_status list_coordinates(const labelling *l, sm_axes reduced, sm_target *target,
                                  sm_error *err)
{
    sm_text list = {0};
    for (const sm_member *m = l->result->members; m->role == SM_ROLE_COORDINATE; m++)
        if (m->listed && !(m->axes & reduced) && !strchr(sm_last_part(m->target.name), ' '))
            sm_text_print(&list, "%s%s", list.size ? " " : "", sm_last_part(m->target.name));
    sm_status rc = sm_text_check(&list, err);
    if (rc == SM_OK && list.size)
        rc = sm_attrs_put_text(&target->attrs, l->arena, "coordinates", list.data, err);
    sm_text_free(&list);
    return rc;
}

static sm_status add_array(const labelling *l, sm_error *err)
{
    const sm_result *result = l->result;
    const sm_view *view = &result->program.view;
    const bool computed = result->program.op_count > 0;
    sm_member *m;
    SM_TRY(
        sm_result_add(l->result, SM_ROLE_ARRAY, sm_last_part(result->dataset), l->arena, &m, err));
    sm_target *target = &m->target;
    keep_axes(l, 0, target);
    target->named |= result->level;
    target->type = result->spec->output.type ? result->spec->output.type
                   : !computed               ? view->type
                   : view->type == SM_FLOAT16 || view->type == SM_FLOAT32 ? SM_FLOAT32
                                                                          : SM_FLOAT64;
    if (!sm_format_holds(result->format, target->type))
        return sm_fail(err, SM_INVALID,
                       "%s: netCDF has no %s; set output.dtype, or write another format",
                       result->spec->output.where, sm_type_name(target->type));

    const sm_spec *spec = result->spec;
    if (!computed && !view->unpacked && !l->traits.agree)
        sm_warn(l->notes, "the inputs differ in their packing or missing values, and are not "
                          "decoded, so those attributes are left out");
    const bool unpacked = computed || view->unpacked || !l->traits.agree;
    if (unpacked || (spec->input.decode && target->type != view->type)) {
        SM_TRY(sm_attrs_after(&l->computed, SM_CAST, NULL, l->arena, &target->attrs, err));
    } else {
        target->attrs = l->stored;
        SM_TRY(sm_attrs_after_steps(spec, &target->attrs, l->arena, err));
    }
    SM_TRY(sm_view_mark_missing(view, &l->traits, unpacked, target->type, &target->attrs, l->arena,
                                err));
    return list_coordinates(l, 0, target, err);
}

/* Variables that come from several axes have no name. */
static sm_status make_square(const labelling *l, sm_target *target, sm_error *err)
{
    const uint64_t side = sm_product(target->ndim, target->shape);
    if (side > UINT64_C(1) << 26)
        return sm_fail(err, SM_INVALID,
                       "%s would have %llu rows and as many columns; its axis must be that of the "
                       "observations",
                       target->name, (unsigned long long)side);
    if (target->ndim != 1) SM_TRY(sm_stand_in_name(0, side, l->arena, &target->dims[0], err));
    target->named &= target->ndim == 1;
    target->ndim = 2;
    target->shape[0] = target->shape[1] = side;
    return sm_arena_print(l->arena, &target->dims[1], err, "%s_2", target->dims[0]);
}

/* The axes whose coordinates a statistic does not have. */
static sm_axes axes_lost(const sm_program *p, const sm_stat *stat)
{
    const bool flattened = p->outline.ndim - p->dropped - __builtin_popcount(stat->axes) != 1;
    return sm_measure_is_matrix(stat->measure.kind) && flattened ? ~(sm_axes)0 : stat->axes;
}

static sm_status add_statistic(const labelling *l, size_t index, sm_error *err)
{
    const sm_stat *stat = &l->result->program.stats[index];
    const sm_measure_kind kind = stat->measure.kind;
    const char *name;
    sm_member *m;
    SM_TRY(sm_arena_print(l->arena, &name, err, "%s_%s", sm_last_part(l->result->dataset),
                          stat->spec->name));
    SM_TRY(sm_result_add(l->result, SM_ROLE_STATISTIC, name, l->arena, &m, err));
    sm_target *target = &m->target;
    m->stat = index;
    target->type = kind == SM_MEASURE_COUNT ? SM_INT64 : SM_FLOAT64;
    keep_axes(l, stat->axes, target);
    if (sm_measure_is_matrix(kind)) SM_TRY(make_square(l, target, err));

    target->attrs = l->computed;
    SM_TRY(sm_attrs_after_statistic(stat->spec->kind, &target->attrs, l->arena, err));
    SM_TRY(sm_view_mark_missing(&l->result->program.view, &l->traits, true, target->type,
                                &target->attrs, l->arena, err));
    return list_coordinates(l, axes_lost(&l->result->program, stat), target, err);
}

static bool is_name_of_result(const sm_result *result, const char *name)
{
    const size_t length = strlen(result->dataset);
    if (strncmp(name, result->dataset, length) != 0) return false;
    for (size_t i = 0; name[length] == '_' && i < result->spec->stat_count; i++)
        if (strcmp(name + length + 1, result->spec->stats[i].name) == 0) return true;
    return !name[length] && result->spec->output.array;
}

static void drop_unwanted_coordinates(const labelling *l)
{
    sm_result *result = l->result;
    const sm_program *p = &result->program;
    size_t kept = 0;
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++) {
        bool wanted = result->spec->output.array;
        for (size_t i = 0; i < p->stat_count; i++)
            wanted |= !(m->axes & axes_lost(p, &p->stats[i]));
        if (wanted && is_name_of_result(result, m->target.name))
            sm_warn(l->notes, "the coordinate '%s' is left out, as a result has its name",
                    m->target.name);
        else if (wanted)
            result->members[kept++] = *m;
    }
    result->member_count = kept;
}

/* The second axis of a matrix gets a copy of the coordinate of its first. */
static sm_status twin_coordinates(const labelling *l, sm_error *err)
{
    sm_result *result = l->result;
    const sm_program *p = &result->program;
    for (size_t c = 0, count = result->member_count; c < count; c++) {
        sm_member twin = result->members[c];
        bool wanted = false;
        for (const sm_stat *stat = p->stats; stat < p->stats + p->stat_count; stat++)
            wanted |= sm_measure_is_matrix(stat->measure.kind) && !(twin.axes & axes_lost(p, stat));
        if (!wanted || !sm_target_is_axis(&twin.target) || __builtin_popcount(twin.axes) != 1)
            continue;

        sm_member *m;
        SM_TRY(sm_arena_print(l->arena, &twin.target.dims[0], err, "%s_2", twin.target.dims[0]));
        SM_TRY(sm_result_add(result, SM_ROLE_COORDINATE, twin.target.dims[0], l->arena, &m, err));
        twin.target.name = m->target.name;
        SM_TRY(sm_carry_attrs(&result->members[c].target.attrs, &twin.target.attrs, l->arena, NULL,
                              err));
        sm_attrs_remove(&twin.target.attrs, "bounds");
        sm_attrs_remove(&twin.target.attrs, "climatology");
        *m = twin;
    }
    return SM_OK;
}

/* Whether an axis without a coordinate is named like an array of the input. Its scale would be an
 * array of zeros under that name. */
static bool hides_namesake(const sm_result *result)
{
    const sm_names *namesakes = &result->input->namesakes;
    for (const char **name = namesakes->items; name < namesakes->items + namesakes->count; name++) {
        bool used = false, carried = false;
        for (const sm_member *m = result->members; m < result->members + result->member_count;
             m++) {
            carried |= sm_same_text(sm_last_part(m->target.name), *name);
            for (int a = 0; a < m->target.ndim; a++) used |= sm_same_text(m->target.dims[a], *name);
        }
        if (used && !carried) return true;
    }
    return false;
}

/* A scale takes the name of its dimension, so no array can have that name on a later axis. Plain
 * HDF5 then makes do with dimension labels. */
static sm_status choose_scales(sm_result *result, sm_error *err)
{
    if (sm_format_is_zarr(result->format)) return SM_OK;
    const sm_member *array = sm_result_array(result);
    bool clash = false;
    for (int a = 1; array && a < array->target.ndim && !sm_target_is_axis(&array->target); a++)
        clash |= sm_same_text(array->target.dims[a], sm_last_part(result->dataset));
    if (result->format == SM_FORMAT_NETCDF4)
        return clash ? sm_fail(err, SM_INVALID,
                               "%s: '%s' is the name of both the array and a dimension of it; "
                               "change one with output.dataset or input.dims",
                               result->spec->output.where, sm_last_part(result->dataset))
                     : SM_OK;
    clash |= hides_namesake(result);
    for (sm_member *m = result->members; m < result->members + result->member_count; m++) {
        m->target.captioned = m->target.named && (clash || result->input->series->captioned);
        m->target.named &= !clash;
    }
    return SM_OK;
}

static sm_status sign(const labelling *l, sm_target *target, sm_error *err)
{
    const sm_attr job = {.name = "slabmill_job",
                         .type = SM_TEXT,
                         .scalar = true,
                         .count = 1,
                         .values = &l->result->spec->json};
    SM_TRY(sm_attrs_put_text(&target->attrs, l->arena, "slabmill_version", SM_VERSION, err));
    return sm_attrs_put(&target->attrs, l->arena, &job, err);
}

sm_status sm_result_make(const sm_spec *spec, const sm_input *input, sm_format format,
                         const char *dataset, sm_arena *arena, sm_notes *notes, sm_result *result,
                         sm_error *err)
{
    *result = (sm_result){.spec = spec,
                          .input = input,
                          .format = format,
                          .dataset = dataset,
                          .level = sm_stays_level(spec, input, format, dataset)};
    labelling l = {
        .result = result, .arena = arena, .notes = notes, .traits = sm_view_survey(&input->view)};
    sm_view last;
    SM_TRY(sm_program_lower(spec, input, arena, &result->program, err));
    SM_TRY(choose_view_type(&l, err));
    SM_TRY(name_axes(&l, err));
    SM_TRY(gather_attrs(&l, err));

    SM_TRY(sm_program_domain(&result->program, result->program.op_count, arena, &last, err));
    SM_TRY(sm_result_add_coordinates(result, &last, l.dims, arena, notes, err));
    result->selected_count = result->member_count;
    result->selected =
        sm_arena_copy(arena, result->members, result->member_count * sizeof *result->members);
    if (!result->selected) return sm_fail_memory(err);
    drop_unwanted_coordinates(&l);
    SM_TRY(twin_coordinates(&l, err));
    for (size_t i = 0; i < spec->stat_count; i++) SM_TRY(add_statistic(&l, i, err));
    if (spec->output.array) SM_TRY(add_array(&l, err));
    for (size_t i = 0; i < result->member_count; i++)
        SM_TRY(sign(&l, &result->members[i].target, err));
    return choose_scales(result, err);
}
