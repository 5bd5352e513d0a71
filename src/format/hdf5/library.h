/* What reading and writing share of the HDF5 library. Every call is local. */
#pragma once

#include "base/error.h"
#include "base/type.h"

#include <hdf5.h>

/* Starts the library, with or without MPI, and stops it from printing errors. Harmless to
 * repeat. */
void sm_hdf5_start(void);

/* For our own program. HDF5 closes all files at exit and, if it starts after MPI, in MPI_Finalize.
 * For a file whose write has failed, that hangs or crashes. Started this way, it does neither. */
void sm_hdf5_start_before_mpi(void);

/* How a program that uses HDF5 itself has its errors printed. */
typedef struct {
    bool known;
    H5E_auto2_t print;
    void *data;
} sm_hdf5_state;

/* Put around a whole run: starts the library, and afterwards lets it print as it did before. */
sm_hdf5_state sm_hdf5_enter(void);
void sm_hdf5_leave(const sm_hdf5_state *before);

/* Records "<message>: <cause>" and gives SM_FAILED. It must come before the next call into HDF5,
 * which forgets the cause. */
#define sm_fail_hdf5(err, ...) (sm_error_set_hdf5(err, __VA_ARGS__), (sm_status)SM_FAILED)

/* The cause that it gives for a file which is marked as open for writing. */
#define SM_HDF5_UNCLOSED "a program is writing it, or died while doing so"

void sm_error_set_hdf5(sm_error *err, const char *format, ...) SM_PRINTF(2, 3);

/* A new little-endian type as h5py stores it; negative on failure. The caller closes it. */
hid_t sm_hdf5_type(sm_type type);

/* The same for strings of `bytes` bytes, padded with NULs. */
hid_t sm_hdf5_string_type(uint64_t bytes);

/* A new creation list of that class that tracks the order of creation, as netCDF-C needs. */
hid_t sm_hdf5_creation(hid_t class_id);

/* A new file access list that takes no locks; negative on failure. The caller closes it. */
hid_t sm_hdf5_access(void);

/* Leaves an access list no cache of chunks, and a small one of metadata. Its entries take several
 * times their nominal size, and it grows only for one that is too large. */
bool sm_hdf5_limit_caches(hid_t access);

/* Closes an id of any kind, ignoring failure. Accepts negative ids. */
void sm_hdf5_close(hid_t id);
