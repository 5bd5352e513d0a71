"""Random jobs against NumPy. SLABMILL_SEEDS=FIRST:LAST draws other ones, or more."""

import os
import re

import model
import numpy as np
import pytest
from model import REAL_TYPES, assert_close, assert_same_bits, job_for, results, write
from support import read

STATISTICS = ["mean", "sum", "min", "max", "std", "var", "count", "cov", "corrcoef"]
STEPS = ["subtract_reference", "center", "standardize", "scale", "clip", "select", "transpose"]


def seeds(count):
    """The first few also run under the sanitizers."""
    first, last = map(int, os.environ.get("SLABMILL_SEEDS", f"0:{count}").split(":"))
    marks = [pytest.mark.sanitize]
    return [pytest.param(seed, marks=marks if seed < 4 else []) for seed in range(first, last)]


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def below(self, limit):
        return int(self.rng.integers(limit))

    def chance(self, p):
        return bool(self.rng.random() < p)

    def pick(self, items):
        return items[self.below(len(items))]

    def position(self, length):
        return self.below(2 * length) - length

    def shape(self, volume):
        shares = self.rng.dirichlet(np.full(self.pick([1, 2, 2, 2, 3, 3, 3, 4]), 1.5))
        return tuple(max(1, int(volume**share)) for share in shares)

    def chunks(self, shape, most=40):
        cuts = most ** self.rng.dirichlet(np.ones(len(shape)))
        return tuple(int(np.ceil(n / self.rng.uniform(1, cut))) for n, cut in zip(shape, cuts))

    def values(self, shape, dtype, gaps=0.0):
        x = 20 * self.rng.standard_normal(shape) + 50
        if np.dtype(dtype).kind != "f":
            return x > 50 if dtype == "bool" else x.clip(0, 127).astype(dtype)
        x[self.rng.random(shape) < gaps] = np.nan
        return x.astype(dtype)

    def storage(self, shape):
        form = self.pick(["hdf5", "hdf5", "hdf5", "npy", "zarr2", "zarr3"])
        chunks = self.chunks(shape, 40 if form == "hdf5" else 8) if self.chance(0.7) else None
        return {"form": form, "chunks": chunks, "compress": bool(chunks) and self.chance(0.4)}

    def selector(self, length, may_drop):
        kind = self.below(8)
        if kind == 0 and may_drop:
            return str(self.position(length))
        if kind == 1:
            return str([self.position(length) for _ in range(1 + self.below(min(2 * length, 40)))])
        if kind > 4:
            return ":"
        low, high = self.below(length // 3 + 1), length - self.below(length // 3 + 1)
        stride = self.pick([1, 1, 1, 2, 3, -1, -2])
        return f"{low}:{high}:{stride}" if stride > 0 else f"{high - 1}:{low or ''}:{stride}"

    def selection(self, shape):
        while True:
            items = [self.selector(length, len(shape) > 1) for length in shape]
            if self.chance(0.2):
                items[self.below(len(items))] = "..."
            picked = model.select(np.broadcast_to(False, shape), ", ".join(items))
            if picked.size and picked.ndim:
                return ", ".join(items)

    def order(self, ndim):
        return self.chance(0.3) or self.rng.permutation(ndim).tolist()

    def axes(self, ndim):
        if self.chance(0.1):
            return "all"
        if self.chance(0.6):
            return self.position(ndim)
        return self.rng.permutation(ndim)[: 1 + self.below(ndim)].tolist()

    def step(self, x, skipna):
        name = self.pick(STEPS)
        if name == "select":
            return {name: self.selection(x.shape)}
        if name == "transpose":
            return {name: self.order(x.ndim)}
        if name == "scale":
            return {name: {"factor": self.pick([-2.5, 0.3, 1]), "offset": self.pick([0, 1.7])}}
        if name == "clip":
            finite = np.append(x[np.isfinite(x)][:1000], 0)
            low, high = np.quantile(finite, [0.1, 0.8]).tolist()
            return {name: self.pick([{"min": low}, {"max": high}, {"min": low, "max": high}])}
        options = {"axis": self.axes(x.ndim), "skipna": self.chance(skipna)}
        if name == "subtract_reference":
            axis = options["axis"] = self.position(x.ndim)
            index = [self.position(x.shape[axis]) for _ in range(self.pick([1, 1, 2, 5]))]
            options["index"] = index if len(index) > 1 else index[0]
        if name == "standardize":
            options["ddof"] = self.below(2)
        return {name: options}

    def statistic(self, x, skipna):
        options = {"op": self.pick(STATISTICS), "axis": self.axes(x.ndim)}
        if options["op"] != "count":
            options["skipna"] = self.chance(skipna)
        if options["op"] in ("std", "var", "cov"):
            options["ddof"] = self.below(3)
        if options["op"] in ("cov", "corrcoef"):
            variables = x.size // np.prod([x.shape[a] for a in model.axes_of(x, options)])
            if variables > (300 if options["skipna"] else 1200):
                return self.statistic(x, skipna)
        return options

    def layout(self, shape):
        """Keys for the output of an array of this shape."""
        output = {"form": self.pick(["hdf5", "hdf5", "zarr2", "zarr3"])}
        if self.chance(0.5):
            output["chunks"] = list(self.chunks(shape, 60 if output["form"] == "hdf5" else 16))
            if output["form"] == "zarr3" and self.chance(0.5):
                output["shards"] = [n * (1 + self.below(3)) for n in output["chunks"]]
        return output


def is_well_conditioned(x, job, wanted, dice):
    """A job may end up standardizing or correlating rounding noise, which has no right result."""

    def disturb(values):
        noise = values * dice.rng.integers(-4, 5, values.shape)
        return values + 1e-15 * (noise + np.abs(values))  # equal values round the same way

    try:
        for _ in range(1 if x.size > 10_000 else 4):
            assert_close(model.expected(x, job, disturb), wanted, 1e-11)
    except AssertionError:
        return False
    return True


def draw_job(dice, volume):
    dtype = dice.pick(["f8", "f8", "f4", "f4", "i2", "u1"])
    gaps = dice.pick([0, 0, 2 / volume, 0.1]) if dtype[0] == "f" else 0
    skipna = 0.85 if gaps else 0.2
    x = dice.values(dice.shape(volume), dtype, gaps)
    while True:
        steps, y = [], x.astype("f8")
        for _ in range(dice.below(6)):
            steps.append(dice.step(y, skipna))
            y = model.step(y, steps[-1])
        statistics = {f"s{i}": dice.statistic(y, skipna) for i in range(dice.below(4))}
        output = dice.layout(y.shape) if not statistics or dice.chance(0.6) else {"array": False}
        job = job_for("in", steps, statistics, **output)
        wanted = model.expected(x, job)
        if is_well_conditioned(x, job, wanted, dice):
            model.remove("in")
            write("in", x, **dice.storage(x.shape))
            return job, wanted


def fit_budget(mill, job):
    """Raises a budget that is refused to the least that the refusal names."""
    said = mill("plan", mill.save(job), status=None).stderr
    if least := re.search(r"set it to at least (\d+MiB)", said):
        job["resources"]["memory"] = least[1]


def draw_tight_job(mill, dice):
    job, wanted = draw_job(dice, dice.pick([150_000, 600_000]))
    job["resources"] = {"memory": f"{dice.pick([1, 1, 2, 3, 5])}MiB"}
    fit_budget(mill, job)
    return job, wanted


@pytest.mark.parametrize("seed", seeds(40))
def test_steps_and_statistics_of_small_arrays(mill, seed):
    dice = Dice(1, seed)
    job, wanted = draw_job(dice, dice.pick([12, 300, 5000]))
    assert_close(results(mill, job), wanted)


@pytest.mark.parametrize("seed", seeds(6))
def test_steps_and_statistics_beyond_the_budget(mill, seed):
    dice = Dice(2, seed)
    job, wanted = draw_tight_job(mill, dice)
    found = results(mill, job)
    assert_close(found, wanted)
    if seed % 3 == 0:
        assert_same_bits(results(mill, job, ranks=dice.pick([2, 3, 7])), found)


@pytest.mark.parametrize(
    ("route", "first_seed"),
    [
        ("shared operand", 16),
        ("owned operand", 185),
        ("direct operand", 25),
        ("shared statistic", 15),
        ("owned statistic", 35),
        ("direct statistic", 7),
        ("stage", 13),
        ("blocks", 46),
    ],
)
def test_random_jobs_reach_each_route(mill, route, first_seed):
    """The first seed only saves searching, for as long as the planner chooses as it does."""
    jobs = (draw_tight_job(mill, Dice(2, first_seed + i)) for i in range(400))
    job, wanted = next(pair for pair in jobs if route in model.routes(mill.plan(pair[0])))
    assert_close(results(mill, job), wanted)


def draw_regridding(mill, dice):
    """Slices become series, in shards that no tile holds and few tiles divide."""
    shape = dice.pick([(96, 9000), (40, 150, 150), (3, 700, 400), (200, 70, 60)])
    x = dice.values(shape, dice.pick(["f8", "f4"])).round()
    model.remove("in")
    write("in", x, chunks=(1, *shape[1:]), compress=True)
    chunks = [shape[0]] + [1 + dice.below(n // 8) + n // 40 for n in shape[1:]]
    shards = [c * (1 + dice.below(n // c + 1)) for c, n in zip(chunks, shape)]
    others = list(range(1, x.ndim))
    statistics = dice.pick([{}, {"std": {"axis": 0}}, {"cov": {"axis": others}}])
    steps = dice.pick([[], [{"center": {"axis": 0}}]])
    layout = {"form": "zarr3", "chunks": chunks, "shards": shards}
    job = job_for("in", steps, statistics, memory=f"{dice.pick([2, 3, 4, 6])}MiB", **layout)
    fit_budget(mill, job)
    wanted = model.expected(x.astype("f8"), job)
    job["output"]["dtype"] = "f8"
    return job, wanted


@pytest.mark.parametrize("seed", seeds(6))
def test_regridding_into_shards(mill, seed):
    dice = Dice(4, seed)
    job, wanted = draw_regridding(mill, dice)
    assert_close(results(mill, job, ranks=dice.pick([1, 1, 2])), wanted)


def draw_files(dice, shape, storage, names, source):
    """Writes the input's files, and gives each one's arrays as `select` and `transpose` leave
    them. Files that are joined along an axis that is not selected may differ in length."""
    dtypes = [dice.pick(REAL_TYPES) for _ in range(dice.pick([1, 1, 2]))]
    ragged = None
    if source.get("combine") == "concat" and not {"select", "transpose"} & set(source):
        ragged = source["axis"] % (len(shape) + ("stack_datasets" in source))
        ragged -= "stack_datasets" in source
    files = []
    for path in source["files"]:
        own = tuple(1 + dice.below(2 * n) if a == ragged else n for a, n in enumerate(shape))
        dtype = dice.pick(dtypes)
        arrays = {name: dice.values(own, dtype, 0.01) for name in names}
        how = storage if dice.chance(0.7) else dice.storage(own) | {"form": storage["form"]}
        write(
            path, arrays, **how | {"chunks": how["chunks"] and tuple(map(min, how["chunks"], own))}
        )
        arrays = [model.select(x, source.get("select", "...")) for x in arrays.values()]
        if "transpose" in source:
            arrays = [model.transpose(x, source["transpose"]) for x in arrays]
        files.append([np.stack(arrays)] if "stack_datasets" in source else arrays)
    return files


def draw_view(dice):
    """An input section, and the arrays that it stands for by name."""
    shape = dice.shape(dice.pick([30, 3000, 100_000]))
    storage = dice.storage(shape)
    source = {"files": [f"in{i}" for i in range(dice.pick([1, 2, 3, 5]))]}
    names = ["a", "b", "c"][: 1 if storage["form"] == "npy" else dice.pick([1, 1, 2, 3])]
    if storage["form"] != "npy":
        source["dataset"] = names if len(names) > 1 else names[0]
    ndim = len(shape)
    if dice.chance(0.55):
        source["select"] = dice.selection(shape)
        ndim = model.select(np.broadcast_to(False, shape), source["select"]).ndim
    if dice.chance(0.4):
        source["transpose"] = dice.order(ndim)
    if len(names) > 1 and dice.chance(0.5):
        source["stack_datasets"] = True
        ndim += 1
    if len(source["files"]) > 1 or dice.chance(0.3):
        source["combine"] = dice.pick(["stack", "concat"])
        source["axis"] = dice.position(ndim + (source["combine"] == "stack"))

    files = draw_files(dice, shape, storage, names, source)
    join = np.stack if source.get("combine") == "stack" else np.concatenate
    arrays = [join(parts, source.get("axis", 0)) for parts in zip(*files)]
    unnamed = storage["form"] == "npy" or "stack_datasets" in source
    return source, dict(zip(["data"] if unnamed else names, arrays))


@pytest.mark.parametrize("seed", seeds(40))
def test_views_keep_every_bit(mill, seed):
    dice = Dice(3, seed)
    source, arrays = draw_view(dice)
    steps = []
    for _ in range(dice.pick([0, 0, 1, 3])):
        x = next(iter(arrays.values()))
        moves = {"select": dice.selection(x.shape)}, {"transpose": dice.order(x.ndim)}
        steps.append(dice.pick(moves))
        arrays = {name: model.step(x, steps[-1]) for name, x in arrays.items()}
    layout = dice.layout(next(iter(arrays.values())).shape)
    job = job_for(source, steps, memory=dice.pick([None, "12MiB", "24MiB"]), **layout)
    del job["output"]["dataset"]
    mill.run(job, ranks=dice.pick([2, 3, 5]) if seed % 6 == 0 else 1)
    assert_same_bits({name: read(job["output"]["path"], name) for name in arrays}, arrays)
