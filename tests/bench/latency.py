"""A statistic over a Zarr array in S3, with and without a delay before each request."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import studies
import timing
import zarr

sys.path.append(str(Path(__file__).resolve().parents[1]))

from rigs import stores  # noqa: E402

DELAY = 0.03
CHUNK = 500, 500  # of float32: 1 MB

# It times its own opening and reading, without Python's start.
TENSORSTORE = """
import os, time, tensorstore
store = {"driver": "s3", "bucket": "bench", "path": "x.zarr/", "aws_region": "us-east-1",
         "endpoint": os.environ["AWS_ENDPOINT_URL"], "aws_credentials": {"type": "environment"}}
start = time.perf_counter()
tensorstore.open({"driver": "zarr3", "kvstore": store}).result().read().result()
print(time.perf_counter() - start)
"""


class Means:
    def __init__(self, s3, scale):
        self.s3, self.shape = s3, (CHUNK[0] * max(1, round(200 * scale)), 10 * CHUNK[1])

    def make(self):
        x = zarr.create_array(
            "x.zarr", shape=self.shape, chunks=CHUNK, dtype="f4", compressors=None
        )
        rng, means = np.random.default_rng(0), []
        for start in range(0, self.shape[0], CHUNK[0]):
            x[start : start + CHUNK[0]] = rows = rng.random((CHUNK[0], self.shape[1]), "f4")
            means.append(rows.mean(axis=1, dtype="f8"))
        self.means = np.concatenate(means)
        self.s3.create_bucket(Bucket="bench")
        for path in [path for path in Path("x.zarr").rglob("*") if path.is_file()]:
            self.s3.put_object(Bucket="bench", Key=str(path), Body=path.read_bytes())
            path.unlink()

    def job(self):
        return {
            "inputs": {"x": {"files": "s3://bench/x.zarr"}},
            "compute": "mean = x.mean(axis=1)",
            "output": {"path": "out/result.zarr"},
        }

    def check(self):
        np.testing.assert_allclose(zarr.open("out/result.zarr/mean")[...], self.means, rtol=1e-6)


def _tensorstore_seconds(environment, repeats):
    command = [sys.executable, "-c", TENSORSTORE]
    runs = (subprocess.check_output(command, env=os.environ | environment) for _ in range(repeats))
    return statistics.median(map(float, runs))


def _measure(workload, endpoints, options):
    """The seconds of slabmill and of TensorStore at each endpoint."""
    keys = {"AWS_ACCESS_KEY_ID": stores.KEY, "AWS_SECRET_ACCESS_KEY": stores.SECRET}
    programs = [timing.slabmill(options.slabmill, options.ranks) for _ in endpoints]
    for program, endpoint in zip(programs, endpoints, strict=True):
        program.environment |= keys | {"AWS_ENDPOINT_URL": endpoint}
    if not timing.race(workload, programs, options.repeats):
        sys.exit(1)
    return [(p.seconds, _tensorstore_seconds(p.environment, options.repeats)) for p in programs]


def study(options):
    if not stores.MINIO:
        sys.exit("--latency needs MinIO, which tests/run installs")
    stores.keep_to_loopback(os.environ)
    start_up = studies.start_up_seconds(options, options.ranks)
    with (
        tempfile.TemporaryDirectory(dir=options.dir) as folder,
        stores.minio(folder) as port,
        stores.Proxy(port) as prompt,
        stores.Proxy(port) as slow,
    ):
        slow.delay = DELAY
        workload = Means(stores.client(port), options.scale)
        with timing.prepared(workload, options.dir):
            times = _measure(workload, [f"http://127.0.0.1:{port}", prompt.url, slow.url], options)

    megabytes = 4e-6 * workload.shape[0] * workload.shape[1]
    studies.heading(f"{megabytes:,.0f} MB", "slabmill's seconds", "TensorStore's, to read")
    routes = "from the server", "through the proxy", f"with {1000 * DELAY:.0f} ms added there"
    for route, (ours, theirs) in zip(routes, times, strict=True):
        studies.row(route, f"{ours:.2f}", f"{theirs:.2f}")
    (undelayed, _), (delayed, theirs) = times[1:]
    print(
        f"\nWith the delay slabmill keeps {undelayed / delayed:.0%} of its speed through the proxy",
        f"({(undelayed - start_up) / (delayed - start_up):.0%} without its start-up of",
        f"{start_up:.2f} s), and has {theirs / delayed:.2f} times that of TensorStore.",
    )
    return True
