/* How output chunks are compressed. */
#pragma once

typedef enum {
    SM_COMPRESS_NONE,
    SM_COMPRESS_BLOSC,
    SM_COMPRESS_ZSTD,
    SM_COMPRESS_GZIP
} sm_compression;

/* The values of both are Blosc's own. */
typedef enum { SM_SHUFFLE_NONE, SM_SHUFFLE_BYTE, SM_SHUFFLE_BIT } sm_shuffle;
typedef enum {
    SM_BLOSC_BLOSCLZ = 0,
    SM_BLOSC_LZ4 = 1,
    SM_BLOSC_LZ4HC = 2,
    SM_BLOSC_ZLIB = 4,
    SM_BLOSC_ZSTD = 5
} sm_blosc_codec;

typedef struct {
    sm_compression kind;
    int level;
    sm_blosc_codec codec; /* for Blosc */
    sm_shuffle shuffle;   /* for Blosc */
} sm_compressor;
