#include "catalog/series.h"

#include "base/checked.h"

#include <string.h>

sm_status sm_variant_pack(const char *name, const sm_array_info *info, const int *order,
                          const sm_unpacking *unpacking, sm_text *out, sm_error *err)
{
    const size_t name_at = sizeof(sm_variant) + (size_t)info->ndim * sizeof(sm_variant_axis);
    const uint64_t kept_at = sm_round_up(name_at + strlen(name) + 1, 8),
                   bytes = kept_at + sm_round_up(info->kept_bytes, 8);
    if (kept_at > UINT16_MAX) return sm_fail(err, SM_INVALID, "its name is too long");
    out->size = 0;
    sm_variant *variant = sm_text_extend(out, bytes);
    if (!variant) return sm_fail_memory(err);

    const bool flat = info->layout == SM_LAYOUT_FLAT;
    memset(variant, 0, bytes);
    variant->unpacking = *unpacking;
    variant->offset = flat ? info->offset : 0;
    variant->record_bytes = info->record_bytes;
    variant->record_axes = (uint8_t)info->record_axes;
    variant->work_bytes = info->work_bytes;
    variant->bytes = (uint32_t)bytes;
    variant->kept_bytes = (uint32_t)info->kept_bytes;
    variant->type = (uint8_t)info->type;
    variant->ndim = (uint8_t)info->ndim;
    variant->layout = (uint8_t)info->layout;
    variant->fortran = flat && info->fortran;
    variant->swapped = info->swapped;
    variant->compressed = info->compressed;
    variant->borrowed = info->borrowed;
    variant->key_prefix = info->files.prefix;
    variant->key_separator = info->files.separator;
    for (int a = 0; a < info->ndim; a++)
        variant->axes[a] =
            (sm_variant_axis){info->shape[order[a]], flat ? 0 : info->chunk[order[a]],
                              info->files.shape[order[a]], order[a]};
    memcpy(out->data + name_at, name, strlen(name) + 1);
    if (info->kept) memcpy(out->data + kept_at, info->kept, info->kept_bytes);
    return SM_OK;
}

uint64_t sm_variant_chunk_bytes(const sm_variant *variant)
{
    uint64_t bytes = variant->layout == SM_LAYOUT_FLAT ? 0 : sm_type_bytes(variant->type);
    for (int a = 0; a < variant->ndim; a++) bytes = sm_mul(bytes, variant->axes[a].chunk);
    return bytes;
}

void sm_variant_origin(const sm_variant *variant, const char *path, sm_origin *origin)
{
    *origin = (sm_origin){
        .path = path,
        .name = sm_variant_name(variant),
        .info = {.type = variant->type,
                 .ndim = variant->ndim,
                 .layout = variant->layout,
                 .offset = variant->offset,
                 .record_axes = variant->record_axes,
                 .record_bytes = variant->record_bytes,
                 .fortran = variant->fortran,
                 .swapped = variant->swapped,
                 .compressed = variant->compressed,
                 .files = {.separator = variant->key_separator, .prefix = variant->key_prefix}}};
    for (const sm_variant_axis *axis = variant->axes; axis < variant->axes + variant->ndim;
         axis++) {
        origin->info.shape[axis->stored_as] = axis->length;
        origin->info.chunk[axis->stored_as] = axis->chunk;
        origin->info.files.shape[axis->stored_as] = axis->file;
    }
    if (!variant->kept_bytes) return;
    origin->info.kept =
        (const char *)variant + variant->bytes - sm_round_up(variant->kept_bytes, 8);
    origin->info.kept_bytes = variant->kept_bytes;
    if (variant->layout != SM_LAYOUT_FLAT) return;
    origin->memory = origin->info.kept;
    origin->path = NULL;
}

sm_status sm_series_begin(sm_series *series, const char *name, const sm_array_info *info,
                          const sm_array_labels *labels, const sm_unpacking *unpacking,
                          uint64_t files, sm_arena *arena, sm_error *err)
{
    *series = (sm_series){.type = info->type,
                          .text_bytes = info->text_bytes,
                          .outline.ndim = info->ndim,
                          .attrs = labels->attrs,
                          .captioned = labels->captioned};
    for (int a = 0; a < info->ndim; a++) {
        series->outline.shape[a] = info->shape[a];
        series->outline.dims[a] = labels->dims[a];
        series->data_axis[a] = a;
    }
    SM_TRY(SM_NEW(arena, series->variants, files, err));
    sm_text packed = {0};
    SM_TRY(sm_variant_pack(name, info, series->data_axis, unpacking, &packed, err));
    series->variants[0] = sm_arena_copy(arena, packed.data, packed.size);
    sm_text_free(&packed);
    if (!series->variants[0]) return sm_fail_memory(err);
    series->name = sm_variant_name(series->variants[0]);
    return SM_OK;
}

sm_status sm_series_made_up(sm_series *series, sm_type type, int ndim, const uint64_t *shape,
                            sm_arena *arena, sm_error *err)
{
    const sm_origin origin = sm_origin_flat(type, ndim, shape);
    return sm_series_begin(series, "", &origin.info, &(sm_array_labels){0}, &(sm_unpacking){0}, 1,
                           arena, err);
}

bool sm_series_is_spelled(const sm_series *series)
{
    const int ndim = series->outline.ndim;
    return series->type == SM_CHAR && ndim > 0 && series->data_axis[ndim - 1] < 0;
}

bool sm_series_is_point(const sm_series *series)
{
    for (int a = 0; a < series->outline.ndim; a++)
        if (series->data_axis[a] >= 0 &&
            !(series->selectors[a] && series->selectors[a]->kind == SM_SELECT_INDEX))
            return false;
    return true;
}

sm_status sm_series_picks(const sm_series *series, const sm_variant *variant, const char *where,
                          sm_pick *picks, sm_error *err)
{
    sm_outline outline = series->outline;
    for (int a = 0; a < outline.ndim; a++) outline.shape[a] = variant->axes[a].length;
    for (int a = 0; a < outline.ndim; a++) {
        picks[a] = sm_pick_range(0, outline.shape[a]);
        if (series->selectors[a])
            SM_TRY(sm_resolve_selector(series->selectors[a], where, &outline, a, &picks[a], err));
    }
    return SM_OK;
}
