"""The two promises of docs/compatibility.md, tried with the release itself.

The jobs here are what a user of the release wrote. They never change to suit a later version.
"""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rigs.release import built
from rigs.trouble import leftovers, noise, rig
from support import LIBRARIES, PROGRAM, read

COMMIT = "94c31eb8c07785bca4e467306371722a99a1aebc"  # 0.1.0
KILLED = -signal.SIGKILL

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


@pytest.fixture(scope="session")
def tree():
    return built(COMMIT)


@pytest.fixture
def release(mill, tree):
    """Like `mill`, but runs the release."""

    class Release(type(mill)):
        def command(self, *args, **options):
            words = super().command(*args, **options)
            return [str(tree / "build/src/slabmill") if w == str(PROGRAM) else w for w in words]

    return Release()


def arrays(folder):
    """The dimension names and values of every array of every output below a folder."""
    found = {}
    for path in Path(folder).iterdir():
        if path.suffix == ".zarr":
            root = zarr.open(path, mode="r")
            nodes = root.members(max_depth=None) if isinstance(root, zarr.Group) else [("", root)]
            for name, node in nodes:
                if isinstance(node, zarr.Array):
                    dims = getattr(node.metadata, "dimension_names", None)
                    found[path.name, name] = dims or node.attrs.get("_ARRAY_DIMENSIONS"), node[...]
        elif path.suffix in (".h5", ".nc"):
            with h5py.File(path, "r") as file:
                names = []
                file.visit(names.append)
                for name in filter(lambda name: holds_values(file[name]), names):
                    dims = [[scale.name for scale in dim.values()] for dim in file[name].dims]
                    found[path.name, name] = dims, file[name][...]
        elif path.is_dir() and not path.name.startswith("."):
            found |= {(path.name, *name): array for name, array in arrays(path).items()}
    return found


def holds_values(node):
    bare_dimension = b"not a netCDF variable" in bytes(node.attrs.get("NAME", b""))
    return isinstance(node, h5py.Dataset) and not bare_dimension


def assert_same(found, wanted, computed=True):
    """Computed floats may differ in their last bits, as another order of summing makes them."""
    assert wanted and found.keys() == wanted.keys()
    for name, (dims, values) in wanted.items():
        assert found[name][0] == dims, name
        if computed and values.dtype.kind == "f":
            scale = np.abs(values[np.isfinite(values)]).max(initial=0)
            tolerance = {"rtol": 2 * np.finfo(values.dtype).eps, "atol": 1e-12 * scale}
            assert_allclose(found[name][1], values, strict=True, err_msg=str(name), **tolerance)
        else:
            assert_array_equal(found[name][1], values, strict=True, err_msg=str(name))


def save_hdf5(path, datasets):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(datasets)


def save_climate(path, year):
    tas = 280 + noise(12, 4, 5, seed=year).astype("f4")
    tas[3, 1, 2] = np.nan
    time = "time", np.arange(12.0) * 30, {"units": f"days since {2000 + year}-01-01"}
    coordinates = {"time": time, "lat": np.arange(4.0), "lon": np.arange(5.0)}
    data = xr.Dataset({"tas": (("time", "lat", "lon"), tas, {"units": "K"})}, coordinates)
    Path(path).parent.mkdir(exist_ok=True)
    data.to_netcdf(path, engine="h5netcdf")


def make_example_inputs(example):
    for n in range(3):
        match example:
            case "add-to-store":
                store = zarr.open_group("experiment.zarr", mode="a")
                store.create_array(f"sample_data/sample{n}", data=noise(6, 500, seed=n))
                zarr.consolidate_metadata("experiment.zarr")
            case "anomalies":
                save_climate(f"climate/{n}.nc", n)
            case "bulk":
                os.makedirs(f"arrays/day{n % 2}", exist_ok=True)
                np.save(f"arrays/day{n % 2}/{n}.npy", noise(30, 40, seed=n))
            case "merge":
                images = (noise(4 + n, 8, 8, 3, seed=n) * 30).astype("i1").view("u1")
                zarr.create_array(f"stacks/{n}.zarr", data=images, chunks=(4, 8, 8, 3))
            case "preprocess":
                samples = (noise(5, 300 + n, seed=n) * 500).astype("i2")
                save_hdf5(f"samples/rec_{n}.h5", {"x": samples})
            case "snapshots":
                fields = zip(
                    ["Base/u", "Base/v", "Base/w"], noise(3, 10, 20, 6, seed=n), strict=True
                )
                save_hdf5(f"snapshots/snap_{n}.h5", dict(fields))


# Whether each computes its values, and its settings.
EXAMPLES = {
    "add-to-store": (True, []),
    "anomalies": (True, []),
    "bigwrite": (False, ["input.generate.shape=[300, 1000]"]),
    "bulk": (False, []),
    "merge": (False, []),
    "preprocess": (True, []),
    "snapshots": (False, []),
}


def test_every_example_is_tried(tree):
    assert {path.stem for path in tree.glob("configs/*.yaml")} == EXAMPLES.keys()


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_job_gives_the_same_values(mill, release, tree, example):
    computed, settings = EXAMPLES[example]
    job = [tree / "configs" / f"{example}.yaml", *settings]
    found = {}
    for name, program, ranks in ("old", release, 1), ("new", mill, 2):
        os.mkdir(name)
        os.chdir(name)
        make_example_inputs(example)
        program("run", *job, ranks=ranks)
        found[name] = arrays("out" if Path("out").exists() else ".")
        os.chdir("..")
    assert_same(found["new"], found["old"], computed)


OUTPUTS = {
    "zarr3": {"path": "out/o.zarr"},
    "zarr2": {"path": "out/o.zarr", "format": "zarr2"},
    "shards": {"path": "out/o.zarr", "chunks": [5, 2, 5], "shards": [10, 4, 5]},
    "hdf5": {"path": "out/o.h5", "chunks": "none"},
    "compressed": {"path": "out/o.h5", "chunks": [5, 3, 5], "compressor": "zstd"},
    "netcdf4": {"path": "out/o.nc", "compressor": "gzip"},
}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_an_output_verifies_and_can_be_read_and_added_to(mill, release, kind):
    for year in range(2):
        save_climate(f"in/{year}.nc", year)
    path = OUTPUTS[kind]["path"]
    job = {
        "input": {"files": "in/*.nc", "dataset": "tas", "combine": "concat", "axis": "time"},
        "steps": [{"center": {"axis": "time", "skipna": True}}],
        "statistics": {"std": {"axis": "time", "skipna": True}},
        "output": OUTPUTS[kind],
    }
    release.run(job)
    before = arrays("out")
    mill("verify", mill.save(job))

    copy = {"input": {"files": path, "dataset": "tas"}, "output": OUTPUTS[kind] | {"dataset": "y"}}
    mill.run(copy, ranks=2)
    name = Path(path).name
    assert_same(arrays("out"), before | {(name, "y"): before[name, "tas"]}, computed=False)
    if kind == "netcdf4":
        with netCDF4.Dataset(path) as file:
            assert file["y"].dimensions == file["tas"].dimensions == ("time", "lat", "lon")
    elif name == "o.zarr":
        assert set(xr.open_zarr(path, consolidated=True)) == {"tas", "tas_std", "y"}


def recording(path, **output):
    np.save("x.npy", noise(6, 96_000))
    return {
        "input": {"files": "x.npy"},
        "steps": [{"center": {"axis": "all"}}],
        "statistics": {"std": {"axis": 1}, "corrcoef": {"axis": 1}},
        "output": {"path": f"out/{path}", "dataset": "g/x", "chunks": [6, 8000], **output},
        "resources": {"memory": "3MiB"},
    }


def rechunk(path):
    with h5py.File("maps.h5", "w") as file:
        file.create_dataset("x", data=noise(96, 8192).round(), chunks=(1, 8192), compression=1)
    return {
        "input": {"files": "maps.h5"},
        "output": {"path": f"out/{path}", "dataset": "g/x", "chunks": [96, 512]},
        "resources": {"memory": "2MiB", "scratch": "scratch"},
    }


def into_old_file():
    save_hdf5("out/o.h5", {"other": noise(300, 500, seed=1)})
    return recording("o.h5", compressor="blosc")


def per_file():
    for n in range(4):
        np.save(f"f{n}.npy", noise(4, 50, seed=n))
    return {"input": {"files": "f*.npy"}, "output": {"path": "out/{stem}.zarr", "dataset": "x"}}


def unbroken(release, job):
    """The arrays after a whole run of the release. Leaves out/ as it was."""
    os.makedirs("out", exist_ok=True)
    shutil.copytree("out", "before")
    release.run(job)
    wanted = arrays("out")
    shutil.rmtree("out")
    os.rename("before", "out")
    return wanted


# A job, what ends it, and the call at which that happens.
INTERRUPTIONS = {
    "zarr_signal": (lambda: recording("o.zarr"), "USR1", "write", "/x/c/", 6),
    "zarr_kill": (lambda: recording("o.zarr"), "kill", "write", "/x/c/", 9),
    "hdf5_signal": (lambda: recording("o.h5"), "TERM", "write", "/in-file/", 1),
    "hdf5_kill": (into_old_file, "kill", "write", "/staged", 24),
    "scratch_signal": (lambda: rechunk("o.h5"), "USR1", "read", "/values-", 3),
    "scratch_kill": (lambda: rechunk("o.zarr"), "kill", "write", "/x/c/", 5),
    "many_outputs_kill": (per_file, "kill", "write", ".f3.", 1),
}


@pytest.mark.parametrize("case", INTERRUPTIONS)
def test_an_interrupted_run_is_finished(mill, release, case):
    make_job, action, calls, path, at = INTERRUPTIONS[case]
    job = make_job()
    wanted = unbroken(release, job)
    trouble = rig(action=action, calls=calls, path=path, at=at)
    release.run(job, status=KILLED if action == "kill" else 75, env=trouble)
    assert leftovers() and arrays("out").keys() != wanted.keys()

    result = mill.run(job, ranks=2 if action == "kill" else 1)
    assert re.search("continuing|afresh|again", result.stderr), "no word of the saved work"
    assert_same(arrays("out"), wanted, computed="steps" in job)
    assert not leftovers()


@pytest.mark.parametrize(
    "version, replaces, lacks, at, by",
    [
        (2, False, "", 3, "the same job"),
        (3, False, "", 3, "another job"),
        (3, True, "", 3, "the same job"),
        (2, True, "exchange", 3, "another job"),  # the old array is gone, the new not yet there
    ],
)
def test_an_interrupted_move_into_a_store_is_completed(
    mill, release, version, replaces, lacks, at, by
):
    root = zarr.open_group("out/o.zarr", mode="w", zarr_format=version)
    for name in ["g/other", *["g/x", "g/x_std"] * replaces]:
        root.create_array(name, data=noise(6, seed=1))
    zarr.consolidate_metadata("out/o.zarr")
    job = recording("o.zarr", overwrite=replaces)
    wanted = unbroken(release, job)
    kill = rig(action="kill", calls="rename", path="o.zarr/g/x", at=at, lacks=lacks)
    release.run(job, status=KILLED, env=kill)
    assert Path("out/o.zarr/g/x_corrcoef").exists(), "the move had not begun"
    assert Path("out/o.zarr/g/x").exists() == (replaces and not lacks)

    if by == "another job":
        other = {"input": {"files": "x.npy"}, "output": {"path": "out/o.zarr", "dataset": "y"}}
        mill.run(other, env=rig(lacks=lacks))
        found = arrays("out")
        wanted["o.zarr", "y"] = found["o.zarr", "y"][0], np.load("x.npy")
        assert_same(found, wanted)
    mill.run(job, env=rig(lacks=lacks))
    assert_same(arrays("out"), wanted)
    assert not leftovers()


@pytest.mark.skipif(LIBRARIES == float("inf"), reason="the library needs the sanitizers' own")
def test_the_c_example_runs_on_the_new_library(mill, tree):
    found = {}
    for name, folder in ("old", tree / "build/src"), ("new", PROGRAM.parent):
        os.mkdir(name)
        options = {"cwd": name, "env": os.environ | {"LD_LIBRARY_PATH": str(folder)}, "text": True}
        linked = subprocess.check_output(["ldd", tree / "api_example"], **options)
        assert f"=> {folder}/libslabmill" in linked
        command = ["mpirun", "-n", "2", tree / "api_example"]
        said = subprocess.check_output(command, timeout=120, **options)
        assert "half 0: done" in said and "half 1: done" in said and "pass 1 of" in said
        found[name] = arrays(name)
    assert_same(found["new"], found["old"])
    assert read("new/half_1.zarr", "x").shape == (8, 50_000)
