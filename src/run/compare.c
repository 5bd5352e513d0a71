#include "run/compare.h"

#include "base/checked.h"
#include "publish/stored.h"

#include <math.h>
#include <string.h>

/* Of computed values, relative to the largest near them: another budget or CPU sums in another
 * order. The stored type's own rounding is allowed on top. */
#define TOLERANCE 1e-10

enum { COMPARED_AT_ONCE = 32 * 1024 };

static double largest_of(sm_type type, const unsigned char *values, uint64_t count)
{
    double largest = 0;
    for (uint64_t i = 0; i < count; i++) {
        const double size = fabs((double)sm_value_get(type, values + i * sm_type_bytes(type)));
        if (isfinite(size)) largest = fmax(largest, size);
    }
    return largest;
}

/* The first of two dense runs' values that differs, or `count`. */
static uint64_t first_difference(const sm_comparison *c, const unsigned char *stored,
                                 const unsigned char *computed, uint64_t count)
{
    const sm_type type = c->target->type;
    const uint64_t item_bytes = sm_type_bytes(type);
    if (memcmp(stored, computed, count * item_bytes) == 0) return count;
    const bool exact = c->exact || !sm_type_is_float(type);
    const double ulp = type == SM_FLOAT16 ? 0x1p-10 : type == SM_FLOAT32 ? 0x1p-23 : 0x1p-52;
    const double allowed = exact ? 0 : TOLERANCE * largest_of(type, computed, count);
    for (uint64_t i = 0; i < count; i++) {
        if (memcmp(stored + i * item_bytes, computed + i * item_bytes, item_bytes) == 0) continue;
        if (exact) return i;
        const long double x = sm_value_get(type, stored + i * item_bytes),
                          y = sm_value_get(type, computed + i * item_bytes);
        if (!(isnan(x) && isnan(y)) && !(isfinite(y) && fabsl(x - y) <= allowed + ulp * fabsl(y)))
            return i;
    }
    return count;
}

static void describe_difference(const sm_slab *stored, const sm_slab *computed, uint64_t index,
                                sm_error *finding)
{
    const uint64_t at = index * sm_type_bytes(stored->type);
    uint64_t position[SM_MAX_DIMS];
    for (int a = stored->box.ndim - 1; a >= 0; index /= stored->box.count[a--])
        position[a] = stored->box.start[a] + index % stored->box.count[a];
    sm_error_set(finding, SM_FAILED, "differs at %s",
                 sm_show_shape(stored->box.ndim, position).text);
    if (!sm_type_is_complex(stored->type))
        sm_error_append(finding, ", with %.17Lg in place of %.17Lg",
                        sm_value_get(stored->type, stored->data + at),
                        sm_value_get(stored->type, computed->data + at));
}

/* Gives a failure for a difference, as for a chunk that cannot be read. */
static sm_status compare_chunk(sm_comparison *c, const sm_slab *chunk, sm_error *finding)
{
    const sm_origin origin = sm_stored_origin(&c->stored);
    const uint64_t absent = c->reader.absent_chunks;
    sm_box most = chunk->box;
    sm_shape_shrink(most.ndim, most.count, ~(sm_axes)0, COMPARED_AT_ONCE);
    for (uint64_t i = 0, pieces = sm_grid_count(&chunk->box, most.count); i < pieces; i++) {
        const sm_box box = sm_grid_piece(&chunk->box, most.count, i);
        const uint64_t count = sm_box_volume(&box);
        const sm_slab part = sm_slab_part(chunk, &box),
                      stored = sm_slab_in(c->values.data, part.type, &box, box.count);
        const sm_slab computed = sm_slab_in(c->values.data + COMPARED_AT_ONCE * SM_MAX_ITEM_BYTES,
                                            part.type, &box, box.count);
        if (sm_reader_read_box(&c->reader, &origin, &stored, finding) != SM_OK) {
            sm_error_prefix(finding, "cannot be read");
            return SM_FAILED;
        }
        if (c->reader.absent_chunks != absent) return sm_fail(finding, SM_FAILED, "is missing");
        sm_copy(c->reader.kernels, &computed, &part);
        const uint64_t index = first_difference(c, stored.data, computed.data, count);
        if (index == count) continue;
        describe_difference(&stored, &computed, index, finding);
        return SM_FAILED;
    }
    return SM_OK;
}

sm_status sm_compare(sm_comparison *c, const sm_slab *values, sm_error *err)
{
    const sm_target *target = c->target;
    sm_slab placed = *values;
    const sm_slab *computed = &placed;
    placed.box.start[target->growth.axis] += target->growth.offset;
    if (!c->values.data) {
        c->reader.kernels = &c->context->kernels;
        SM_TRY(sm_describe(&c->reader.handles, c->path, target->name, false, &c->arena, &c->stored,
                           err));
        SM_TRY(sm_bytes_reserve(&c->values, 2 * COMPARED_AT_ONCE * SM_MAX_ITEM_BYTES, err));
    }
    const bool chunked = c->stored.info.layout != SM_LAYOUT_FLAT;
    sm_cutting cutting =
        sm_cutting_begin(&computed->box, chunked ? c->stored.info.chunk : c->stored.info.shape);
    do {
        const sm_box box = sm_cutting_part(&cutting);
        const sm_slab chunk = sm_slab_part(computed, &box);
        uint64_t index[SM_MAX_DIMS];
        if (compare_chunk(c, &chunk, err) == SM_OK) continue;
        for (int a = 0; a < box.ndim; a++) index[a] = box.start[a] / cutting.grid[a];
        sm_error finding;
        sm_error_set(&finding, SM_FAILED, "%s%s%s %s", sm_show_array(c->path, target->name).text,
                     chunked ? ": chunk " : "", chunked ? sm_show_shape(box.ndim, index).text : "",
                     err->message);
        sm_faults_add(&c->context->differences, &finding, NULL);
    } while (sm_cutting_next(&cutting));
    return SM_OK;
}

void sm_comparison_free(sm_comparison *c)
{
    c->context->reader.read_bytes += c->reader.read_bytes;
    sm_reader_release(&c->reader);
    sm_arena_free(&c->arena);
    sm_bytes_free(&c->values);
}
