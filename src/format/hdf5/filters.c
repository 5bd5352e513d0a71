/* Blosc and zstd as HDF5 filters, so that each rank compresses inside the collective write. */
#include "base/checked.h"
#include "codec/encoder.h"
#include "format/hdf5/pipeline.h"
#include "format/hdf5/writing.h"

#include <stdlib.h>

/* HDF5 gives a filter no argument of ours. */
static sm_encoder encoder;
static const sm_target *encoded;
static int encoder_threads; /* 0 while no array is being written */

static size_t encode(size_t bytes, size_t *capacity, void **buffer)
{
    const uint64_t room = sm_encoded_bound(&encoder.compressor, bytes);
    void *out = encoder_threads ? H5allocate_memory(room, false) : NULL;
    uint64_t made;
    sm_error ignored; /* HDF5 reports that the filter failed */
    if (!out ||
        sm_encode(&encoder, encoder_threads, *buffer, bytes, out, &made, &ignored) != SM_OK) {
        H5free_memory(out);
        return 0;
    }
    H5free_memory(*buffer);
    *buffer = out;
    *capacity = room;
    return made;
}

static size_t filter_blosc(unsigned flags, size_t count, const unsigned *values, size_t bytes,
                           size_t *capacity, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE)) return encode(bytes, capacity, buffer);
    return sm_hdf5_filter_decode(SM_FILTER_BLOSC, count, values, bytes, capacity, buffer);
}

static size_t filter_zstd(unsigned flags, size_t count, const unsigned *values, size_t bytes,
                          size_t *capacity, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE)) return encode(bytes, capacity, buffer);
    return sm_hdf5_filter_decode(SM_FILTER_ZSTD, count, values, bytes, capacity, buffer);
}

static H5Z_filter_t filter_in_use(void)
{
    const sm_compression kind = encoder.compressor.kind;
    return kind == SM_COMPRESS_BLOSC  ? SM_FILTER_BLOSC
           : kind == SM_COMPRESS_ZSTD ? SM_FILTER_ZSTD
                                      : 0;
}

void sm_hdf5_compress_select(const sm_target *target, const sm_kernels *kernels, int threads)
{
    if (target == encoded) return;
    sm_encoder_free(&encoder);
    encoded = target;
    encoder = (sm_encoder){.compressor = target->compressor,
                           .item_bytes = sm_type_bytes(target->type),
                           .kernels = &kernels->bytes};
    encoder_threads = threads;
}

bool sm_hdf5_compress_begin(const sm_target *target, const sm_kernels *kernels, int threads)
{
    sm_hdf5_compress_select(target, kernels, threads);
    const bool blosc = filter_in_use() == SM_FILTER_BLOSC;
    const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                 .id = filter_in_use(),
                                 .encoder_present = 1,
                                 .decoder_present = 1,
                                 .name = blosc ? "blosc" : "zstd",
                                 .filter = blosc ? filter_blosc : filter_zstd};
    return !filter.id || H5Zregister(&filter) >= 0;
}

void sm_hdf5_compress_end(void)
{
    sm_encoder_free(&encoder);
    encoded = NULL;
    encoder_threads = 0;
}

bool sm_hdf5_set_compressor(hid_t creation, const sm_target *target)
{
    const sm_compressor *c = &target->compressor;
    const unsigned item_bytes = (unsigned)sm_type_bytes(target->type), level = (unsigned)c->level;
    const unsigned chunk_bytes = item_bytes * (unsigned)sm_product(target->ndim, target->chunk);
    const unsigned blosc[] = {2, 2, item_bytes, chunk_bytes, level, c->shuffle, c->codec};
    if (c->kind != SM_COMPRESS_NONE && target->growth.shuffled && H5Pset_shuffle(creation) < 0)
        return false;
    switch (c->kind) {
    case SM_COMPRESS_GZIP: return H5Pset_deflate(creation, level) >= 0;
    case SM_COMPRESS_ZSTD:
        return H5Pset_filter(creation, SM_FILTER_ZSTD, H5Z_FLAG_MANDATORY, 1, &level) >= 0;
    case SM_COMPRESS_BLOSC:
        return H5Pset_filter(creation, SM_FILTER_BLOSC, H5Z_FLAG_MANDATORY, SM_COUNT(blosc),
                             blosc) >= 0;
    default: return true;
    }
}
