#include "format/funnel.h"

#include "format/backend.h"

#include <string.h>

#define PLAIN_PIECE_BYTES SM_MIB

/* Precedes the bytes of a piece. A rank that has nothing for a turn sends it empty. */
typedef struct {
    sm_box box;
    uint64_t bytes;
} piece_header;

static bool encodes(const sm_funnel *f)
{
    return f->encoder.compressor.kind != SM_COMPRESS_NONE;
}

/* Whoever compresses them, a part of a chunk would have the rest compressed again. */
static bool sends_chunks(const sm_funnel *f)
{
    return f->spec->target->compressor.kind != SM_COMPRESS_NONE;
}

/* The buffer that a piece is sent from, and received in. */
static unsigned char *payload(const sm_funnel *f)
{
    return encodes(f) ? f->encoded.data : f->gathered.data;
}

static sm_status reserve_buffers(sm_funnel *f, sm_error *err)
{
    if (!sends_chunks(f)) return sm_bytes_reserve(&f->gathered, PLAIN_PIECE_BYTES, err);
    const uint64_t chunk_bytes = sm_target_chunk_bytes(f->spec->target);
    SM_TRY(sm_bytes_reserve(&f->gathered, chunk_bytes, err));
    if (!encodes(f)) return SM_OK;
    return sm_bytes_reserve(&f->encoded, sm_encoded_bound(&f->encoder.compressor, chunk_bytes),
                            err);
}

static void choose_piece_shape(const sm_funnel *f, const sm_slab *values, uint64_t *shape)
{
    for (int a = 0; a < values->box.ndim; a++)
        shape[a] = sm_min(f->spec->target->chunk[a], values->box.count[a]);
    if (!sends_chunks(f))
        sm_shape_shrink(values->box.ndim, shape, ~(sm_axes)0,
                        PLAIN_PIECE_BYTES / sm_type_bytes(values->type));
}

/* Puts the values of the header's box in the payload, and sets its bytes. */
static sm_status pack(sm_funnel *f, const sm_slab *values, piece_header *header, sm_error *err)
{
    const sm_target *target = f->spec->target;
    const sm_box *box = &header->box;
    const sm_slab from = sm_slab_part(values, box),
                  to = sm_slab_in(f->gathered.data, values->type, box,
                                  encodes(f) ? target->chunk : box->count);
    const uint64_t bytes = sm_box_volume(box) * sm_type_bytes(values->type),
                   chunk_bytes = sm_target_chunk_bytes(target);
    if (encodes(f) && bytes < chunk_bytes)
        sm_values_repeat(to.data, f->fill, sm_type_bytes(to.type),
                         sm_product(box->ndim, target->chunk));
    sm_copy(f->spec->kernels, &to, &from);
    if (encodes(f) && target->growth.shuffled) {
        f->spec->kernels->bytes.shuffle(f->encoded.data, to.data, chunk_bytes,
                                        sm_type_bytes(values->type));
        memcpy(to.data, f->encoded.data, chunk_bytes);
    }
    if (encodes(f))
        return sm_encode(&f->encoder, f->spec->threads, to.data, chunk_bytes, f->encoded.data,
                         &header->bytes, err);
    header->bytes = bytes;
    return SM_OK;
}

/* Stores rank 0's piece, and then one of each other rank. After a failure they are still taken, so
 * that no rank is left waiting. */
static sm_status store_turn(sm_funnel *f, piece_header header, sm_status status, sm_error *err)
{
    const sm_comm *comm = f->spec->comm;
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank > 0) {
            sm_receive(comm, rank, &header, sizeof header);
            sm_receive(comm, rank, payload(f), header.bytes);
        }
        if (status != SM_OK || header.bytes == 0) continue;
        const sm_slab piece =
            sm_slab_in(payload(f), f->spec->target->type, &header.box, header.box.count);
        status = f->store(f->user, &piece, encodes(f) ? header.bytes : 0, err);
    }
    return status;
}

sm_status sm_funnel_write(sm_funnel *f, const sm_slab *values, sm_error *err)
{
    const sm_comm *comm = f->spec->comm;
    SM_TRY(sm_agree(comm, reserve_buffers(f, err), err));
    uint64_t shape[SM_MAX_DIMS] = {0};
    if (values) choose_piece_shape(f, values, shape);
    const uint64_t count = values ? sm_grid_count(&values->box, shape) : 0;
    const uint64_t turns = sm_reduce_one(comm, count, sm_merge_max);

    sm_status rc = SM_OK;
    for (uint64_t turn = 0; turn < turns; turn++) {
        piece_header header = {0};
        if (rc == SM_OK && turn < count) {
            header.box = sm_grid_piece(&values->box, shape, turn);
            rc = pack(f, values, &header, err);
        }
        if (comm->rank == 0) {
            rc = store_turn(f, header, rc, err);
        } else {
            sm_send(comm, 0, &header, sizeof header);
            sm_send(comm, 0, payload(f), header.bytes);
        }
    }
    return rc;
}

void sm_funnel_free(sm_funnel *f)
{
    sm_encoder_free(&f->encoder);
    sm_bytes_free(&f->gathered);
    sm_bytes_free(&f->encoded);
}
