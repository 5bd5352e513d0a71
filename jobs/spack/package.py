"""A Spack recipe for slabmill. Untested: it has not been run through Spack.

Copy it to packages/slabmill/package.py in a Spack repository of your own, then run
`spack dev-build slabmill@0.1.0` at the top of slabmill's source tree.
"""

from spack.package import depends_on, license, version
from spack_repo.builtin.build_systems.meson import MesonPackage


class Slabmill(MesonPackage):
    """Slice, join, rechunk and reduce large HDF5, netCDF-4 and Zarr arrays on MPI ranks."""

    manual_download = True

    license("BSD-3-Clause")

    version("0.1.0")

    depends_on("c", type="build")
    depends_on("meson@0.61:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("mpi")
    depends_on("hdf5@1.10.8: +mpi +hl")
    depends_on("openblas")
    depends_on("c-blosc")
    depends_on("zstd")
    depends_on("lz4")
    depends_on("libdeflate")
    depends_on("liblzf")
    depends_on("sleef")
    depends_on("xxhash@0.8:")
    depends_on("libtiff@4.5:")
    depends_on("expat")
    depends_on("curl@7.68:")
    depends_on("openssl")
    depends_on("bzip2")
    depends_on("xz")
    depends_on("libyaml")
    depends_on("jansson")
