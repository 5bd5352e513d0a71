"""The job's own lines on Dask, with xarray and flox where the data has labels.

Threads stand in for a cluster where the workers would have to share a file.
"""

import dask
import dask.array as da
import numpy as np
import peer_common as common
from peer_dask import client


def _threads(workers):
    return dask.config.set(scheduler="threads", num_workers=workers)


def _evaluate(**inputs):
    variables = {"np": np, **inputs}
    exec(common.job()["compute"], variables)
    return variables


def _climate(workers, result):
    import flox  # noqa: F401  (without it xarray would quietly take a slower way)
    import xarray as xr

    with _threads(workers), xr.open_mfdataset(common.input_paths(), chunks={"time": 365}) as years:
        _evaluate(t=years.t)[result].rename(result).to_netcdf("out/result.nc")


def anomaly(workers):
    _climate(workers, "anomaly")


def rolling(workers):
    _climate(workers, "hottest")


def fluxes(workers):
    with client(workers):
        u, v = (da.from_zarr("in/flow.zarr", name, chunks=(100, -1)) for name in "uv")
        variables, names = _evaluate(u=u, v=v), common.job()["output"]["arrays"]
        common.save_hdf5(dict(zip(names, dask.compute(*map(variables.get, names)))))


def flatfield(workers):
    with _threads(workers), common.open_hdf5("in/scan.h5") as file:
        stacks = {name: da.from_array(x, chunks=(20, -1, -1)) for name, x in file.items()}
        da.to_hdf5("out/result.h5", "/sinograms", _evaluate(**stacks)["sinograms"])


def spikes(workers):
    """SciPy's filters take no Dask array, so each block is filtered with a margin."""
    import peer_spikes

    raw = peer_spikes.recording()
    blocks = da.from_array(raw, chunks=(3 * peer_spikes.CHUNK, -1), name=False)
    clean = blocks.map_overlap(
        peer_spikes.clean, depth={0: peer_spikes.MARGIN}, boundary="none", dtype=np.float32
    )
    with _threads(workers):
        clean.store(peer_spikes.create_result(raw.shape), lock=False)


def percentile(workers):
    with client(workers):
        maps = da.from_zarr("in/maps.zarr", chunks=(128, 256, 256))
        series = maps.rechunk((-1, 32, 64), method="p2p")
        common.save_hdf5({"q": _evaluate(x=series)["q"].compute()})
