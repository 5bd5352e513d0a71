"""A rank is killed: the old data stays whole, and the next run ends as an unbroken one does."""

import os
import random
import shutil
import signal
from pathlib import Path

import h5py
import pytest
from rigs.trouble import JOBS, Trial, contents

CALLS = "read,write,sync,rename,mkdir,remove"
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)


def finish(trial, ranks=1, **settings):
    result = trial.run(ranks=ranks, status=None, **settings)
    if result.returncode == 2 and "per_file" in trial.name:
        # The killed run had finished, and was removing its notes of which outputs are done.
        assert "exists already" in result.stderr and contents() == trial.after, result.stderr
        return
    assert result.returncode == 0, result.stderr
    trial.assert_done()


def kill_everywhere(mill, name, ranks=1, rank=0, most=None, calls=CALLS, lacks=""):
    trial = Trial(mill, name, calls, ranks, lacks=lacks)
    # Without an exchange, an array is replaced by two renames.
    may_lack = ["out/o.zarr/g/x", "out/o.zarr/g/x_std"] if "exchange" in lacks else []
    for at, call in trial.points(rank, most):
        print(at, call)
        kill = {"action": "kill", "calls": calls, "rank": rank, "lacks": lacks}
        while (result := trial.run(ranks=ranks, status=None, at=at, **kill)).returncode == 0:
            assert ranks > 1 and at > 1  # another rank took over some of this one's work
            trial.assert_done()
            trial.reset()
            at = at * 2 // 3
        assert result.returncode in KILLED, result.stderr
        trial.assert_whole(may_lack)
        finish(trial, lacks=lacks)
        trial.reset()


@pytest.mark.parametrize(
    "name, lacks",
    [("overwrite_in_store", "exchange,locks"), ("add_to_file", ""), ("file_per_file", "")],
)
def test_a_kill_at_each_rename(mill, name, lacks):
    kill_everywhere(mill, name, most=7, calls="rename", lacks=lacks)


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["add_to_file", "compressed", "matrix"])
def test_a_kill_in_a_write_of_another_rank(mill, name):
    kill_everywhere(mill, name, ranks=2, rank=1, most=2, calls="write")


@pytest.mark.long
@pytest.mark.parametrize("name", JOBS)
def test_a_kill_at_every_change(mill, name):
    kill_everywhere(mill, name, calls="write,sync,rename")


@pytest.mark.long
@pytest.mark.parametrize("lacks", ["", "exchange,locks"])
def test_a_kill_while_folders_are_made_and_removed(mill, lacks):
    kill_everywhere(mill, "overwrite_in_store", calls="mkdir,remove,rename", lacks=lacks)


@pytest.mark.parametrize("number, name", list(enumerate(JOBS)))
def test_random_kills(mill, number, name):
    """SLABMILL_KILLS kills in all, shared among the jobs. A run that continues another may be
    killed in its turn, and each has its own number of ranks."""
    left = len(range(number, int(os.environ.get("SLABMILL_KILLS", len(JOBS))), len(JOBS)))
    choose = random.Random(f"{os.environ.get('SLABMILL_SEED', 0)} {name}")
    trial = Trial(mill, name, CALLS)
    while left:
        ranks = choose.choice([1, 1, 2, 3])
        at, rank = choose.randint(1, len(trial.calls) // ranks), choose.randrange(ranks)
        print(f"call {at} of rank {rank} of {ranks}")
        result = trial.run(
            ranks=ranks, status=None, action="kill", calls=CALLS, rank=rank, at=at, slow=1
        )
        if result.returncode in KILLED:
            left -= 1
            trial.assert_whole()
            if left and choose.random() < 0.5 and contents() != trial.after:
                continue
            finish(trial, ranks=choose.choice([1, 1, 2]))
        else:  # there were not that many calls
            assert result.returncode == 0, result.stderr
            trial.assert_done()
        trial.reset()


@pytest.mark.parametrize("path", ["staged/zarr.json", "staged/g/zarr.json"])
def test_a_kill_while_a_group_is_consolidated(mill, path):
    trial = Trial(mill, "zarr3")
    last = sum(call.kind == "write" and call.path.endswith(path) for call in trial.calls)
    trial.run(status=-signal.SIGKILL, action="kill", calls="write", path=path, at=last)
    finish(trial)


def test_a_file_that_a_kill_left_marked_as_open(mill):
    trial = Trial(mill, "add_to_file")
    at = next(at for at, call in enumerate(trial.calls) if "units-whole" in call.path)
    at = sum(call.path.startswith("in/") for call in trial.calls[:at]) + 1
    trial.run(status=-signal.SIGKILL, action="kill", calls="read", path="in/", at=at)
    with pytest.raises(OSError, match="already open for write"):
        h5py.File(next(Path("out").rglob("staged")))
    finish(trial)


def kill_before_the_main_array_moves(trial):
    trial.run(status=-signal.SIGKILL, action="kill", calls="rename", path="o.zarr/g/x", at=3)
    assert contents()["out/o.zarr/g/x_std"] == trial.after["out/o.zarr/g/x_std"]
    assert contents().get("out/o.zarr/g/x") == trial.before.get("out/o.zarr/g/x")


def test_another_job_finishes_an_interrupted_commit(mill):
    trial = Trial(mill, "overwrite_in_store")
    kill_before_the_main_array_moves(trial)
    trial.run("output.dataset=y")
    assert contents()["out/o.zarr/g/x"] == trial.after["out/o.zarr/g/x"]


def test_an_interrupted_commit_to_a_store_that_was_then_removed(mill):
    trial = Trial(mill, "add_to_store")
    kill_before_the_main_array_moves(trial)
    shutil.rmtree("out/o.zarr")
    assert "is dropped" in trial.run("output.format=zarr2").stderr
    mill("verify", "job.yaml")
    assert os.listdir("out") == ["o.zarr"]


def test_the_replaced_array_is_never_taken_for_the_new_one(mill):
    trial = Trial(mill, "overwrite_in_store")
    trial.run(status=-signal.SIGKILL, action="kill", calls="write", path="staged.json", at=1)
    shutil.rmtree("out/o.zarr/g/x")
    trial.run("output.dataset=y")
    assert not Path("out/o.zarr/g/x").exists()
