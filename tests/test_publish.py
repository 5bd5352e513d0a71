"""What a job may replace, and how jobs that write to one place keep out of each other's way."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from rigs.trouble import Trial, errors, held, leftovers, logged, noise, rig
from support import read

WRITING = {"calls": "write", "path": "/staged", "at": 2}


def constant(value, path, dataset="x", **output):
    generate = {"distribution": "integers", "low": value, "high": value + 1, "shape": [4]}
    return {"input": {"generate": generate}, "output": {"path": path, "dataset": dataset, **output}}


def files():
    """All that is in the working directory, but the job."""
    return {
        str(path): os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
        if path.name != "job.yaml"
    }


def assert_refused(mill, job, words):
    before = files()
    result = mill.run(job, "--overwrite", status=2)
    assert len(errors(result)) == 1 and words in result.stderr, result.stderr
    assert files() == before


@pytest.mark.parametrize("name", ["zarr3", "overwrite_in_store", "hdf5", "overwrite_in_file"])
def test_data_is_synced_before_it_is_renamed_and_folders_after(mill, name):
    calls = Trial(mill, name, "write,sync,rename").calls
    moves = [at for at, c in enumerate(calls) if c.kind == "rename" and ".slabmill" not in c.path]
    assert moves
    for at in moves:
        staged = [call for call in calls[:at] if "/staged" in call.path]
        assert staged[-1].kind == "sync"
        assert calls[at + 1] == (0, "sync", str(Path(calls[at].path).parent))


@pytest.mark.parametrize("lacks", ["", "locks"])
@pytest.mark.parametrize("path, other", [("o.zarr", "x"), ("o.h5", "y")])
def test_a_second_writer_is_refused(mill, path, other, lacks):
    with held(mill, constant(1, path), lacks=lacks, **WRITING):
        result = mill.run(constant(2, path, other), "--restart", status=2, env=rig(lacks=lacks))
        assert "another job is writing" in result.stderr
    assert list(read(path, "x")) == [1] * 4
    assert not leftovers()


@pytest.mark.sanitize
@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
def test_jobs_add_to_one_new_store_at_the_same_time(mill, format):
    with held(mill, constant(1, "o.zarr", "g/a", format=format), **WRITING):
        mill.run(constant(2, "o.zarr", "g/b", format=format))
    group = zarr.open_consolidated("o.zarr")["g"]
    assert {name: array[0] for name, array in group.arrays()} == {"a": 1, "b": 2}
    assert not leftovers()


def test_many_jobs_add_to_one_store(mill):
    job = mill.save(constant(1, "o.zarr"))
    commands = [mill.command("run", job, "-q", f"output.dataset=g/x{i}") for i in range(8)]
    jobs = [subprocess.Popen(command, env=os.environ | rig()) for command in commands]
    assert [job.wait(timeout=60) for job in jobs] == [0] * 8
    assert len(list(zarr.open_consolidated("o.zarr")["g"].arrays())) == 8
    assert not leftovers()


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("times, status", [([0, 1], 0), ([5, 6], 1)])
def test_jobs_at_the_same_time_share_only_an_equal_coordinate(mill, times, status, overwrite):
    def job(name, times):
        xr.Dataset({name: ("t", [1.0, 2.0])}, {"t": times}).to_netcdf(
            f"{name}.nc", engine="h5netcdf"
        )
        return {
            "input": {"files": f"{name}.nc"},
            "output": {"path": "o.zarr", "overwrite": overwrite},
        }

    with held(mill, job("a", times), status, **WRITING) as first:
        mill.run(job("b", [0, 1]))
    assert ("another coordinate 't'" in first.messages) == bool(status)
    assert Path("o.zarr/a").exists() != bool(status)
    assert list(read("o.zarr", "t")) == [0, 1]
    assert not leftovers()


def test_an_array_that_appears_during_the_run_is_left_alone(mill):
    root = zarr.open_group("o.zarr", mode="w")
    with held(mill, constant(1, "o.zarr") | {"statistics": {"sum": {}}}, 1, **WRITING) as run:
        root.create_array("x", data=np.arange(3))
    assert "appeared while the job was running" in run.messages
    assert list(read("o.zarr", "x")) == [0, 1, 2]
    assert not Path("o.zarr/x_sum").exists() and not leftovers()


@pytest.mark.parametrize("existed", [False, True])
def test_a_file_that_changes_during_the_run_is_left_alone(mill, existed):
    if existed:
        h5py.File("o.h5", "w").close()
    with held(mill, constant(1, "o.h5"), 1, **WRITING) as run, h5py.File("o.h5", "a") as file:
        file["late"] = [7]
    assert "was changed while the job was running" in run.messages
    assert list(read("o.h5", "late")) == [7] and not leftovers()


@pytest.mark.parametrize("lacks", ["", "locks"])
def test_the_lock_of_a_dead_job_holds_nobody_up(mill, lacks):
    job = constant(1, "o.h5")
    mill.run(job, status=-signal.SIGKILL, env=rig(action="kill", lacks=lacks, **WRITING))
    assert Path(".o.h5.slabmill/lock").exists()
    mill.run(job, env=rig(lacks=lacks))
    assert list(read("o.h5", "x")) == [1] * 4 and not leftovers()


def test_without_locks_a_job_on_another_host_is_not_presumed_dead(mill):
    trial = Trial(mill, "overwrite_in_store")
    lacks = "locks,exchange"
    kill = {"action": "kill", "calls": "rename", "path": "o.zarr/g/x", "at": 3}
    trial.run(status=-signal.SIGKILL, lacks=lacks, **kill)
    owner = Path("out/.o.zarr.slabmill/lock.owner")
    owner.unlink()
    owner.symlink_to("1@elsewhere")
    assert "on another host" in trial.run(status=2, lacks=lacks).stderr
    # The interrupted commit is finished first, or the array that it set aside would be lost.
    trial.run("--restart", status=1, lacks=lacks, action="fail", calls="write", path="/x/c/", at=1)
    assert (read("out/o.zarr", "g/x").shape) == (6, 96_000)
    trial.run("--restart", lacks=lacks)
    trial.assert_done()


def test_a_file_system_without_locks_exchange_or_fallocate(mill):
    with h5py.File("in.h5", "w") as file:
        file["x"] = x = noise(8, 100)
    job = {"input": {"files": "in.h5"}, "output": {"path": "o.h5", "compressor": "gzip"}}
    mill.run(job, "output.chunks=[1, -1]", ranks=2, env=rig(lacks="locks,exchange,fallocate"))
    assert (read("o.h5", "x") == x).all() and not leftovers()


def make_inputs():
    with h5py.File("in.h5", "w") as file:
        file["x"] = file["x_sum"] = np.arange(4.0)
        file["soft"], file["hard"] = h5py.SoftLink("/x"), file["x"]
    with h5py.File("links.h5", "w") as file:
        file["external"] = h5py.ExternalLink("in.h5", "/x")
        layout = h5py.VirtualLayout((4,), "f8")
        layout[:] = h5py.VirtualSource("in.h5", "x", (4,))
        file.create_virtual_dataset("virtual", layout)
    root = zarr.open_group("in.zarr", mode="w")
    for name in "g/x", "g/x_sum":
        root.create_array(name, data=np.arange(4.0))
    np.save("in.zarr/g/x/note.npy", np.arange(4.0))
    os.symlink("in.h5", "soft.h5")
    os.link("in.h5", "hard.h5")
    os.symlink("in.zarr", "soft.zarr")
    os.symlink("in.zarr/g/x", "array.zarr")


@pytest.mark.parametrize(
    "source, output",
    [
        ("in.h5:x", "in.h5:x"),
        ("in.h5:x", "in.zarr/../in.h5:x"),
        ("in.h5:x", "soft.h5:x"),
        ("soft.h5:x", "in.h5:x"),
        ("in.h5:x", "hard.h5:x"),
        ("in.h5:soft", "in.h5:x"),
        ("in.h5:hard", "in.h5:x"),
        ("links.h5:external", "in.h5:x"),
        ("links.h5:virtual", "in.h5:x"),
        ("in.zarr:g/x", "in.zarr:g/x"),
        ("in.zarr:g/x", "soft.zarr/:g/x"),
        ("in.zarr:g/x", "in.zarr/g:x"),
        ("in.zarr:g/x", "array.zarr:/"),
        ("array.zarr:", "in.zarr:g/x"),
        ("in.zarr/g/x/note.npy:", "in.zarr:g/x"),
        ("in.zarr/g/x/note.npy:", "array.zarr:/"),
    ],
)
def test_an_input_is_never_replaced(mill, source, output):
    make_inputs()
    (file, dataset), (path, name) = source.split(":"), output.split(":")
    job = {
        "input": {"files": file} | ({"dataset": dataset} if dataset else {}),
        "steps": [{"scale": {"factor": 2}}],
        "output": {"path": path, "dataset": name},
    }
    assert_refused(mill, job, "input")


def make_virtual(path, source, name="x"):
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource(source, name, (4,))
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("v", layout)


def make_numbered(path, source, name):
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), stride=(4,), block=(4,))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, source, name, h5py.h5s.create_simple((4,)))
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"v", h5py.h5t.IEEE_F64LE, space, dcpl=creation)


@pytest.mark.parametrize(
    "way", ["prefix", "file_number", "name_number", "percent", "moved", "symlink", "external"]
)
def test_a_virtual_source_is_never_replaced(mill, monkeypatch, way):
    os.mkdir("data")
    for path in "data/0.h5", "data/1.h5":
        with h5py.File(path, "w") as file:
            file["x"] = file["x0"] = np.zeros(4)
            file["x1"], file["x%"] = np.ones(4), np.ones(4)
    source, name = "data/in.h5", "x"
    match way:
        case "prefix":
            make_virtual(source := "in.h5", "1.h5")
            monkeypatch.setenv("HDF5_VDS_PREFIX", "nowhere:data")
        case "file_number":
            make_numbered(source, b"%b.h5", b"x")
        case "name_number":
            make_numbered(source, b"1.h5", b"x%b")
            name = "x1"
        case "percent":
            make_virtual(source, "1.h5", "x%%")
            name = "x%"
        case "moved":
            make_virtual(source, str(Path("gone/1.h5").absolute()))
        case "symlink":
            make_virtual(source, "1.h5")
            os.symlink("data/in.h5", source := "in.h5")
        case "external":
            make_virtual(source, "1.h5")
            with h5py.File(source := "in.h5", "w") as file:
                file["v"] = h5py.ExternalLink("data/in.h5", "/v")
    job = {
        "input": {"files": source, "dataset": "v"},
        "output": {"path": "data/1.h5", "dataset": name},
    }
    assert_refused(mill, job, "is an input")
    mill.run(job, "output.dataset=other")


def test_a_statistic_never_replaces_an_input(mill):
    make_inputs()
    job = {
        "input": {"files": "in.h5", "dataset": "x_sum"},
        "statistics": {"sum": {}},
        "output": {"path": "in.h5", "dataset": "x", "array": False},
    }
    assert_refused(mill, job, "input")
    job["output"] |= {"path": "in.zarr", "dataset": "g/{stem}"}
    job["input"] = {"files": ["in.zarr/g/x", "in.zarr/g/x_sum"]}
    assert_refused(mill, job, "input")


@pytest.mark.parametrize("path", ["in.h5", "in.zarr"])
def test_a_job_adds_to_the_place_of_its_input(mill, path):
    make_inputs()
    name = "x" if path == "in.h5" else "g/x"
    job = {"input": {"files": path, "dataset": name}, "output": {"path": path, "dataset": "y"}}
    mill.run(job)
    mill.run(job | {"steps": [{"scale": {"factor": 2}}]}, "--overwrite")
    assert list(read(path, name)) == [0, 1, 2, 3] and list(read(path, "y")) == [0, 2, 4, 6]


FOREIGN = {
    "text": lambda path: path.write_text("a thesis"),
    "folder": lambda path: (path.mkdir(), (path / "thesis").write_text("a thesis")),
    "dangling link": lambda path: path.symlink_to("nowhere"),
    "pipe": os.mkfifo,
    "npy": lambda path: (np.save("a.npy", [1]), os.rename("a.npy", path)),
}


@pytest.mark.parametrize("path", ["o.zarr", "o.h5"])
@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_path_is_never_touched(mill, kind, path):
    FOREIGN[kind](Path(path))
    assert_refused(mill, constant(1, path), "exists")


def test_an_output_of_another_format_is_never_touched(mill):
    make_inputs()
    assert_refused(mill, constant(1, "in.h5", format="zarr3"), "exists as hdf5")
    assert_refused(mill, constant(1, "in.zarr", format="zarr2"), "exists as zarr3")


def test_only_an_array_is_overwritten(mill):
    make_inputs()
    FOREIGN["folder"](Path("in.zarr/papers"))
    for path, name in [("in.zarr", n) for n in ("g", "papers", "g/x/y", "/")] + [("in.h5", "x/y")]:
        assert_refused(mill, constant(1, path, name), "in the way")


def test_replacing_an_array_that_is_a_link_spares_what_it_leads_to(mill):
    make_inputs()
    shutil.copytree("in.zarr/g/x", "elsewhere")
    os.symlink("../elsewhere", "in.zarr/linked")
    mill.run(constant(1, "in.zarr", "linked", overwrite=True))
    assert list(read("in.zarr", "linked")) == [1] * 4 and list(read("elsewhere")) == [0, 1, 2, 3]


def test_an_extended_file_keeps_its_mode_and_its_link_and_takes_no_spare_space(mill):
    make_inputs()
    os.chmod("in.h5", 0o640)
    calls = logged(mill, constant(1, "soft.h5", "y"), calls="reserve")[1]
    assert calls and list(read("in.h5", "y")) == [1] * 4 and os.path.islink("soft.h5")
    about = os.stat("in.h5")
    assert about.st_mode & 0o777 == 0o640 and about.st_blocks * 512 < about.st_size + 100_000


@pytest.mark.parametrize("ranks", [1, 2])
def test_one_file_s_result_never_replaces_the_source_of_another(mill, ranks):
    for path in "a.h5", "a_out.h5":
        with h5py.File(path, "w") as file:
            file["v"] = np.arange(4.0)
    make_virtual("b.h5", "a_out.h5", "v")
    job = {
        "input": {"files": ["a.h5", "b.h5"], "dataset": "v"},
        "steps": [{"scale": {"factor": 2}}],
        "output": {"path": "{stem}_out.h5", "overwrite": True},
    }
    assert "would replace the input b.h5" in mill.run(job, ranks=ranks, status=2).stderr
    mill.run(job, "output.dataset=w")
    assert list(read("b_out.h5", "w")) == [0, 2, 4, 6]
