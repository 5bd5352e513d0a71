"""The planner judges an input by the files that hold its bytes, wherever they are in the list."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from rigs.trouble import rig
from support import read
from test_release import release, tree  # noqa: F401  (fixtures)

LARGE = 300_000


def concat(lengths, **output):
    for path in Path().glob("*.h5"):
        path.unlink()
    for number, length in enumerate(lengths):
        with h5py.File(f"f{number:03}.h5", "w") as file:
            values = np.arange(2.0 * length).reshape(2, length) + number
            file.create_dataset("x", data=values, chunks=(2, length), compression="lzf")
    return {
        "input": {"files": "f*.h5", "dataset": "x", "combine": "concat", "axis": 1},
        "output": {"path": "out.zarr", "dataset": "x", **output},
    }


@pytest.mark.parametrize(
    "lengths",
    [
        [1, LARGE],
        [LARGE, 1],
        [1] * 40 + [LARGE] + [1] * 40,
        [LARGE, 1, LARGE],
        [1, LARGE] * 5 + [1],
        [LARGE, 1] * 9 + [LARGE],
    ],
    ids=["last", "first", "among_many", "around_the_middle", "fifths", "tenths"],
)
def test_small_files_change_neither_the_chunks_nor_the_cost(mill, lengths):
    alone = mill.plan(concat([length for length in lengths if length > 1]))
    plan = mill.plan(concat(lengths))
    assert plan["arrays"][0]["chunks"] == pytest.approx(alone["arrays"][0]["chunks"], rel=0.5)
    assert alone["read_bytes"] <= plan["read_bytes"] <= 2.1 * alone["read_bytes"]


@pytest.mark.parametrize("lengths", [[1, LARGE], [LARGE, 1]])
@pytest.mark.parametrize("chunks", ["auto", [2, 1000]])
def test_the_large_file_is_read_once(mill, lengths, chunks):
    mill.run(concat(lengths, chunks=chunks), "--report", "run.json")
    (rank,) = json.loads(Path("run.json").read_text())["ranks"]
    assert rank["read_bytes"] <= sum(path.stat().st_size for path in Path().glob("f*.h5"))
    parts = [read(path, "x") for path in sorted(Path().glob("f*.h5"))]
    assert (read("out.zarr", "x") == np.concatenate(parts, axis=1)).all()


@pytest.mark.parametrize("path, at", [("out/o.zarr", 50), ("out/o.h5", 400)])
def test_a_run_that_another_planner_began_with_other_chunks_is_finished(mill, release, path, at):  # noqa: F811
    """The release stands for a version with today's journal that chooses other chunks."""
    job = concat([1, 60_000], path=path, compressor="gzip")
    assert release.plan(job)["arrays"][0]["chunks"] != mill.plan(job)["arrays"][0]["chunks"]
    release.run(job, status=75, env=rig(action="USR1", calls="write", path="/staged", at=at))
    (journal,) = Path("out").rglob("journal")
    journal.write_bytes(b"slabmill\2" + journal.read_bytes()[9:])
    said = mill.run(job, ranks=2, env=rig(system="nfs")).stderr
    assert "continuing" in said
    parts = [read(part, "x") for part in sorted(Path().glob("f*.h5"))]
    assert (read(path, "x") == np.concatenate(parts, axis=1)).all()
    if path.endswith(".zarr"):
        assert "written again" in said
        assert [file.name for file in Path(path, "x/c/0").iterdir()] == ["0"]


@pytest.mark.parametrize("odd", [[0], [0, 5, 10, 15, 20], [1, 6, 11, 16, 21], [2, 7, 12, 17, 22]])
def test_chunks_follow_those_of_most_files_of_a_stack(mill, odd):
    def chunks_with(odd):
        for number in range(25):
            with h5py.File(f"f{number:03}.h5", "w") as file:
                chunks = (4000, 1) if number in odd else (100, 4000)
                file.create_dataset("x", (4000, 4000), "f8", chunks=chunks, compression="gzip")
        job = {
            "input": {"files": "f*.h5", "dataset": "x", "combine": "stack"},
            "output": {"path": "out.zarr", "dataset": "x"},
        }
        return mill.plan(job)["arrays"][0]["chunks"]

    assert chunks_with(odd) == chunks_with([])


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize("chunks", ["auto", [128, 128]])
@pytest.mark.parametrize("where", ["input", "step"])
def test_the_plan_sees_what_lists_on_two_axes_read(mill, order, chunks, where):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 1200))
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(100, 100))
    lists = [rng.permutation(1200)[:1100] for _ in range(2)]
    lists = [np.sort(each) if order == "sorted" else each for each in lists]
    select = {"select": {axis: each.tolist() for axis, each in enumerate(lists)}}
    job = {
        "input": {"files": "x.h5"} | (select if where == "input" else {}),
        "steps": [select] if where == "step" else [],
        "output": {"path": "out.zarr", "dataset": "x", "chunks": chunks},
        "resources": {"memory": "4MiB"},
    }
    mill.run(job, "--report", "run.json")
    report = json.loads(Path("run.json").read_text())
    assert report["plan"]["read_bytes"] == pytest.approx(report["ranks"][0]["read_bytes"], rel=0.3)
    assert report["ranks"][0]["read_bytes"] < (1.6 if order == "sorted" else 8) * x.nbytes
    assert (read("out.zarr", "x") == x[np.ix_(*lists)]).all()
