/* Decoding chunks, for every format. A message says what is wrong with the chunk; the caller says
 * which chunk it is. */
#pragma once

#include "base/bytes.h"
#include "base/type.h"
#include "kernel/bytes.h"

typedef enum {
    SM_STAGE_ZLIB,
    SM_STAGE_GZIP,
    SM_STAGE_ZSTD,
    SM_STAGE_BLOSC,
    SM_STAGE_LZ4,        /* numcodecs': a size and one block */
    SM_STAGE_LZ4_BLOCKS, /* HDF5's: a header and many blocks */
    SM_STAGE_LZF,
    SM_STAGE_BZ2,
    SM_STAGE_LZMA,
    SM_STAGE_BITSHUFFLE_LZ4,
    SM_STAGE_BITSHUFFLE_ZSTD,

    SM_STAGE_BITSHUFFLE,
    SM_STAGE_SHUFFLE,

    SM_STAGE_DELTA,
    SM_STAGE_SCALE_OFFSET,
    SM_STAGE_CAST,
    SM_STAGE_RESCALE, /* Zarr 3's scale_offset, in the values' own type */
    SM_STAGE_CONVERT, /* its cast_value */
    SM_STAGE_PACKBITS,

    SM_STAGE_CRC32C,
    SM_STAGE_CRC32,
    SM_STAGE_ADLER32,
    SM_STAGE_FLETCHER32,
    SM_STAGE_LOOKUP3,
    SM_STAGE_COUNT
} sm_stage_kind;

typedef struct {
    sm_type type; /* a real number */
    bool swapped;
} sm_stage_type;

typedef enum {
    SM_ROUND_EVEN,
    SM_ROUND_TO_ZERO,
    SM_ROUND_UP,
    SM_ROUND_DOWN,
    SM_ROUND_AWAY
} sm_rounding;
typedef enum { SM_OVERFLOW_FAILS, SM_OVERFLOW_CLAMPS, SM_OVERFLOW_WRAPS } sm_overflow;

enum { SM_MAX_MAPPED_VALUES = 8 };

/* How stored values become those of another type. */
typedef struct {
    sm_rounding rounding;
    sm_overflow overflow;
    int mapped_count;
    struct {
        uint64_t stored, plain; /* each holds a value of its type */
    } mapped[SM_MAX_MAPPED_VALUES];
} sm_conversion;

typedef struct {
    sm_stage_kind kind;
    bool at_start;               /* a checksum comes before the data */
    uint32_t item_bytes;         /* shuffles; not 0 */
    uint64_t block_bytes;        /* Blosc, bitshuffle, HDF5's LZ4; 0 for the codec's default */
    sm_stage_type plain, stored; /* the stages from delta to convert */
    uint32_t seed;               /* lookup3 */
    long double scale, offset;
    sm_conversion conversion;
} sm_stage;

enum { SM_MAX_STAGES = 8 };

/* What was done to a chunk, in the order of writing. */
typedef struct {
    int count;
    sm_stage stages[SM_MAX_STAGES];
} sm_chain;

/* Starts zeroed, and sets itself up as it is used. For one thread at a time. */
typedef struct {
    sm_bytes stored; /* the caller may read a chunk into this, and decode it from there */
    sm_bytes spare, block;

    /* One decoded piece that outlasts its fetch, and whose it is. Owner 0 is nobody. */
    sm_bytes kept;
    uint64_t kept_owner, kept_number;

    sm_byte_kernels kernels;
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
    void *lzma;
} sm_decoder;

/* Leaves the decoder zeroed. */
void sm_decoder_free(sm_decoder *decoder);

/* Decodes a chunk into `out`, which it must fill exactly. */
sm_status sm_decode(sm_decoder *decoder, const sm_chain *chain, const void *stored,
                    uint64_t stored_bytes, void *out, uint64_t bytes, sm_error *err);

/* The same for content of unknown size: `*bytes` is the room on entry, and the size on return. */
sm_status sm_decode_up_to(sm_decoder *decoder, const sm_chain *chain, const void *stored,
                          uint64_t stored_bytes, void *out, uint64_t *bytes, sm_error *err);

/* Gives the place to read a stored chunk to before decoding it: `out` itself if the chain is
 * empty. Fails, with nothing allocated, if `stored_bytes` is too much for a chunk of `bytes`. */
sm_status sm_decoder_input(sm_decoder *decoder, const sm_chain *chain, uint64_t stored_bytes,
                           void *out, uint64_t bytes, void **input, sm_error *err);

/* The most that a chunk of `bytes` may take in storage. */
uint64_t sm_chain_stored_bound(const sm_chain *chain, uint64_t bytes);

/* The most that a decoder and its libraries hold for such a chunk. */
uint64_t sm_chain_work_bytes(const sm_chain *chain, uint64_t bytes);

bool sm_chain_compresses(const sm_chain *chain);

/* "zstd" */
const char *sm_stage_name(sm_stage_kind kind);
