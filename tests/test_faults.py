"""A write, sync or rename fails: one message, status 1, the old data, and nothing left behind."""

import os
import shlex
import subprocess
from pathlib import Path

import h5py
import pytest
from rigs.trouble import (
    CHANGES,
    JOBS,
    Trial,
    contents,
    errors,
    leftovers,
    noise,
    require_namespaces,
)
from support import read

CAUSES = {"fail": "Input/output error", "quota": "Disk quota exceeded"}


def check_failure(trial, result, call, cause):
    if result.returncode == 0:
        # The result is in place before the journal is removed, and digests only save work.
        assert call.path.endswith("~") or "/digests" in call.path, result.stderr
        assert contents() == trial.after
        return
    assert result.returncode == 1, result.stderr
    assert len(errors(result)) == 1 and cause in errors(result)[0], result.stderr
    trial.assert_whole()
    if "running the job again will finish" in result.stderr:
        assert call.kind in ("sync", "rename") or call.path.endswith("staged.json")
    elif "{stem}" in trial.job["output"]["path"]:
        assert not [path for path in leftovers() if "work-" in path or "~" in path]
    else:
        assert contents() == trial.before
        assert not leftovers()
        return
    trial.run()
    trial.assert_done()


def fail_everywhere(mill, name, action, ranks=1, rank=0, most=None, calls=CHANGES, **settings):
    trial = Trial(mill, name, calls, ranks, **settings)
    for at, call in trial.points(rank, most):
        print(at, call)
        result = trial.run(
            ranks=ranks, status=None, action=action, calls=calls, rank=rank, at=at, **settings
        )
        check_failure(trial, result, call, CAUSES[action])
        trial.reset()


@pytest.mark.parametrize("name", JOBS)
def test_a_failure_on_the_only_rank(mill, name):
    fail_everywhere(mill, name, "fail", most=4)


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["zarr3", "hdf5", "compressed"])
def test_a_failure_on_another_rank(mill, name):
    fail_everywhere(mill, name, "quota", ranks=2, rank=1, most=2, calls="write")


def test_a_failure_that_leaves_every_rank_stuck_in_hdf5(mill):
    """That write is of metadata, as the file is closed."""
    trial = Trial(mill, "compressed", "write", ranks=2)
    result = trial.run(ranks=2, status=1, action="quota", calls="write", rank=1, at=2)
    check_failure(trial, result, trial.points(1)[1][1], CAUSES["quota"])
    assert "second thread" not in result.stderr


@pytest.mark.parametrize("lacks", ["", "exchange"])
def test_a_failure_of_each_rename_in_a_store(mill, lacks):
    fail_everywhere(mill, "overwrite_in_store", "fail", calls="rename", lacks=lacks)


@pytest.mark.long
@pytest.mark.parametrize("name", JOBS)
def test_a_failure_of_every_call(mill, name):
    fail_everywhere(mill, name, "fail")


@pytest.mark.long
@pytest.mark.parametrize("name", ["shards", "hdf5", "compressed", "overwrite_in_file"])
def test_a_quota_at_every_write(mill, name):
    fail_everywhere(mill, name, "quota", calls="write,reserve")


@pytest.mark.long
@pytest.mark.parametrize(
    "name, action, rank",
    [
        ("hdf5", "fail", 1),
        ("contiguous", "quota", 1),
        ("compressed", "fail", 0),
        ("compressed", "quota", 1),
        ("matrix_hdf5", "fail", 1),
        ("rechunk", "fail", 1),
        ("store_per_file", "fail", 1),
    ],
)
def test_a_failure_of_every_call_of_one_of_two_ranks(mill, name, action, rank):
    calls = CHANGES if action == "fail" else "write"
    fail_everywhere(mill, name, action, ranks=2, rank=rank, calls=calls)


@pytest.mark.parametrize("name, path", [("zarr3", "in/"), ("rechunk", "/values-")])
def test_a_read_fails_on_another_rank(mill, name, path):
    trial = Trial(mill, name, "read", ranks=2, path=path)
    at, call = trial.points(1)[-1]
    result = trial.run(ranks=2, status=1, action="fail", calls="read", path=path, rank=1, at=at)
    check_failure(trial, result, call, CAUSES["fail"])


def test_a_failure_after_a_resume_keeps_the_earlier_work(mill):
    trial = Trial(mill, "zarr3")
    chunks = {"calls": "write", "path": "/x/c/"}
    trial.run(status=75, action="USR1", at=6, **chunks)
    assert "work so far is kept" in trial.run(status=1, action="fail", at=1, **chunks).stderr
    assert contents() == trial.before
    assert "continuing" in trial.run().stderr
    trial.assert_done()


def on_small_disk(mill, job, size, ranks):
    """Runs a job with out/ on a file system of that size, and copies what it leaves back."""
    require_namespaces("ip")
    Path("out").mkdir(exist_ok=True)
    command = shlex.join(mill.command("run", mill.save(job), ranks=ranks))
    script = f"""
        set -e; PATH=$PATH:/usr/sbin:/sbin; ip link set lo up
        mv out before; mkdir out after; mount -t tmpfs -o size={size} tmpfs out; cp -a before/. out
        status=0; timeout -k 5 60 {command} || status=$?
        cp -a out/. after; umount -l out; rm -r out before; mv after out; exit $status
    """
    return subprocess.run(
        ["unshare", "--mount", "--net", "bash", "-c", script],
        env=os.environ | {"OMPI_MCA_oob_tcp_if_include": "lo"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def assert_disk_was_full(result):
    assert result.returncode == 1, result.stderr
    assert len(errors(result)) == 1 and "No space left on device" in result.stderr, result.stderr
    assert not leftovers()


FORMATS = {
    "zarr3": {"path": "out/o.zarr"},
    "zarr2": {"path": "out/o.zarr", "format": "zarr2", "compressor": "none"},
    "shards": {"path": "out/o.zarr", "shards": [32, 8192]},
    "hdf5": {"path": "out/o.h5"},
    "contiguous": {"path": "out/o.h5", "chunks": "none"},
    "netcdf4": {"path": "out/o.nc"},
    "gzip": {"path": "out/o.h5", "compressor": {"name": "gzip", "level": 1}},
    "blosc": {"path": "out/o.h5", "compressor": "blosc"},
}


def four_mib_of_noise(output):
    generate = {"distribution": "integers", "high": 256, "dtype": "u1", "shape": [512, 8192]}
    return {
        "input": {"generate": generate},
        "output": {"dataset": "x", "chunks": [16, 8192], **output},
        "resources": {"memory": "4MiB"},
    }


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk(mill, name):
    assert_disk_was_full(on_small_disk(mill, four_mib_of_noise(FORMATS[name]), "3900k", ranks=2))
    assert not os.listdir("out")


@pytest.mark.long
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", FORMATS)
def test_a_disk_of_any_size_gives_a_failure_or_the_right_result(mill, name, ranks):
    job = four_mib_of_noise(FORMATS[name])
    mill.run(job, "output.path=" + job["output"]["path"].replace("out/", "roomy/"))
    expected = read(next(Path("roomy").iterdir()), "x")
    for size in "4k", "300k", "2m", "4100k", "4200k", "4500k", "6m":
        result = on_small_disk(mill, job, size, ranks)
        if result.returncode == 0:
            break
        assert_disk_was_full(result)
        assert not os.listdir("out")
    assert (read(job["output"]["path"], "x") == expected).all()


def test_a_disk_too_full_for_the_copy_of_a_file(mill):
    Path("out").mkdir()
    with h5py.File("out/o.h5", "w") as file:
        file["old"] = noise(1000, 1000)
    before = contents()
    assert_disk_was_full(on_small_disk(mill, four_mib_of_noise(FORMATS["hdf5"]), "14m", ranks=1))
    assert contents() == before


def test_a_limit_on_file_size(mill):
    command = mill.command("run", mill.save(four_mib_of_noise(FORMATS["shards"])))
    command += ["input.generate.shape=[2048, 16384]", "output.shards=[2048, 16384]"]
    limited = ["bash", "-c", 'ulimit -f 20000; exec "$@"', "-", *command]
    result = subprocess.run(limited, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "File too large" in result.stderr, result.stderr
    assert not os.listdir("out")
