"""Dask as it is usually written, on a local cluster of single-threaded workers."""

import dask
import dask.array as da
import numpy as np
import peer_common as common
from peer_common import RESULT, create_zarr, input_paths


def client(workers):
    import distributed

    return distributed.Client(
        host="127.0.0.1", dashboard_address=None, n_workers=workers, threads_per_worker=1
    )


def _recordings():
    with common.open_hdf5(input_paths()[0]) as file:
        shape, dtype = file["x"].shape, file["x"].dtype
    read = dask.delayed(common.recording)
    return da.hstack([da.from_delayed(read(p), shape, dtype) for p in input_paths()]).astype("f8")


def _statistics(x):
    return {"data_std": x.std(axis=1), "data_corrcoef": da.corrcoef(x)}


def preprocess(workers):
    with client(workers):
        x = _recordings()
        x = x - x[2]
        x = x - x.mean(axis=1)[:, None]
        writing = x.store(create_zarr(RESULT, x, (64, 16384), "data"), lock=False, compute=False)
        common.save_zarr(dask.compute(_statistics(x), writing)[0])


def statistics(workers):
    with client(workers):
        common.save_hdf5(dask.compute(_statistics(_recordings()))[0])


def bulk(workers):
    with client(workers):
        dask.compute(*map(dask.delayed(common.convert_npy), input_paths()))


def merge(workers):
    with client(workers):
        x = da.concatenate(list(map(da.from_zarr, input_paths()))).rechunk((10000, -1, -1, -1))
        x.store(create_zarr(RESULT, x, x.chunksize), lock=False)


def bigwrite(workers):
    """Threads, because the workers of a cluster cannot share an HDF5 file."""
    x = da.random.normal(10, 0.1, common.generated_shape(), chunks=(500, 2000))
    with dask.config.set(scheduler="threads", num_workers=workers):
        da.to_hdf5("out/result.h5", "/data", x)


def slices(workers):
    with client(workers) as cluster:
        futures = cluster.map(common.planes, input_paths())
        common.save_hdf5({"data": np.array(cluster.gather(futures))})


def rechunk(workers):
    with client(workers):
        maps = da.from_zarr("in/maps.zarr", chunks=(128, 256, 256))
        series = maps.rechunk((-1, 32, 64), method="p2p")
        series.store(create_zarr(RESULT, maps, (len(maps), 16, 16)), lock=False)
