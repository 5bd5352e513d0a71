"""Cubed on local threads, with its intermediate arrays beside the output."""

import cubed
import cubed.array_api as xp
import numpy as np
import peer_common as common
from peer_common import RESULT, create_zarr, input_paths


def _spec(workers, memory):
    options = {"executor_name": "threads", "executor_options": {"max_workers": workers}}
    return cubed.Spec(work_dir="out/work", allowed_mem=memory, **options)


def _columns(template, path, block_id=None):
    first = 3000 * block_id[1]
    return np.load(path, mmap_mode="r")[:, first : first + template.shape[1]]


def bulk(workers):
    spec, sources, targets = _spec(workers, "512MB"), [], []
    for path in input_paths():
        x = np.load(path, mmap_mode="r")
        template = xp.empty(x.shape, dtype=x.dtype, chunks=(512, 3000), spec=spec)
        sources.append(cubed.map_blocks(_columns, template, dtype=x.dtype, path=path))
        targets.append(create_zarr(common.store_for(path), x, (512, 300), "data", common.ZSTD))
    cubed.store(sources, targets)


def merge(workers):
    spec = _spec(workers, "2GB")
    parts = [cubed.from_zarr(path, spec=spec) for path in input_paths()]
    joined = xp.concat(parts)
    images = joined.rechunk((min(10000, joined.shape[0]), *joined.shape[1:]))
    cubed.store(images, create_zarr(RESULT, images, images.chunksize))


def rechunk(workers):
    maps = cubed.from_zarr("in/maps.zarr", spec=_spec(workers, "512MB"))
    chunks = (maps.shape[0], 16, 16)
    cubed.store(maps.rechunk(chunks), create_zarr(RESULT, maps, chunks))
