"""Matrix products and np.linalg on arrays beyond the budget. The corners of each function are in
compute_lines.py."""

import shutil
import signal

import numpy as np
import pytest
import zarr
from matrix_lines import MatrixWriter
from numpy.testing import assert_allclose, assert_array_equal
from programs import check, draw_case
from rigs.trouble import contents, errors, leftovers, logged, noise, rig
from support import ROOT, read
from test_properties import seeds
from test_resources import LIBRARIES, measured

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def job_for(lines, memory="8MiB", stored=("r",), **arrays):
    for name, values in arrays.items():
        np.save(name, values)
    return {
        "inputs": {name: {"files": f"{name}.npy"} for name in arrays},
        "compute": lines,
        "output": {"path": "out/o.zarr", "arrays": list(stored)},
        "resources": {"memory": memory},
    }


def python_gives(lines, **arrays):
    names = {"np": np, "da": np, **arrays}
    with np.errstate(invalid="ignore"):
        exec(lines, names)
    return names


# The lines, the shapes of a and b, the passes, and whether anything goes through scratch.
KINDS = {
    "small by huge": ("r = np.abs(a @ (b - 1)) + 1", (12, 20), (20, 100_000), 1, False),
    "thin by huge": ("r = a @ b", (2, 200), (200, 30_000), 1, False),
    "huge by small": ("r = (a @ b.T)[::-2]", (100_000, 20), (12, 20), 1, False),
    "reduced": ("r = (a @ b).std(axis=1)", (12, 20), (20, 100_000), 1, False),
    "long sum": ("r = a @ b.T", (9, 100_000), (11, 100_000), 1, False),
    "long sums": ("r = a @ b", (3, 4, 70_000), (3, 70_000, 5), 1, False),
    "gram": ("r = a.T @ a", (100_000, 20), (1,), 1, False),
    "gram in blocks": ("r = a @ a.T", (700, 900), (1,), 2, True),
    "large by large": ("r = a @ b", (1100, 1200), (1200, 1000), 1, False),
    "long and large": ("r = a @ b", (400, 3000), (3000, 450), 1, True),
    "stacks": ("r = a @ b", (50_000, 3, 4), (50_000, 4, 2), 1, False),
    "stacks last": ("r = (a @ b).transpose(1, 2, 0)", (40, 70, 20), (20, 90), 1, False),
    "chain": ("r = a @ (a.T @ (a @ b))", (12, 20), (20, 100_000), 1, False),
    "many sides": ("r = np.linalg.solve(a + 9 * np.eye(20), b)", (20, 20), (20, 90_000), 2, True),
    "many systems": ("r = np.linalg.inv(a + 9 * np.eye(3))", (30_000, 3, 3), (1,), 1, True),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_products(mill, kind):
    lines, first, second, passes, in_scratch = KINDS[kind]
    arrays = {"a": noise(*first), "b": noise(*second, seed=1)}
    job = job_for(lines, **arrays)
    plan = mill.plan(job)
    assert (plan["passes"], plan["scratch_bytes"] > 0) == (passes, in_scratch)
    if kind in ("small by huge", "reduced", "long sum", "gram"):
        assert plan["read_bytes"] < 1.05 * sum(x.nbytes for x in arrays.values())
        assert plan["usable_ranks"] > 2

    mill.run(job)
    assert_allclose(read("out/o.zarr", "r"), python_gives(lines, **arrays)["r"], atol=1e-10)
    alone = contents()
    mill.run(job, "--overwrite", ranks=3)
    assert contents() == alone


def test_an_operand_whose_chunks_cross_the_tiles_is_copied_once(mill):
    zarr.create_array("b.zarr", shape=(200, 10**7), chunks=(1, 10**6), dtype="f4")
    job = job_for("r = a @ b", "64MiB", a=noise(200, 200))
    job["inputs"]["b"] = {"files": "b.zarr"}
    assert mill.plan(job)["read_bytes"] < 4 * 200 * 10**7 * 4


@pytest.mark.parametrize("lines", ["r = a @ (a + 1)", "r = np.linalg.eigh(a[:800, :800])[1]"])
def test_memory_is_as_planned(mill, lines):
    plan, peak, _ = measured(mill, job_for(lines, "48MiB", a=noise(2200, 2200).astype("f4")))
    assert peak < plan["memory_bytes"] + LIBRARIES


def test_long_sums_of_integers_are_exact(mill):
    x = np.full((2, 9_000_001), 32767, "i2")
    x[1, ::3] = -32768
    mill.run(job_for("r = x @ x.T", "64MiB", x=x))
    wanted = x.astype("i8") @ x.T.astype("i8")
    assert wanted[0, 0] > 2**53 and wanted[0, 0] % 2
    assert_array_equal(read("out/o.zarr", "r"), wanted, strict=True)


def test_the_maximum_of_a_product_is_among_its_values(mill):
    lines = "y = a @ b\nr = (y == y.max(axis=0)).sum() + (y == y.max(axis=1, keepdims=True)).sum()"
    job = job_for(lines, a=noise(7, 60), b=noise(60, 140_001, seed=1).astype("f4"))
    assert mill.plan(job)["scratch_bytes"] >= 7 * 140_001 * 8
    mill.run(job)
    assert read("out/o.zarr", "r") == 140_001 + 7


@pytest.mark.parametrize(
    "lines, status, words",
    [
        ("x @ x", 2, "(3, 50) and (3, 50) cannot be multiplied as matrices: the inner lengths"),
        ("x.reshape(2, 3, 25) @ x.reshape(3, 25, 2)", 2, "the stacks of 2 and 3 differ"),
        ("x @ 2", 2, "use * for a number"),
        ("np.linalg.inv(x)", 2, "must be a square matrix"),
        ("np.linalg.solve(np.cov(x), x.T)", 2, "(50, 3) does not fit the matrix (3, 3)"),
        ("np.linalg.inv(np.eye(2000) + x[0, 0])", 2, "set it to at least"),
        ("np.linalg.inv(np.cov(x - x[2]))", 1, "the matrix is singular"),
        ("np.linalg.inv(np.cov(x - x.mean(axis=0)))", 1, "the matrix is singular"),
        ("np.linalg.eigh(np.corrcoef(x - x[2]))[1]", 1, "the matrix has NaN or infinity"),
        ("np.full((2, 3), 2**62) @ (x > 0)", 1, "does not fit int64"),
    ],
)
def test_faults(mill, lines, status, words):
    result = mill.run(job_for(f"r = {lines}", x=noise(3, 50)), status=status, ranks=3 - status)
    (message,) = errors(result)
    assert words in message and ("job.yaml:" in message or "at least" in words)


def test_whitening(mill):
    mixing = noise(8, 8, seed=1) + 3 * np.eye(8)
    data = (300 * mixing @ noise(8, 200_000) + 50).astype("i2")
    store = zarr.open_group("example.zarr", mode="w")
    store.create_array("sample_data/sample1", data=data, chunks=(8, 15_000))
    job = [ROOT / "configs/whiten.yaml", "resources.memory=8MiB"]
    mill("run", *job, ranks=2)
    mill("verify", *job)

    lines = job[0].read_text().split("compute: |\n")[1].split("output:")[0]
    names = python_gives("if True:\n" + lines, data=data.astype("f8"))
    for name in "data", "std", "r", "white":
        assert_allclose(read("example.zarr", f"analysed/{name}"), names[name], atol=1e-9)
    assert_allclose(np.cov(read("example.zarr", "analysed/white")), np.eye(7), atol=1e-10)


def test_a_resumed_run_keeps_its_eigenvectors(mill):
    lines = "w, v = np.linalg.eigh(np.cov(x))\nr = v.T @ x"
    job = job_for(lines, "6MiB", ("r", "v"), x=noise(6, 200_000))
    calls = logged(mill, job, calls="write")[1]
    v = read("out/o.zarr", "v")
    assert (v.max(axis=0) > -v.min(axis=0)).all()
    wanted = contents()
    shutil.rmtree("out")
    late = sum("/r/c/" in call.path for call in calls) * 2 // 3
    killer = rig(action="kill", calls="write", path="/r/c/", at=late)
    mill.run(job, status=-signal.SIGKILL, env=killer)
    again = logged(mill, job, calls="write", ranks=2)[1]
    assert [sum("/values-" in call.path for call in run) for run in (calls, again)] == [1, 0]
    assert contents() == wanted and not leftovers()


@pytest.mark.parametrize("seed", seeds(3))
def test_random_lines_on_small_arrays(mill, seed):
    volume = [60, 300, 4000][seed % 3]
    check(mill, draw_case(f"dot {seed}", volume, 12, weights=(4, 4, 2, 8), writer=MatrixWriter))


@pytest.mark.parametrize("seed", seeds(3))
def test_random_lines_beyond_the_budget(mill, seed):
    options = {"weights": (3, 3, 2, 8), "ndims": (2, 2, 3), "writer": MatrixWriter}
    check(mill, draw_case(f"large dot {seed}", 200_000, 1, ["4MiB", "6MiB"], **options))
