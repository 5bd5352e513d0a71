"""The fastest Python known for each workload: process pools, direct chunks and TensorStore."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import peer_common as common
from peer_common import RESULT, input_paths, processes

CHUNK = 16384


def _pieces(path, samples):
    x = common.recording(path)
    return (piece.astype(np.float64) for piece in np.hsplit(x, x.shape[1] // samples))


def _sum_recording(path):
    sums = [piece.sum(axis=1) for piece in _pieces(path, CHUNK)]
    return np.sum(sums, axis=0), len(sums)


def _write_recording(offsets, chunks_each, index, path):
    import numcodecs

    codec, products = numcodecs.Blosc(**common.LZ4), np.zeros((64, 64))
    for chunk, piece in enumerate(_pieces(path, CHUNK), index * chunks_each):
        piece -= piece[2].copy()
        piece -= offsets[:, None]
        products += piece @ piece.T
        Path(f"{RESULT}/data/0.{chunk}").write_bytes(codec.encode(piece))
    return products


def preprocess(workers):
    paths = input_paths()
    with processes(workers) as pool:
        sums, chunks = zip(*pool.map(_sum_recording, paths))
    samples = sum(chunks) * CHUNK
    means = sum(sums) / samples
    common.create_zarr(RESULT, np.broadcast_to(0.0, (64, samples)), (64, CHUNK), "data")
    with processes(workers) as pool:
        write = partial(_write_recording, means - means[2], chunks[0])
        products = sum(pool.map(write, range(len(paths)), paths))
    common.save_zarr(common.statistics_from(products, samples))


def _raw_moments(path):
    samples, sums, products = 0, np.zeros(64), np.zeros((64, 64))
    for piece in _pieces(path, 4096):
        samples += piece.shape[1]
        sums += piece.sum(axis=1)
        products += piece @ piece.T
    return samples, sums, products


def statistics(workers):
    with processes(workers) as pool:
        samples, sums, products = map(sum, zip(*pool.map(_raw_moments, input_paths())))
    common.save_hdf5(common.statistics_from(products - sums * sums[:, None] / samples, samples))


def open_zarr(path, workers, **options):
    import tensorstore

    context = {"data_copy_concurrency": {"limit": workers}, "file_io_sync": False}
    spec = {"driver": "zarr", "kvstore": f"file://{Path(path).absolute()}/", "context": context}
    return tensorstore.open(spec | options)


def _create(path, workers, shape, dtype, chunks, blosc=common.LZ4):
    metadata = dict(shape=shape, dtype=dtype, chunks=chunks, compressor={"id": "blosc", **blosc})
    return open_zarr(path, workers, metadata=metadata, create=True).result()


def bulk(workers):
    for path in input_paths():
        x, store = np.load(path, mmap_mode="r"), common.store_for(path)
        _create(f"{store}/data", workers, x.shape, "<f8", (512, 300), common.ZSTD)[...] = x


def merge(workers):
    import tensorstore

    futures = [open_zarr(path, workers) for path in input_paths()]
    images = tensorstore.concat([future.result() for future in futures], 0)
    count, pending = images.shape[0], deque()
    merged = _create(RESULT, workers, images.shape, "|u1", (10000, *images.shape[1:]))
    for first in range(0, count, 10000):
        part = np.s_[first : min(first + 10000, count)]
        pending.append(merged[part].write(images[part].read().result()))
        if len(pending) == workers:
            pending.popleft().result()
    while pending:
        pending.popleft().result()


def bigwrite(workers):
    shape, chunks = common.generated_shape(), (500, 2000)
    with common.open_hdf5("out/result.h5", "w") as file, ThreadPoolExecutor(workers) as pool:
        data = file.create_dataset("data", shape, np.float64, chunks=chunks)

        def write(origin):
            values = np.random.default_rng(origin).normal(10, 0.1, chunks)
            data.id.write_direct_chunk(origin, values)

        list(pool.map(write, product(*map(range, (0, 0), shape, chunks))))


def slices(workers):
    with processes(workers) as pool:
        stack = np.array(list(pool.map(common.planes, input_paths())))
    common.save_hdf5({"data": stack})


def rechunk(workers):
    """Takes the whole array into memory, far beyond the budget that slabmill is given."""
    maps = open_zarr("in/maps.zarr", workers).result().read().result()
    _create(RESULT, workers, maps.shape, "<f4", (len(maps), 16, 16))[...] = maps
