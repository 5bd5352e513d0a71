/* Our decoders as filters of the HDF5 library, for the reads that it makes itself. All local. */
#pragma once

#include "format/hdf5/library.h"

enum {
    SM_FILTER_BZIP2 = 307,
    SM_FILTER_LZF = 32000,
    SM_FILTER_BLOSC = 32001,
    SM_FILTER_LZ4 = 32004,
    SM_FILTER_BITSHUFFLE = 32008,
    SM_FILTER_ZSTD = 32015
};

/* The reverse direction of filter `id`. The other arguments and the result are those of an
 * H5Z_func_t, so that a filter registered for writing can also read. */
size_t sm_hdf5_filter_decode(H5Z_filter_t id, size_t count, const unsigned *values, size_t bytes,
                             size_t *capacity, void **buffer);
