"""Reading and writing that several peers share."""

import json
from concurrent.futures import ProcessPoolExecutor
from glob import glob
from multiprocessing import get_context
from pathlib import Path

import numpy as np

RESULT = "out/result.zarr"
LZ4 = {"cname": "lz4", "clevel": 5, "shuffle": 1}
ZSTD = {"cname": "zstd", "clevel": 3, "shuffle": 2}


def input_paths():
    return sorted(glob("in/*"))


def job():
    return json.loads(Path("job.yaml").read_text())


def generated_shape():
    return tuple(job()["input"]["generate"]["shape"])


def store_for(path):
    return f"out/{Path(path).stem}.zarr"


def processes(workers):
    return ProcessPoolExecutor(workers, get_context("fork"))


def open_hdf5(path, mode="r"):
    import h5py

    return h5py.File(path, mode)


def recording(path):
    with open_hdf5(path) as file:
        return file["x"][...]


def planes(path):
    with open_hdf5(path) as file:
        return np.array([file[f"Base/{name}"][::2, :48, 40].T for name in "uvw"])


def save_hdf5(arrays):
    with open_hdf5("out/result.h5", "w") as file:
        for name, x in arrays.items():
            file[name] = x


def create_zarr(path, like, chunks, name=None, blosc=LZ4):
    import zarr
    from numcodecs import Blosc

    layout = {"shape": like.shape, "dtype": like.dtype, "chunks": chunks}
    return zarr.create_array(path, name=name, compressors=Blosc(**blosc), zarr_format=2, **layout)


def save_zarr(arrays):
    for name, x in arrays.items():
        create_zarr(RESULT, x, x.shape, name)[...] = x


def convert_npy(path):
    x = np.load(path, mmap_mode="r")
    create_zarr(store_for(path), x, (512, 300), "data", ZSTD)[...] = x


def statistics_from(products, samples):
    """`products` holds the sums of products of centered rows."""
    lengths = np.sqrt(products.diagonal())
    with np.errstate(invalid="ignore"):
        correlations = products / lengths / lengths[:, None]
    return {"data_std": lengths / np.sqrt(samples), "data_corrcoef": correlations}
