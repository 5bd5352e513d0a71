"""zarr-python with the codec pipeline of zarrs, which is written in Rust."""

import numpy as np
import peer_common as common
import zarr
from peer_common import RESULT, create_zarr, input_paths


def _configure(workers):
    """Strict, so that it fails rather than fall back to zarr-python's own pipeline."""
    pipeline = {"codec_pipeline.path": "zarrs.ZarrsCodecPipeline", "codec_pipeline.strict": True}
    zarr.config.set(pipeline | {"threading.max_workers": workers})


def bulk(workers):
    _configure(workers)
    for path in input_paths():
        common.convert_npy(path)


def merge(workers):
    _configure(workers)
    parts = [zarr.open_array(path, mode="r") for path in input_paths()]
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    merged = create_zarr(RESULT, np.broadcast_to(np.uint8(0), shape), (10000, *shape[1:]))

    # One write holds a chunk for each thread.
    buffer = np.empty((10000 * workers, *shape[1:]), np.uint8)
    written = filled = 0
    for part in parts:
        images = part[...]
        while len(images):
            taken = min(len(images), len(buffer) - filled)
            buffer[filled : filled + taken], images = images[:taken], images[taken:]
            filled += taken
            if filled == len(buffer) or written + filled == shape[0]:
                merged[written : written + filled] = buffer[:filled]
                written, filled = written + filled, 0


def rechunk(workers):
    """Takes the whole array into memory."""
    _configure(workers)
    maps = zarr.open_array("in/maps.zarr", mode="r")[...]
    create_zarr(RESULT, maps, (len(maps), 16, 16))[...] = maps
