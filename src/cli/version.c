/* The versions of the libraries as loaded, which may differ from those compiled against. */
#include "cli/commands.h"

#include <blosc.h>
#include <bzlib.h>
#include <hdf5.h>
#include <jansson.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <string.h>
#include <yaml.h>
#include <zstd.h>
#ifdef SM_HAVE_OPENBLAS
#include <cblas.h>
#endif

/* Some libraries follow their version with a comma and a date. */
static void add_library(sm_text *out, const char *name, const char *version)
{
    sm_text_print(out, "  %-11s %.*s\n", name, (int)strcspn(version, ",\n"), version);
}

void sm_command_version(sm_text *out)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(mpi, &length);
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);

    sm_text_print(out, "slabmill %s\n", sm_version());
    add_library(out, "MPI", mpi);
    sm_text_print(out, "  %-11s %u.%u.%u\n", "HDF5", major, minor, release);
#ifdef SM_HAVE_OPENBLAS
    add_library(out, "BLAS", openblas_get_config());
#endif
    add_library(out, "Blosc", blosc_get_version_string());
    add_library(out, "zstd", ZSTD_versionString());
    add_library(out, "LZ4", LZ4_versionString());
    add_library(out, "libdeflate", LIBDEFLATE_VERSION_STRING); /* it cannot be asked */
    add_library(out, "bzip2", BZ2_bzlibVersion());
    add_library(out, "liblzma", lzma_version_string());
    add_library(out, "libyaml", yaml_get_version_string());
    add_library(out, "Jansson", jansson_version_str());
}
