"""A stopped or killed run is continued: finished work is kept, and stale work never is."""

import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from rigs.trouble import JOBS, Trial, contents, errors, leftovers, logged, noise, rig
from support import read

KILLED = -signal.SIGKILL
CHUNKS = {"calls": "write", "path": "/x/c/"}
HEADER_READS = 6  # that every run makes of a .npy file
PER_FILE_READS = 9  # or of the first, if the job runs once for each


def count(calls, kind, path):
    return sum(call.kind == kind and path in call.path for call in calls)


def resume(trial, *args, ranks=1):
    """Finishes the job, and gives its reads and writes."""
    result, calls = logged(trial.mill, trial.job, *args, calls="read,write", ranks=ranks)
    assert "continuing" in result.stderr
    trial.assert_done()
    return calls


def stop_everywhere(mill, name, most):
    trial = Trial(mill, name)
    stops = 0
    for turn, (at, call) in enumerate(trial.points(0, most)):
        print(at, call)
        action = ["USR1", "TERM", "INT"][turn % 3]
        result = trial.run(status=None, action=action, calls="read,write", at=at)
        if result.returncode != 0:  # or it was too late to stop
            assert result.returncode == 75 and not errors(result), result.stderr
            assert result.stderr.count("progress saved") == 1
            stops += 1
            trial.assert_whole()
            trial.run()
        trial.assert_done()
        trial.reset()
    assert stops >= 2


@pytest.mark.parametrize("name", ["shards", "compressed", "rechunk", "wide", "matrix_hdf5"])
def test_signals_stop_a_run_that_then_goes_on(mill, name):
    stop_everywhere(mill, name, most=5)


@pytest.mark.long
@pytest.mark.parametrize("name", JOBS)
def test_signals_all_through_a_run(mill, name):
    stop_everywhere(mill, name, most=12)


# A job, and the calls that only one kind of its passes makes, or makes first.
PASSES = {
    "means": ("zarr3", "read", "in/", 4),
    "write_zarr": ("zarr3", "write", "/x/c/", 2),
    "write_hdf5": ("hdf5", "write", "/staged", 2),
    "write_compressed": ("compressed", "write", "/staged", 2),
    "fill_stage": ("rechunk", "write", "/values-", 2),
    "drain_stage": ("rechunk", "read", "/values-", 2),
    "means_in_scratch": ("wide", "write", "/values-", 1),
    "fill_panels": ("matrix", "write", "/values-", 1),
    "blocks": ("matrix_hdf5", "read", "/values-", 1),
    "whole_jobs": ("store_per_file", "write", "/x/c/", 1),
}


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", PASSES)
def test_a_signal_to_one_rank_stops_all_and_other_ranks_go_on(mill, kind):
    name, calls, path, at = PASSES[kind]
    rank = 0 if kind == "fill_panels" else 1  # that pass has work for only one
    trial = Trial(mill, name)
    trial.run(ranks=2, status=75, action="USR1", calls=calls, path=path, rank=rank, at=at)
    trial.assert_whole()
    assert contents() != trial.after
    resume(trial, ranks=3 if kind in ("means", "write_compressed", "drain_stage") else 1)


@pytest.mark.parametrize("name", ["zarr3", "hdf5", "compressed", "rechunk", "wide", "matrix"])
def test_a_job_that_is_stopped_again_and_again_still_ends(mill, name):
    """Each run gets less than half of the reads that the job needs."""
    trial = Trial(mill, name)
    path = "/values-" if name in ("rechunk", "matrix") else "in/"
    at = count(trial.calls, "read", path) * 2 // 5
    for _ in range(8):
        result = trial.run(status=None, action="USR1", calls="read", path=path, at=at, slow=1)
        if result.returncode != 75:
            break
    assert result.returncode == 0, result.stderr
    trial.assert_done()


@pytest.mark.parametrize("name", ["zarr3", "hdf5", "compressed"])
def test_a_stop_loses_no_work(mill, name):
    trial = Trial(mill, name)
    whole = count(trial.calls, "read", "in/")
    stop = {"action": "USR1", "calls": "read", "path": "in/", "at": whole * 3 // 4}
    first = logged(mill, trial.job, status=75, **stop)[1]
    assert len(first) < whole
    assert len(first) + count(resume(trial), "read", "in/") <= whole + HEADER_READS


def long_units(**output):
    """The pass that writes also sums, which it cannot save in the middle of a unit."""
    x = noise(4, 1_000_000).round(1)
    np.save("x.npy", x)
    return x, {
        "input": {"files": "x.npy"},
        "statistics": {"cov": {"axis": 1}},
        "output": {"dataset": "x", "chunks": [4, 1000], **output},
        "resources": {"memory": "4MiB"},
    }


def test_a_stop_inside_a_slow_unit_keeps_the_units_before_it(mill):
    x, job = long_units(path="o.h5", compressor="gzip")
    reads = {"calls": "read", "path": "x.npy"}
    whole = len(logged(mill, job, **reads)[1])
    os.remove("o.h5")
    stop = rig(action="USR1", at=whole * 7 // 10, slow=1, **reads)
    assert "progress saved" in mill.run(job, status=75, env=stop).stderr
    assert len(logged(mill, job, **reads)[1]) < whole * 0.4
    assert (read("o.h5", "x") == x).all()
    np.testing.assert_allclose(read("o.h5", "x_cov"), np.cov(x), atol=1e-12)


def test_a_stop_that_cannot_keep_a_pass_says_so(mill):
    x, job = long_units(path="o.zarr", shards=[4, 1_000_000])
    stop = rig(action="USR1", calls="read", path="x.npy", at=50, slow=1)
    said = mill.run(job, status=75, env=stop).stderr
    assert "could not be saved" in said and "progress saved" not in said
    mill.run(job)
    assert (read("o.zarr", "x") == x).all()
    np.testing.assert_allclose(read("o.zarr", "x_cov"), np.cov(x), atol=1e-12)


@pytest.mark.parametrize("name", ["zarr3", "hdf5", "compressed", "wide_compressed"])
def test_a_finished_reduction_survives_a_kill(mill, name):
    trial = Trial(mill, name)
    reads = [call for call in trial.calls if call.path.startswith("in/") or "units-" in call.path]
    first_pass = next(at for at, call in enumerate(reads) if "units-whole" in call.path)
    whole = count(trial.calls, "read", "in/")
    trial.run(status=KILLED, action="kill", calls="read", path="in/", at=whole)
    assert count(resume(trial), "read", "in/") <= whole - first_pass + HEADER_READS


def reads_after_late_kills(mill, name, most, ranks=1):
    """Kills a job at writes to its HDF5 file once the first array is whole. Gives how often the
    next run read that array's input each time, and how often an unbroken run does."""
    trial = Trial(mill, name, ranks=ranks)
    writes = [call.path for call in trial.calls if call[:2] == (0, "write")]
    whole = next(at for at, path in enumerate(writes, 1) if "units-whole" in path)
    late = [at for at, path in enumerate(writes, 1) if at > whole and path.endswith("/staged")]
    reads = []
    for at in late[:: max(1, len(late) // most)]:
        trial.run(ranks=ranks, status=None, action="kill", calls="write", at=at)
        reads.append(count(resume(trial), "read", "f0.npy"))
        trial.reset()
    return reads, count(trial.calls, "read", "f0.npy")


@pytest.mark.parametrize(
    "name, most, ranks",
    [
        pytest.param("compressed_per_file", 4, 1, marks=pytest.mark.sanitize),
        ("in_newer_format", 3, 2),
        pytest.param("compressed_per_file", 1000, 1, marks=pytest.mark.long),
        pytest.param("compressed_per_file", 1000, 2, marks=pytest.mark.long),
        pytest.param("in_newer_format", 1000, 1, marks=pytest.mark.long),
        pytest.param("in_newer_format", 1000, 2, marks=pytest.mark.long),
    ],
)
def test_finished_arrays_of_an_hdf5_file_survive_a_kill(mill, name, most, ranks):
    reads, unbroken = reads_after_late_kills(mill, name, most, ranks)
    assert max(reads) <= PER_FILE_READS < unbroken


def test_a_file_with_lists_of_free_space_is_begun_afresh_after_a_kill(mill):
    reads, unbroken = reads_after_late_kills(mill, "with_free_lists", 4)
    assert max(reads) == unbroken


def test_a_kill_after_a_stop_in_the_same_compressed_array(mill):
    trial = Trial(mill, "compressed_per_file")
    reads = {"calls": "read", "path": "f1.npy"}
    trial.run(status=75, action="USR1", at=PER_FILE_READS + 4, **reads)
    trial.run(status=KILLED, action="kill", at=PER_FILE_READS, **reads)
    assert list(Path("out").rglob("dirty"))
    assert count(resume(trial), "read", "f0.npy") <= PER_FILE_READS


@pytest.mark.parametrize("damage", [Path.unlink, lambda step: step.write_bytes(b"slabmill")])
def test_damaged_undo_steps_are_not_used(mill, damage):
    trial = Trial(mill, "compressed_per_file")
    trial.run(status=KILLED, action="kill", calls="read", path="f1.npy", at=PER_FILE_READS + 4)
    damage(next(Path("out").rglob("undo/0")))
    assert count(resume(trial), "read", "f0.npy") > PER_FILE_READS


def test_a_signal_stops_the_copy_of_an_existing_file(mill):
    trial = Trial(mill, "add_to_file")
    trial.run(status=75, action="USR1", calls="write", path="/staged", at=1)
    assert next(Path("out").rglob("staged")).stat().st_size < Path("out/o.h5").stat().st_size
    resume(trial)


def test_a_long_reduction_is_saved_as_it_goes(mill):
    job = hundred_chunks()[1] | {"statistics": {"std": {}}}
    job["output"] = {"path": "out/o.zarr", "dataset": "x", "array": False}
    job["resources"]["memory"] = "2MiB"
    reads = {"calls": "read", "path": "x.npy"}
    whole = len(logged(mill, job, "output.path=unbroken.zarr", **reads)[1])
    mill.run(job, status=KILLED, env=rig(action="kill", at=whole * 3 // 4, slow=1, **reads))
    assert len(logged(mill, job, **reads)[1]) < whole * 2 // 3
    assert read("out/o.zarr", "x_std") == read("unbroken.zarr", "x_std")


def hundred_chunks():
    x = noise(100, 16384)
    np.save("x.npy", x)
    return x, {
        "input": {"files": "x.npy"},
        "output": {"path": "out/o.zarr", "dataset": "x", "chunks": [1, -1], "compressor": "none"},
        "resources": {"memory": "1MiB"},
    }


@pytest.mark.parametrize("harm", ["cut", "flip", "remove"])
def test_finished_chunks_survive_a_kill_and_a_damaged_one_is_redone(mill, harm):
    x, job = hundred_chunks()
    mill.run(job, status=KILLED, env=rig(action="kill", at=41, **CHUNKS))
    assert not Path("out/o.zarr").exists()
    (chunk,) = Path("out").glob(".*/*/staged/x/c/7/0")
    data = chunk.read_bytes()
    chunk.write_bytes(data[:1000] if harm == "cut" else bytes([data[0] ^ 1]) + data[1:])
    if harm == "remove":
        chunk.unlink()
    written = {int(call.path.split("/")[-2]) for call in logged(mill, job, **CHUNKS)[1]}
    assert written >= {7, *range(40, 100)} and len(written) <= 70
    assert (read("out/o.zarr", "x") == x).all()
    assert not leftovers()


@pytest.mark.parametrize("name", ["store_per_file", "file_per_file"])
def test_finished_outputs_survive_a_kill_unless_their_input_changes(mill, name):
    trial = Trial(mill, name)
    trial.run(status=KILLED, action="kill", calls="write", path=".f3.", at=1)
    np.save("in/f1.npy", noise(4, 50, seed=1))
    calls = resume(trial)
    assert [count(calls, "write", f".f{number}.") > 0 for number in range(4)] == [0, 1, 0, 1]


def test_a_finished_output_that_was_changed_is_not_taken_for_finished(mill):
    trial = Trial(mill, "file_per_file")
    trial.run(status=KILLED, action="kill", calls="write", path=".f3.", at=1)
    with h5py.File("out/f0.h5", "w") as file:  # with the same inode
        file["x"] = [1, 2]
    os.utime("out/f0.h5", (1, 1))
    assert "exists already" in trial.run(status=2).stderr
    trial.run("--overwrite")
    trial.assert_done()


@pytest.mark.parametrize("file", ["journal", "units-whole", "digests*", "staged"])
def test_a_damaged_journal_costs_only_time(mill, file):
    trial = Trial(mill, "zarr3")
    trial.run(status=75, action="USR1", at=6, **CHUNKS)
    (path,) = Path("out").rglob(file)
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.write_bytes(bytes(byte ^ (at % 29 == 25) for at, byte in enumerate(path.read_bytes())))
    trial.run()
    trial.assert_done()


def test_a_damaged_staged_file_costs_only_time(mill):
    trial = Trial(mill, "hdf5")
    trial.run(status=75, action="USR1", calls="write", path="/in-file/", at=1)
    os.truncate(next(Path("out").rglob("staged")), 5000)
    assert "written again" in trial.run().stderr
    trial.assert_done()


def test_a_journal_of_another_version_is_not_used(mill):
    trial = Trial(mill, "zarr3")
    trial.run(status=75, action="USR1", at=6, **CHUNKS)
    (path,) = Path("out").rglob("journal")
    data = path.read_bytes()
    assert data[:12] == b"slabmill\2\0\0\0"
    path.write_bytes(data[:8] + b"\3" + data[9:])
    assert "continuing" not in trial.run().stderr
    trial.assert_done()


def test_restart_does_all_again(mill):
    trial = Trial(mill, "zarr3")
    trial.run(status=75, action="USR1", at=6, **CHUNKS)
    result, calls = logged(mill, trial.job, "--restart", calls="read,write")
    assert "continuing" not in result.stderr
    for kind, path in ("read", "in/"), ("write", "/x/c/"):
        assert count(calls, kind, path) == count(trial.calls, kind, path)
    trial.assert_done()


def test_a_changed_job_starts_afresh(mill):
    trial = Trial(mill, "hdf5")
    other = "steps=[{scale: {factor: 2}}, {center: {axis: all}}]"
    trial.run(other, status=75, action="USR1", calls="write", path="units-whole", at=1)
    assert "starts afresh" in trial.run().stderr
    trial.assert_done()


@pytest.mark.parametrize("source", ["x.npy", "x.h5", "x.zarr", "x.zarr, a chunk removed"])
def test_a_changed_input_starts_afresh(mill, source):
    """The change is in place, and keeps the size and the time of modification."""
    x, job = hundred_chunks()
    job["input"]["files"] = file = source.split(",")[0]
    if file == "x.h5":
        with h5py.File(file, "w") as hdf5:
            hdf5["x"] = x
    if file == "x.zarr":
        zarr.create_array(file, data=x, chunks=(10, 16384), compressors=None)
        file += "/c/0/0"
    job["resources"]["memory"] = "4MiB"
    mill.run(job, status=75, env=rig(action="USR1", at=41, **CHUNKS))
    if "removed" in source:
        os.remove(file)
        x[:10] = 0
    else:
        before, data = os.stat(file), Path(file).read_bytes()
        Path(file).write_bytes(data.replace(x[0, 0].tobytes(), bytes(8)))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        x[0, 0] = 0
    assert "starts afresh" in mill.run(job).stderr
    assert (read("out/o.zarr", "x") == x).all()


def test_a_file_that_was_added_to_in_the_meantime_keeps_the_addition(mill):
    trial = Trial(mill, "add_to_file")
    trial.run(status=75, action="USR1", calls="write", path="units-whole", at=1)
    with h5py.File("out/o.h5", "a") as file:
        file["late"] = [1, 2]
    trial.run()
    assert list(read("out/o.h5", "late")) == [1, 2]
    assert trial.after.items() <= contents().items()


def test_a_resumed_run_keeps_its_budget(mill):
    trial = Trial(mill, "zarr3")
    trial.run(status=75, action="USR1", at=6, **CHUNKS)
    assert "keeps the budget" in trial.run("resources.memory=1GiB").stderr
    trial.assert_done()


def test_a_budget_that_no_longer_fits_is_refused_and_the_work_kept(mill):
    trial = Trial(mill, "rechunk")
    trial.run(
        "resources.memory=64MiB", status=75, action="USR1", at=1, calls="mkdir", path="passes"
    )
    assert "no longer fits" in trial.run(status=2).stderr
    resume(trial, "resources.memory=64MiB")


@pytest.mark.parametrize("first, then", [("a", "b"), (None, "b"), ("a", None)])
@pytest.mark.parametrize("lost", [False, True])
def test_scratch_may_move_or_vanish_between_runs(mill, first, then, lost):
    trial = Trial(mill, "wide")
    trial.run(
        *[f"resources.scratch={first}"] * bool(first), status=75, action="USR1", at=2, **CHUNKS
    )
    if lost:
        shutil.rmtree(first or next(Path("out").rglob("scratch")))
    calls = resume(trial, *[f"resources.scratch={then}"] * bool(then))
    assert (count(calls, "read", "in/") < count(trial.calls, "read", "in/")) != lost


@pytest.mark.parametrize("at", [1, 20])
def test_a_scratch_file_may_be_purged_between_runs(mill, at):
    x = noise(1200, 1024).round(2)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1, 1024), compression="lzf")
    job = {
        "input": {"files": "x.h5"},
        "output": {"path": "o.zarr", "dataset": "x", "chunks": [1200, 8]},
        "resources": {"memory": "2MiB", "scratch": "scratch"},
    }
    mill.run(job, status=75, env=rig(action="USR1", calls="write", path="values-", at=at))
    for path in Path("scratch").rglob("values-*"):
        path.unlink()
    mill.run(job)
    assert (read("o.zarr", "x") == x).all()


def test_scratch_of_an_earlier_attempt_on_another_node_is_not_used(mill):
    trial = Trial(mill, "wide_compressed")
    trial.job["resources"]["scratch"] = "local"
    late = {"calls": "read", "path": "in/", "at": count(trial.calls, "read", "in/") - 4}
    trial.run(status=75, action="USR1", **late)
    os.rename("local", "first")
    trial.run("--restart", status=75, action="USR1", calls="write", path="values-", at=1)
    shutil.rmtree("local")
    os.rename("first", "local")
    trial.run()
    assert contents() == trial.after


def test_touching_the_journal_does_not_hide_changed_chunks(mill):
    array = zarr.create_array("x.zarr", data=np.ones((20, 100_000)), chunks=(1, 100_000))
    job = {
        "input": {"files": "x.zarr"},
        "output": {"path": "out/o.zarr", "dataset": "x", "chunks": [1, -1]},
        "resources": {"memory": "8MiB"},
    }
    mill.run(job, status=KILLED, env=rig(action="kill", at=18, **CHUNKS))
    array[:] = 2
    for path in Path("out").rglob("*"):
        path.chmod(path.stat().st_mode)
    assert "starts afresh" in mill.run(job).stderr
    assert (read("out/o.zarr", "x") == 2).all()


@pytest.mark.parametrize("path", ["o.h5", "o.zarr"])
def test_finished_results_that_went_through_scratch_are_kept(mill, path):
    for number in range(3):
        np.save(f"f{number}.npy", noise(3, 200_000, seed=number))
    job = {
        "input": {"files": "f*.npy"},
        "statistics": {"max": {"axis": 0}},
        "output": {"path": path, "dataset": "{stem}", "chunks": [3, 25_000]},
        "resources": {"memory": "4MiB"},
    }
    mill.run(job, status=75, env=rig(action="USR1", calls="read", path="f2.npy", at=12))
    assert count(logged(mill, job, calls="read")[1], "read", "f0.npy") <= PER_FILE_READS
    assert (read(path, "f0_max") == np.load("f0.npy").max(0)).all()
