"""A store's metadata stays true as it is added to, at a cost that is linear in what is added."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from rigs.trouble import errors, leftovers, rig
from support import LIBRARIES, read
from test_existing import constant

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Both zarr.json")

BUDGET = LIBRARIES if LIBRARIES == float("inf") else 8 * 2**20


def peak(mill, job, *args):
    mill.run(job, *args, "--report", "run.json")
    return json.loads(Path("run.json").read_text())["ranks"][0]["peak_memory_bytes"]


def make_store(version, *names):
    root = zarr.open_group("o.zarr", mode="a", zarr_format=version)
    for name in names:
        root.create_array(name, data=np.arange(1, 7))
    zarr.consolidate_metadata("o.zarr", zarr_format=version)


def listed(version, path="o.zarr"):
    root = zarr.open_consolidated(path, mode="r", zarr_format=version)
    nodes = root.members(max_depth=None)
    return {name: list(node[...]) for name, node in nodes if isinstance(node, zarr.Array)}


@pytest.mark.parametrize("path, dataset", [("o.zarr", "g/x"), ("o.zarr/g", "x")])
def test_a_store_of_both_versions_keeps_no_stale_metadata(mill, path, dataset):
    make_store(3, "g/x", "g/y")
    os.rename("o.zarr", "v3.zarr")
    make_store(2, "g/x", "g/y")
    zarr.consolidate_metadata("o.zarr/g", zarr_format=2)
    shutil.copytree("v3.zarr", "o.zarr", dirs_exist_ok=True)
    assert "version 3 only" in mill.run(constant(9, path, dataset, overwrite=True)).stderr
    old = [1, 2, 3, 4, 5, 6]
    assert listed(3) == {"g/x": [9] * 4, "g/y": old}
    assert listed(2) == {"g/y": old} and listed(2, "o.zarr/g") == {"y": old}


@pytest.mark.parametrize("version", [2, 3])
def test_an_output_inside_a_store_is_seen_from_its_root(mill, version):
    make_store(version)
    mill.run(constant(1, "o.zarr/sub/way/deep.zarr"))
    assert listed(version) == {"sub/way/deep.zarr/x": [1] * 4}
    mill.run(constant(2, "o.zarr/sub/way/deep.zarr", shape=[2], overwrite=True))
    assert listed(version) == {"sub/way/deep.zarr/x": [2] * 2}
    assert not leftovers()


@pytest.mark.parametrize(
    "path, output, words",
    [
        ("o.zarr/old/sub/deep.zarr", {}, "in the zarr3 array"),
        ("o.zarr/sub/deep.zarr", {"format": "zarr2"}, "in the zarr3 store"),
        ("o.zarr/a\\b/deep.zarr", {}, "backslash"),
    ],
)
def test_one_that_could_not_be_seen_is_refused(mill, path, output, words):
    make_store(3, "old")
    before = sorted(Path("o.zarr").rglob("*"))
    (message,) = errors(mill.run(constant(1, path, **output), status=2))
    assert words in message and sorted(Path("o.zarr").rglob("*")) == before


def test_outputs_that_were_published_before_a_stop_are_seen(mill):
    make_store(3)
    for n in range(3):
        np.save(f"f{n}.npy", [n])
    job = {"input": {"files": "f*.npy"}, "output": {"path": "o.zarr/{stem}", "dataset": "x"}}
    mill.run(job, status=75, env=rig(action="USR1", calls="rename", path="o.zarr/f0", at=1))
    assert listed(3) == {"f0/x": [0]}
    mill.run(job, ranks=2)
    assert listed(3) == {f"f{n}/x": [n] for n in range(3)} and not leftovers()


def test_jobs_at_different_paths_of_a_store_are_all_seen(mill):
    make_store(3, *(f"old{n}" for n in range(30)))
    job = mill.save(constant(1, "o.zarr"))
    commands = [mill.command("run", job, "-q", f"output.path=o.zarr/g{n}") for n in range(4)]
    jobs = [subprocess.Popen(command, env=os.environ | rig()) for command in commands]
    assert [job.wait(timeout=60) for job in jobs] == [0] * 4
    assert len(listed(3)) == 34


def bytes_read(mill, job, *args):
    """By a run on one rank. The kernel adds a child's count to that of the shell that waits."""
    command = [
        "sh",
        "-c",
        '"$@" && cat /proc/$$/io',
        "-",
        *mill.command("run", mill.save(job), *args),
    ]
    done = subprocess.run(
        command, env=os.environ | rig(), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout.split("rchar:")[1].split()[0])


@pytest.mark.parametrize(
    "output",
    [
        {"path": "o.zarr", "dataset": "{stem}"},
        {"path": "o.zarr", "dataset": "{stem}/x", "format": "zarr2"},
        {"path": "o.zarr/{stem}", "dataset": "x"},
        {"path": "o.nc", "dataset": "{stem}"},
    ],
    ids=lambda output: "-".join(output.values()),
)
def test_reading_grows_with_the_results_and_not_with_their_square(mill, output):
    with h5py.File("in.h5", "w") as file:
        file["x"] = np.arange(4.0)
        file.create_dataset("time", data=np.arange(4)).make_scale()
        file["x"].dims[0].attach_scale(file["time"])
    costs = []
    for count in 1, 15, 60:
        shutil.rmtree("o.zarr", ignore_errors=True)
        Path("o.nc").unlink(missing_ok=True)
        if output["path"] == "o.nc":  # as netCDF-C makes it: with numbered and unlimited dimensions
            with netCDF4.Dataset("o.nc", "w") as file:
                file.createDimension("time", None)
                file.createVariable("time", "i8", "time")[:] = np.arange(4)
        else:
            make_store(2 if "format" in output else 3)
        for batch in "ab":
            for n in range(count):
                shutil.copy("in.h5", f"{batch}{count}_{n}.h5")
            source = {"files": f"{batch}{count}_*.h5", "dataset": "x"}
            cost = bytes_read(mill, {"input": source, "output": output})
        costs.append(cost)
    assert costs[2] - costs[0] < 5.5 * (costs[1] - costs[0])  # 4.2 if linear, 16 if quadratic


@pytest.mark.parametrize("version", [2, 3])
def test_adding_to_a_store_of_ten_thousand_arrays_keeps_to_the_budget(mill, version):
    job = constant(1, "o.zarr", "a0", format=f"zarr{version}") | {"resources": {"memory": "8MiB"}}
    job["input"]["dims"] = ["time"]
    few = peak(mill, job)
    for n in range(1, 10_000):
        os.symlink("a0", f"o.zarr/a{n}")
    if version == 3:  # where the group's own document lists them all
        mill.run(constant(1, "o.zarr", "a10000"))
    assert peak(mill, job, "output.dataset=z") - few < BUDGET
    document = json.loads(Path("o.zarr", ".zmetadata" if version == 2 else "zarr.json").read_text())
    names = document.get("consolidated_metadata", document)["metadata"]
    assert len({name.split("/")[0] for name in names if name[0] != "."}) == 10_001 + (version == 3)
    assert read("o.zarr", "z")[0] == 1


def test_a_store_whose_metadata_is_cut_short_is_not_added_to(mill):
    make_store(3, "old")
    os.truncate("o.zarr/zarr.json", os.path.getsize("o.zarr/zarr.json") - 50)
    assert "not valid JSON" in mill.run(constant(1, "o.zarr"), status=2).stderr
    assert not Path("o.zarr/x").exists() and not leftovers()


def test_a_dimension_forgets_the_arrays_that_are_replaced(mill):
    job = constant(1, "o.nc", shape=[2, 2], overwrite=True)
    for name, dims in ("x", "[a, b]"), ("y", "[a, b]"), ("z", "[b, a]"), ("y", "[c, a]"):
        mill.run(job, f"output.dataset={name}", f"input.dims={dims}")
    with h5py.File("o.nc") as file:
        lists = {dim: file[dim].attrs["REFERENCE_LIST"] for dim in "abc"}
        users = {dim: {(file[ref].name, axis) for ref, axis in lists[dim]} for dim in lists}
    assert users["a"] == {("/x", 0), ("/z", 1), ("/y", 1)} and len(lists["a"]) == 3
    assert users["b"] == {("/x", 1), ("/z", 0)} and users["c"] == {("/y", 0)}


def test_a_store_of_netcdf_c_stays_readable_by_it(mill):
    url = f"file://{Path.cwd()}/o.zarr#mode=nczarr,file"
    with netCDF4.Dataset(url, "w") as store:
        store.createDimension("t", 4)
        store.createVariable("x", "f4", "t")[:] = 5
    assert "made by netCDF-C" in mill.run(constant(1, "o.zarr", overwrite=True), status=2).stderr
    for source in constant(1, "o.zarr")["input"], {"files": "o.zarr", "dataset": "x"}, None:
        job = constant(2, "o.zarr", "y", overwrite=True) | ({"input": source} if source else {})
        assert "netCDF-C's own list" in mill.run(job).stderr
    with netCDF4.Dataset(url) as store:
        assert list(store["x"][:]) == [5] * 4


def test_adding_to_a_file_of_many_arrays_keeps_to_the_budget(mill):
    with h5py.File("many.h5", "w") as file:
        file.update({f"a{n}": [n] for n in range(5000)})
    job = constant(1, "few.h5") | {"resources": {"memory": "8MiB"}}
    job["input"]["dims"] = ["time"]
    assert peak(mill, job, "output.path=many.h5") - peak(mill, job) < BUDGET
