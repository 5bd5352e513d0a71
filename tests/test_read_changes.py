"""An input that changes during a run is an error, and nothing is published."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from rigs.trouble import leftovers, rig
from support import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = np.arange(1.0, 1 + 24 * 8).reshape(24, 8)


@contextlib.contextmanager
def paused(mill, job, status, ranks=1, command="run", calls="write", path="staged"):
    """Holds rank 0 at its first such call, which comes after the scan."""
    gate = Path("gate")
    Path("held.yaml").write_text(json.dumps(job))
    with subprocess.Popen(
        mill.command(command, "held.yaml", ranks=ranks),
        env=os.environ | rig(action="hold", gate=gate, calls=calls, path=path, at=1),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            deadline = time.monotonic() + 60
            while not gate.exists():
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.005)
            time.sleep(0.02)  # files' times move in ticks
            yield process
            gate.unlink()
            process.messages = process.communicate(timeout=60)[1]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == status, process.messages


def job_of(files, dataset="x", path="out.zarr", **source):
    return {"input": {"files": files, "dataset": dataset, **source}, "output": {"path": path}}


def hdf5(path, **members):
    with h5py.File(path, "w") as file:
        file.update(members)


def store(path="in.zarr", version=3, **options):
    group = zarr.open_group(path, zarr_format=version)
    group.create_array("x", data=X, chunks=(2, 4), compressors=None, **options)
    return path


def scribble(path):
    """In place, and with the same size and time of modification."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(-8, os.SEEK_END)
        last = file.read()
        file.seek(-8, os.SEEK_END)
        file.write(last if path.endswith((".json", ".zattrs", "link.h5")) else bytes(8))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def plain_npy():
    np.save("in.npy", X)
    return "in.npy"


def plain_hdf5():
    hdf5("in.h5", x=X)
    return "in.h5"


def virtual():
    hdf5("source.h5", x=X)
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:] = h5py.VirtualSource("source.h5", "x", X.shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    return "in.h5"


def linked():
    hdf5("source.h5", x=X)
    hdf5("link.h5", x=h5py.ExternalLink("source.h5", "x"))
    hdf5("in.h5", x=h5py.ExternalLink("link.h5", "x"))
    return "in.h5"


def external():
    X.tofile("raw.bin")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", X.shape, X.dtype, external=[("raw.bin", 0, X.nbytes)])
    return "in.h5"


def labelled():
    data = xr.Dataset({"x": (("t", "y"), X)}, {"t": np.arange(24.0)})
    data.to_zarr("in.zarr", zarr_format=2, encoding={"t": {"compressors": None}})
    return "in.zarr"


def move(path):
    os.rename(path, "elsewhere")


@pytest.mark.parametrize(
    "make, change, path, named, ranks",
    [
        (plain_npy, scribble, "in.npy", "in.npy", 1),
        (plain_hdf5, scribble, "in.h5", "in.h5", 2),
        (virtual, lambda path: os.truncate(path, 2100), "source.h5", "source.h5", 1),
        (virtual, os.remove, "source.h5", "source.h5", 1),
        (linked, scribble, "link.h5", "link.h5", 1),
        (external, scribble, "raw.bin", "raw.bin", 1),
        (store, move, "in.zarr", "in.zarr", 1),
        (store, scribble, "in.zarr/x/zarr.json", "in.zarr/x/zarr.json", 1),
        (store, scribble, "in.zarr/x/c/11/1", "in.zarr/x/c/11/1", 3),
        (store, os.remove, "in.zarr/x/c/5/0", "in.zarr/x/c/5", 1),
        (store, move, "in.zarr/x/c/5", "in.zarr/x/c", 1),
        (lambda: store(version=2), os.remove, "in.zarr/x/5.0", "in.zarr/x", 1),
        (lambda: store(shards=(8, 8)), scribble, "in.zarr/x/c/2/0", "in.zarr/x/c/2/0", 1),
        (labelled, scribble, "in.zarr/t/0", "in.zarr/t/0", 1),
        (labelled, scribble, "in.zarr/t/.zattrs", "in.zarr/t/.zattrs", 1),
    ],
)
def test_a_change_is_named(mill, make, change, path, named, ranks):
    with paused(mill, job_of(make()), 1, ranks) as run:
        change(path)
    assert named in run.messages and "while the job was running" in run.messages
    assert not Path("out.zarr").exists() and not leftovers()


def raw():
    X.tofile("in.bin")
    return {"files": "in.bin", "raw": {"dtype": "float64", "shape": [-1, 8]}}


def attribute():
    with h5py.File("in.h5", "w") as file:
        file.attrs["x"] = X
    return {"files": "in.h5", "attribute": "x"}


def classic():
    data = xr.Dataset({"x": (("t", "y"), X)})
    data.to_netcdf("in.nc", format="NETCDF3_64BIT", engine="netcdf4", unlimited_dims="t")
    return {"files": "in.nc"}


def tiff():
    tifffile.imwrite("in.tif", X, compression="zlib", rowsperstrip=2)
    return {"files": "in.tif"}


@pytest.mark.parametrize("make", [raw, attribute, classic, tiff])
def test_other_inputs_resume_unless_they_change(mill, make):
    job = {"input": make(), "output": {"path": "out.zarr", "dataset": "x", "chunks": [2, 8]}}
    path = job["input"]["files"]
    with paused(mill, job, 1) as run:
        os.utime(path)
    assert f"the input {path} changed" in run.messages
    for changed in False, True:
        mill.run(
            job, status=-signal.SIGKILL, env=rig(action="kill", calls="write", path="/x/c/", at=3)
        )
        if changed:
            os.utime(path)
        assert ("continuing" in mill.run(job).stderr) != changed
        assert (read("out.zarr", "x") == X).all()
        os.rename("out.zarr", f"{changed}.zarr")


@pytest.mark.parametrize("row, status", [(0, 0), (1, 1), (4, 0), (10, 1)])
def test_only_the_chunks_that_are_read_count(mill, row, status):
    job = job_of(store()) | {"steps": [{"select": {0: [21, 2, 3]}}]}
    with paused(mill, job, status):
        scribble(f"in.zarr/x/c/{row}/1")
    if status == 0:
        assert (read("out.zarr", "x") == X[[21, 2, 3]]).all()


@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize("part", ["x/zarr.json", "x/c/0/0"])
def test_each_file_alone(mill, name, part):
    job = job_of([store("a.zarr"), store("b.zarr")], path="out.h5")
    job["output"]["dataset"] = "{stem}"
    with paused(mill, job, 1) as run:
        scribble(f"{name}.zarr/{part}")
    assert f"the input {name}.zarr/{part} changed" in run.messages
    assert not Path("out.h5").exists()


def test_verify(mill):
    job = job_of(store())
    mill.run(job)
    with paused(mill, job, 1, command="verify", calls="read", path="out.zarr/x/c") as run:
        scribble("in.zarr/x/c/0/0")
    assert "the input in.zarr/x/c/0/0 changed" in run.messages


def test_other_jobs_may_add_to_the_store_that_is_read(mill):
    job = job_of(labelled(), path="in.zarr")
    job["output"]["dataset"] = "first"
    with paused(mill, job, 0):
        mill.run(job | {"output": {"path": "in.zarr", "dataset": "second"}})
    assert (read("in.zarr", "first") == X).all() and (read("in.zarr", "second") == X).all()


def test_one_output_may_be_the_file_that_the_others_read(mill):
    hdf5("a.h5", a=np.tile(X, (50, 1)), b=X)
    job = job_of("a.h5", ["a", "b"], "{name}.h5")
    job["output"]["dataset"] = "copy"
    mill.run(job)
    assert (read("a.h5", "copy")[:24] == X).all() and (read("b.h5", "copy") == X).all()
