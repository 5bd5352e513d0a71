/* Reading a virtual dataset from its sources' stored chunks. The library would decode a whole chunk
 * for each read, slowly, and hold it several times over. */
#include "format/hdf5/reading.h"

#include "kernel/copy.h"

#include <string.h>

/* Takes over `space`, which selects from an array of `extent`. Gives whether that is one box. */
static bool box_of(hid_t space, int ndim, const uint64_t *extent, sm_box *box)
{
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    *box = sm_box_whole(ndim, extent);
    bool found = H5Sget_select_type(space) == H5S_SEL_ALL;
    if (!found && H5Sget_simple_extent_ndims(space) == ndim &&
        H5Sget_select_bounds(space, low, high) >= 0) {
        found = true;
        for (int a = 0; a < ndim; a++) {
            found &= high[a] < extent[a];
            box->start[a] = low[a];
            box->count[a] = high[a] - low[a] + 1;
        }
        found = found && H5Sget_select_npoints(space) == (hssize_t)sm_box_volume(box);
    }
    sm_hdf5_close(space);
    return found && sm_box_volume(box) > 0;
}

bool sm_hdf5_mapping_of(const sm_hdf5_array *array, size_t number, const sm_hdf5_array *source,
                        sm_hdf5_mapping *m)
{
    if (!source->raw || source->info.type != array->info.type ||
        source->info.swapped != array->info.swapped ||
        !box_of(H5Pget_virtual_vspace(array->creation, number), array->info.ndim, array->extent,
                &m->to) ||
        !box_of(H5Pget_virtual_srcspace(array->creation, number), source->info.ndim, source->extent,
                &m->from) ||
        sm_box_volume(&m->to) != sm_box_volume(&m->from))
        return false;
    /* With equal volumes, each axis that is longer than 1 finds a partner. */
    for (int a = 0, s = 0; a < m->to.ndim; a++) {
        m->source_axis[a] = -1;
        if (m->to.count[a] == 1) continue;
        while (m->from.count[s] == 1) s++;
        if (m->from.count[s] != m->to.count[a]) return false;
        m->source_axis[a] = s++;
    }
    return true;
}

bool sm_hdf5_mapping_keeps_chunks(const sm_hdf5_mapping *m, const sm_array_info *source,
                                  const sm_array_info *virtual)
{
    bool kept =
        sm_product(source->ndim, source->chunk) == sm_product(virtual->ndim, virtual->chunk);
    for (int a = 0; a < m->to.ndim; a++) {
        const int s = m->source_axis[a];
        const uint64_t chunk = virtual->chunk[a], end = m->to.start[a] + m->to.count[a];
        kept &= s < 0 ? chunk == 1
                      : chunk == source->chunk[s] && m->from.start[s] % chunk == 0 &&
                            m->to.start[a] % chunk == 0 &&
                            (end % chunk == 0 || end == virtual->shape[a]);
    }
    return kept;
}

/* Fetches the source's chunk that holds `part`, to `room` or else to the decoder's kept piece. */
static sm_status fetch_source_chunk(const sm_hdf5_array *array, const sm_box *part, void *room,
                                    sm_fetch *outer, sm_slab *values, sm_error *err)
{
    sm_hdf5_array *source = array->source;
    const sm_array_info *info = &source->info;
    sm_decoder *decoder = outer->decoder;
    uint64_t index[SM_MAX_DIMS];
    sm_box inside = *part;
    for (int s = 0; s < info->ndim; s++) {
        index[s] = part->start[s] / info->chunk[s];
        inside.start[s] = index[s] * info->chunk[s];
        inside.count[s] = sm_min(info->chunk[s], info->shape[s] - inside.start[s]);
    }
    const uint64_t number = sm_hash(0, index, (size_t)info->ndim * sizeof *index);
    const bool keep = !room;
    if (keep && decoder->kept_owner == array->source_key && decoder->kept_number == number) {
        *values = sm_slab_in(decoder->kept.data, info->type, &inside, info->chunk);
        return SM_OK;
    }
    if (keep) {
        decoder->kept_owner = 0;
        SM_TRY(sm_bytes_reserve(
            &decoder->kept, sm_product(info->ndim, info->chunk) * sm_type_bytes(info->type), err));
        room = decoder->kept.data;
    }
    sm_fetch fetch = {.index = index, .needed = &inside, .room = room, .decoder = decoder};
    SM_TRY(sm_in_array(sm_hdf5_fetch(source, &fetch, err), sm_hdf5_file_of(source)->path,
                       source->name, err));
    outer->read_bytes += fetch.read_bytes;
    *values = fetch.absent ? (sm_slab){.box = inside, .type = info->type, .data = source->fill}
                           : fetch.values;
    if (keep && !fetch.absent) {
        decoder->kept_owner = array->source_key;
        decoder->kept_number = number;
    }
    return SM_OK;
}

/* Fills `box`, which lies in mapping `number` and in what the fetch needs. */
static sm_status fetch_mapping(sm_hdf5_array *array, size_t number, const sm_box *box,
                               sm_fetch *fetch, sm_error *err)
{
    sm_hdf5_mapping m;
    SM_TRY(sm_hdf5_open_source(array, number, err));
    if (!sm_hdf5_mapping_of(array, number, array->source, &m))
        return sm_fail(err, SM_FAILED, "its virtual source %s has changed",
                       sm_hdf5_file_of(array->source)->path);
    const bool in_place = sm_hdf5_mapping_keeps_chunks(&m, &array->source->info, &array->info);

    /* The same memory, on the source's axes. */
    const sm_slab part = sm_slab_part(&fetch->values, box);
    sm_slab to = {.box = m.from, .type = part.type, .data = part.data};
    for (int a = 0; a < box->ndim; a++) {
        const int s = m.source_axis[a];
        if (s < 0) continue;
        to.box.start[s] += box->start[a] - m.to.start[a];
        to.box.count[s] = box->count[a];
        to.strides[s] = part.strides[a];
    }
    sm_cutting cutting = sm_cutting_begin(&to.box, array->source->info.chunk);
    do {
        const sm_box piece = sm_cutting_part(&cutting);
        sm_slab values;
        SM_TRY(
            fetch_source_chunk(array, &piece, in_place ? fetch->room : NULL, fetch, &values, err));
        if (values.data == fetch->room) continue;
        const sm_slab from = sm_slab_part(&values, &piece), place = sm_slab_part(&to, &piece);
        sm_copy(fetch->kernels, &place, &from);
    } while (sm_cutting_next(&cutting));
    return SM_OK;
}

/* Where mappings overlap, the last one counts, as in the library. */
sm_status sm_hdf5_virtual_fetch(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err)
{
    const sm_array_info *info = &array->info;
    const sm_box *needed = fetch->needed;
    sm_values_repeat(fetch->room, array->fill, sm_type_bytes(info->type),
                     sm_product(info->ndim, info->chunk));
    fetch->values = sm_slab_in(fetch->room, info->type, needed, info->chunk);
    fetch->absent = false;
    fetch->read_bytes = 0;

    const uint64_t *next = (const uint64_t *)array->mapped.data;
    const uint64_t *const last = next + array->mapped.size / sizeof *next;
    sm_box box = *needed;
    for (size_t number = 0; next < last; number++, next += 2 * (size_t)info->ndim) {
        bool meets = true;
        for (int a = 0; meets && a < info->ndim; a++) {
            const uint64_t end =
                sm_min(next[a] + next[info->ndim + a], needed->start[a] + needed->count[a]);
            box.start[a] = sm_max(next[a], needed->start[a]);
            box.count[a] = sm_less(end, box.start[a]);
            meets = box.count[a] > 0;
        }
        if (meets) SM_TRY(fetch_mapping(array, number, &box, fetch, err));
    }
    return SM_OK;
}
