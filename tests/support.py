"""What every test file shares: where things are, and independent readers for results."""

import os
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401  (lets h5py read Blosc and zstd)
import numpy as np
import pytest
import zarr

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("SLABMILL", ROOT / "build" / "src" / "slabmill")).resolve()
# What a rank may hold beside its budget. The address sanitizer's own memory has no such bound.
LIBRARIES = float("inf") if b"__asan_init" in Path(PROGRAM).read_bytes() else 64 * 2**20
CORPUS = Path(os.environ.get("SLABMILL_CORPUS", ROOT.parent / "shared" / "corpus"))

needs_corpus = pytest.mark.skipif(
    not CORPUS.exists(), reason=f"the corpus of public files is not at {CORPUS}"
)


def read(path, dataset=""):
    """An array as h5py or zarr-python gives it."""
    if Path(path).is_dir():
        return np.asarray(zarr.open_array(str(path), path=dataset.strip("/"), mode="r")[...])
    with h5py.File(path, "r") as file:
        return np.asarray(file[dataset][...])
