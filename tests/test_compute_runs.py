"""Whole runs of jobs with `inputs` and `compute`: what is read, where it goes, and what is kept
safe. The values of single functions are held elsewhere."""

import os
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rigs.trouble import contents, errors, held, leftovers, logged, noise, rig
from support import read

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

A, B = noise(6, 40, seed=1), noise(6, 40, seed=2)


def hdf5(path, **members):
    with h5py.File(path, "w") as file:
        file.update(members)


def store(path, **members):
    group = zarr.open_group(path)
    for name, values in members.items():
        group.create_array(name, data=values, chunks=(2, *values.shape[1:]))


def wind(years=3):
    """Saves a file for each year, and gives them joined, with the inputs that read them."""
    parts = []
    for year in range(years):
        fields = {n: (("time", "lat"), noise(4, 5, seed=year + 9 * i)) for i, n in enumerate("uv")}
        labels = {"time": np.arange(4.0) + 4 * year, "lat": np.arange(5.0)}
        parts.append(xr.Dataset(fields, labels, {"institution": "here", "model": "one"}))
        parts[-1].to_netcdf(f"wind_{year}.nc", engine="h5netcdf")
    joined = {"files": "wind_*.nc", "combine": "concat", "axis": "time"}
    return xr.concat(parts, "time"), {name: joined | {"dataset": name} for name in "uv"}


def pair(lines="s = a + b", **output):
    np.save("a.npy", A)
    store("b.zarr", b=B)
    inputs = {"a": {"files": "a.npy"}, "b": {"files": "b.zarr", "dataset": "b"}}
    return {"inputs": inputs, "compute": lines, "output": {"path": "out/o.zarr", **output}}


def refusal(mill, job, *args, **options):
    (message,) = errors(mill.run(job, *args, status=2, **options))
    return message


@pytest.mark.parametrize("ranks", [1, 3])
def test_inputs_that_share_files(mill, ranks):
    data, inputs = wind()
    job = {"inputs": inputs, "compute": "speed = np.hypot(u, v)", "output": {"path": "o.nc"}}
    mill.run(job, ranks=ranks)
    with xr.open_dataset("o.nc") as found:
        xr.testing.assert_allclose(found.speed, np.hypot(data.u, data.v), rtol=1e-14)
        assert found.attrs["institution"] == "here"
    mill("verify", "job.yaml", ranks=ranks)


def test_shared_files_are_scanned_once(mill):
    _, inputs = wind()
    job = {"inputs": inputs, "compute": "s = u + v", "output": {"path": "o.zarr"}}
    assert mill.plan(job)["input_files"] == 3

    def reads():
        Path("calls.log").write_text("")
        mill("plan", mill.save(job), env=rig(calls="read", log="calls.log"))
        return Path("calls.log").read_text().count("wind_1.nc")

    together = reads()
    inputs["v"]["files"] = "wind_?.nc"
    assert 0 < together < 0.75 * reads()


def test_each_input_has_its_own_keys(mill):
    hdf5("in.h5", a=A, b=B)
    inputs = {
        "first": {"files": "in.h5", "dataset": "a", "select": "1:4"},
        "both": {"files": "in.h5", "dataset": ["a", "b"], "stack_datasets": True, "select": ":3"},
        "turned": {"files": "in.h5", "dataset": "b", "select": "::2", "transpose": True},
    }
    mill.run(
        {"inputs": inputs, "compute": "s = first + both * turned.T", "output": {"path": "o.h5"}}
    )
    assert_allclose(read("o.h5", "s"), A[1:4] + np.stack([A, B])[:, :3] * B[::2], rtol=1e-14)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"dataset": "w"}, ["inputs.v", "wind_0.nc", "'w'"]),
        ({"dataset": None}, ["inputs.v.dataset must name one"]),
        ({"combine": None, "axis": None}, ["job.yaml:", "there are 3 files"]),
        ({"select": "9:"}, ["inputs.v has the shape [0, 5]"]),
    ],
)
def test_messages_name_the_input(mill, change, words):
    _, inputs = wind()
    inputs["v"] = {key: value for key, value in (inputs["v"] | change).items() if value}
    job = {"inputs": inputs, "compute": "s = u + v", "output": {"path": "o.zarr"}}
    message = mill.run(job, status=2, ranks=2).stderr
    assert all(word in message for word in words) and "{stem}" not in message, message


def test_a_job_without_an_input(mill):
    job = {"compute": "r = np.arange(12).reshape(3, 4) * 2", "output": {"path": "o.h5"}}
    assert mill.plan(job)["input_files"] == 0
    mill.run(job, ranks=2)
    assert_array_equal(read("o.h5", "r"), np.arange(12).reshape(3, 4) * 2, strict=True)
    mill("verify", "job.yaml")
    mill.run(job, "--overwrite")


@pytest.mark.parametrize(
    "path, dataset",
    [
        ("{stem}.zarr", "{name}/{array}"),
        ("all.zarr", "{stem}/{name}_{array}"),
        ("{array}/{name}.h5", "{stem}"),
    ],
)
def test_named_inputs_stay_while_input_varies(mill, path, dataset):
    np.save("gain.npy", B[0])
    for n in range(3):
        hdf5(f"rec{n}.h5", p=A + n, q=A - n)
    job = {
        "input": {"files": "rec*.h5", "dataset": ["p", "q"]},
        "inputs": {"gain": {"files": "gain.npy"}},
        "compute": "y = x * gain\ntop = y.max(axis=1)",
        "output": {"path": path, "dataset": dataset, "arrays": ["y", "top"]},
    }
    mill.run(job, ranks=2)
    for n in range(3):
        for name, x in ("p", A + n), ("q", A - n):
            for array, wanted in ("y", x * B[0]), ("top", (x * B[0]).max(axis=1)):
                fields = {"stem": f"rec{n}", "name": name, "array": array}
                assert_array_equal(read(path.format(**fields), dataset.format(**fields)), wanted)
    mill("verify", "job.yaml")
    assert not leftovers()


def grouped(path, start=0):
    data, inputs = wind()
    arrays = {
        "u": {"dataset": "full/u"},
        "part": {"dataset": "cut/part"},
        "v": {"dataset": "full/v"},
    }
    lines = f"part = u.isel(lat=slice({start}, None, 3))"
    return data, {"inputs": inputs, "compute": lines, "output": {"path": path, "arrays": arrays}}


@pytest.mark.parametrize("path", ["o.zarr", "o.nc"])
def test_each_group_is_held_against_what_it_has(mill, path):
    data, job = grouped(path)
    mill.run(job, ranks=2)
    with xr.open_dataset(path, group="full") as full, xr.open_dataset(path, group="cut") as cut:
        xr.testing.assert_equal(full, data)
        xr.testing.assert_equal(cut.part, data.u[:, ::3])

    _, other = grouped(path, start=1)
    for array in other["output"]["arrays"].values():
        array["dataset"] += "2"
    assert "another coordinate 'cut/lat'" in refusal(mill, other)
    other["compute"] = job["compute"]
    mill.run(other)

    _, shifted = grouped(path, start=1)
    assert "another coordinate 'cut/lat'" in refusal(mill, shifted, "--overwrite")


def test_one_array_in_the_way_stops_all_outputs(mill):
    job = pair("s = a + b\nd = a - b", path="out/{array}.h5", dataset="x", arrays=["s", "d"])
    os.mkdir("out")
    hdf5("out/d.h5", x=[1])
    assert "d.h5" in refusal(mill, job, ranks=2)
    assert os.listdir("out") == ["d.h5"]
    mill.run(job, "--overwrite")
    assert_array_equal(read("out/s.h5", "x"), A + B)
    assert_array_equal(read("out/d.h5", "x"), A - B)


def test_results_that_would_meet(mill):
    hdf5("in.h5", p=A, q=B)
    arrays = {"y": {"dataset": "{name}/qq"}, "z": {"dataset": "p/q{name}"}}
    job = {
        "input": {"files": "in.h5", "dataset": ["p", "q"]},
        "compute": "y, z = x, -x",
        "output": {"path": "o.zarr", "arrays": arrays},
    }
    assert "of p and q would both go to" in refusal(mill, job)


@pytest.mark.parametrize(
    "files, dataset, path, target",
    [
        ("in.h5", "b", "in.h5", "b"),
        ("in.h5", "b", "link.h5", "b"),
        ("virtual.h5", "v", "in.h5", "b"),
        ("in.zarr", "b", "in.zarr", "b"),
        ("in.zarr/b", None, "in.zarr", "b"),
        ("in.zarr/c/b.npy", None, "in.zarr", "c"),
    ],
)
@pytest.mark.parametrize("each", ["", "{stem}"])
def test_a_named_input_is_never_replaced(mill, files, dataset, path, target, each):
    hdf5("in.h5", b=B)
    os.symlink("in.h5", "link.h5")
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(B.shape, B.dtype)
        layout[...] = h5py.VirtualSource("in.h5", "b", B.shape)
        file.create_virtual_dataset("v", layout)
    store("in.zarr", b=B, c=B)
    np.save("in.zarr/c/b.npy", B)
    np.save(f"{target}.npy", A)
    job = {
        "input": {"files": f"{target}.npy"},
        "inputs": {"w": {"files": files} | ({"dataset": dataset} if dataset else {})},
        "compute": "s = x + w\nt = s * 2",
        "output": {
            "path": path,
            "arrays": {"s": {"dataset": each or target}, "t": {"dataset": f"t{each}"}},
        },
    }
    assert "input" in refusal(mill, job, "--overwrite")
    assert_array_equal(read("in.h5", "b"), B)
    assert_array_equal(read("in.zarr", "b"), B)
    assert Path("in.zarr/c/b.npy").exists()


def test_patterns_pass_over_every_output(mill):
    hdf5("in.h5", x=A)
    job = {
        "inputs": {"a": {"files": "*.h5", "dataset": "x"}},
        "compute": "p, q = a + 1, a + 2",
        "output": {"path": "{array}.h5", "dataset": "x", "overwrite": True},
    }
    mill.run(job)
    mill.run(job)
    assert_array_equal(read("q.h5", "x"), A + 2)


def test_a_file_can_get_the_results_of_its_arrays(mill):
    hdf5("data.h5", a=A, b=B)
    inputs = {name: {"files": "data.h5", "dataset": name} for name in "ab"}
    lines = "data, other = a + b, a - b"
    job = {"inputs": inputs, "compute": lines, "output": {"path": "{array}.h5"}}
    mill.run(job)
    assert_array_equal(read("data.h5", "data"), A + B)
    assert_array_equal(read("other.h5", "other"), A - B)


def test_only_attributes_that_all_files_have_are_carried(mill):
    data, inputs = wind()
    data.isel(time=0, drop=True).assign_attrs(model="two").to_netcdf("base.nc")
    inputs["v"] = {"files": "base.nc", "dataset": "v"}
    mill.run({"inputs": inputs, "compute": "s = u - v", "output": {"path": "o.zarr"}})
    assert dict(zarr.open_group("o.zarr").attrs) == {"institution": "here"}


def test_a_stale_statistic_draws_a_warning(mill):
    job = pair("s, t = a, b")
    old = {"input": {"files": "a.npy"}, "statistics": {"mean": {"axis": 0}}}
    mill.run(old | {"output": {"path": "out/o.zarr", "dataset": "s"}})
    assert "s_mean" in mill.run(job, "--overwrite").stderr


def test_every_array_is_locked(mill):
    job = pair("s, t = a + b, a - b")
    with held(mill, job, calls="write", path="staged", at=1):
        assert "another job" in refusal(mill, job | {"compute": "s = a * b"})
        mill.run(job | {"compute": "p = a * b"})
    assert set(zarr.open_group("out/o.zarr").array_keys()) == {"s", "t", "p"}


@pytest.mark.parametrize(
    "lines, changed, status",
    [
        ("s = a + b", "a.npy", 1),
        ("s = a[:2] + b[:2]", "b.zarr/b/c/0/0", 1),
        ("s = a[:2] + b[:2]", "b.zarr/b/c/2/0", 0),
        ("s = np.concatenate([a, b[4:]])", "b.zarr/b/c/2/0", 1),
        ("s = (a[:2] + b[:2])[:, b[5] > 0]", "b.zarr/b/c/2/0", 1),
    ],
)
def test_a_change_to_what_is_read_stops_the_run(mill, lines, changed, status):
    with held(mill, pair(lines), status, calls="write", path="staged", at=1) as run:
        time.sleep(0.02)  # files' times move in ticks
        os.utime(changed)
    assert (f"{changed} changed" in run.messages) == bool(status)
    assert Path("out/o.zarr").exists() != bool(status)


def long_job(path):
    np.save("a.npy", noise(6, 96_000))
    zarr.create_array("b.zarr", data=noise(96_000, seed=1), chunks=(8000,))
    return {
        "inputs": {"a": {"files": "a.npy"}, "b": {"files": "b.zarr"}},
        "compute": "y = a * b\ny = y - y.mean()\nspread = y.std(axis=1)",
        "output": {"path": path, "arrays": {"spread": {}, "y": {"chunks": [6, 8000]}}},
        "resources": {"memory": "4MiB"},
    }


@pytest.mark.parametrize(
    "path, at", [("out/o.zarr", "/y/c/"), ("out/o.h5", "/staged"), ("out/{array}.zarr", "/y/c/")]
)
def test_a_killed_run_is_finished_to_the_same_bits(mill, path, at):
    def reads(calls):
        return sum(call.kind == "read" and "b.zarr/c/" in call.path for call in calls)

    job = long_job(path)
    calls = logged(mill, job, calls="read,write")[1]
    wanted = contents()
    shutil.rmtree("out")
    late = sum(call.kind == "write" and at in call.path for call in calls) * 2 // 3
    mill.run(job, status=-signal.SIGKILL, env=rig(action="kill", calls="write", path=at, at=late))
    again = logged(mill, job, calls="read", ranks=2)[1]
    assert reads(again) < reads(calls)
    assert contents() == wanted and not leftovers()


@pytest.mark.parametrize("changed", ["a.npy", "b.zarr"])
def test_work_is_not_resumed_after_a_named_input_has_changed(mill, changed):
    job = long_job("out/o.zarr")
    mill.run(job, status=75, env=rig(action="USR1", calls="write", path="/y/c/", at=6))
    time.sleep(0.02)
    if changed == "a.npy":
        np.save("a.npy", noise(6, 96_000, seed=5))
    else:
        zarr.open_array("b.zarr")[:8000] = 3
    assert "afresh" in mill.run(job).stderr
    y = np.load("a.npy") * read("b.zarr")
    assert_allclose(read("out/o.zarr", "y"), y - y.mean(), atol=1e-12)


def test_verify_looks_at_every_output(mill):
    job = pair("s, d = a + b, a - b", path="{array}.h5")
    mill.run(job)
    with h5py.File("s.h5", "r+") as file:
        file["s"][2, 3] += 1
    message = mill("verify", "job.yaml", status=1, ranks=2).stderr
    assert "s.h5" in message and "[2, 3]" in message and "d.h5" not in message


def test_the_files_of_named_inputs_count_against_the_budget(mill):
    np.save("a.npy", A)
    Path("list.txt").write_text(("./" * 500 + "a.npy\n") * 4000)
    job = {
        "inputs": {"a": {"files_from": "list.txt", "combine": "stack"}},
        "compute": "s = a[0]",
        "output": {"path": "o.h5"},
    }
    assert mill.plan(job)["memory_bytes"] > 4000 * 1000
    assert "resources.memory" in refusal(mill, job | {"resources": {"memory": "3MiB"}})


def test_a_plan_shows_each_line(mill):
    _, inputs = wind()
    lines = "n = 2\nspeed = np.hypot(u, v)\nraw = speed.values.mean(axis=0) * n"
    mill.save({"inputs": inputs, "compute": lines, "output": {"path": "o.zarr"}})
    shown = mill("plan", "job.yaml").stdout.split("Lines\n")[1].splitlines()
    assert [line.split(None, 1)[1] for line in shown[:3]] == [
        "n      no array",
        "speed  xarray  float64 [12, 5] (time, lat), in pass 1",
        "raw    NumPy   float64 [5], in pass 1",
    ]


def test_the_report_shows_each_array(mill):
    job = pair("s = a + b\nm = s.mean(axis=0)", path="{array}.zarr", arrays=["s", "m"])
    mill.run(job, "--report", "report.html")
    page = Path("report.html").read_text()
    assert "s.zarr" in page and "m.zarr" in page and "m = s.mean(axis=0)" in page
