"""The size and speed of each compressor on measured data. A chunk is one copy of an array."""

import json
from pathlib import Path

import numpy as np
import studies
import timing
import workloads

ARRAYS = {
    "fibre strain, int16": ("dasdae/silixa_h5_1.hdf5", "Acoustic"),
    "fibre strain, float32": ("dasdae/decimated_optodas.hdf5", "data"),
    "ocean model, float32": ("iris/nemo_1m_20150101-20150201_grid-T.nc", "tos"),
    "blood oxygen, float64": ("snirf/neuro_run01.snirf", "nirs/data1/dataTimeSeries"),
}
COMPRESSORS = {
    "Blosc LZ4 5": {"name": "blosc", "cname": "lz4", "level": 5, "shuffle": "byte"},
    "Blosc zstd 1": {"name": "blosc", "cname": "zstd", "level": 1, "shuffle": "byte"},
    "Blosc zstd 3, bit": {"name": "blosc", "cname": "zstd", "level": 3, "shuffle": "bit"},
    "zstd 3": {"name": "zstd", "level": 3},
    "gzip 4": {"name": "gzip", "level": 4},
}


class Copies:
    def __init__(self, x, scale):
        self.x, self.count = x, workloads.scaled(2e8 / x.nbytes, scale)
        self.compressor = "none"

    def make(self):
        np.save("in/x.npy", np.broadcast_to(self.x, (self.count, *self.x.shape)))

    def job(self):
        layout = {"dataset": "/", "chunks": [1, *self.x.shape], "compressor": self.compressor}
        return {"input": {"files": "in/x.npy"}, "output": {"path": "out/result.zarr", **layout}}

    def check(self):
        assert np.array_equal(workloads.load("out/result.zarr", "", -1), self.x)


def _measure(copies, start_up, options):
    Path("job.yaml").write_text(json.dumps(copies.job()))
    program = timing.slabmill(options.slabmill, 1)
    if not timing.race(copies, [program], options.repeats):
        raise SystemExit(1)
    plain = copies.count * copies.x.nbytes
    stored = sum(path.stat().st_size for path in Path("out").rglob("*") if path.is_file())
    return f"{stored / plain:.0%}, {plain / (program.seconds - start_up) / 1e6:,.0f} MB/s"


def study(options):
    start_up = studies.start_up_seconds(options, 1)
    studies.heading("Data", *COMPRESSORS)
    for title, (path, name) in ARRAYS.items():
        copies, cells = (
            Copies(workloads.load(str(workloads.corpus / path), name), options.scale),
            [],
        )
        with timing.prepared(copies, options.dir):
            for copies.compressor in COMPRESSORS.values():
                cells.append(_measure(copies, start_up, options))
        studies.row(title, *cells)
    return True
