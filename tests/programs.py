"""Random jobs with `compute`, and the judge of what they store.

A job holds several programs, which share its inputs, as starting a run costs more than a small
program does. A failure is cut down to the lines that show it."""

import math
import random
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import model
import numpy as np
import pytest
import xarray as xr
import yaml
import zarr
from program_lines import Writer
from program_model import Model

DIMS = ["t", "z", "lat", "lon"]
OUTPUTS = {"hdf5": "out.h5", "netcdf4": "out.nc", "zarr2": "out.zarr", "zarr3": "out.zarr"}


@dataclass
class Case:
    inputs: dict  # as in a job
    described: dict  # a few words on each input
    programs: list  # of lists of lines
    format: str
    memory: str | None
    ranks: int
    stored: dict = field(default_factory=dict)  # the names, with their keys

    @property
    def lines(self):
        return [line for program in self.programs for line in program]

    def job(self):
        text = "".join(f"{line.text}\n" for line in self.lines)
        used = {name: keys for name, keys in self.inputs.items() if name in names_in(text)}
        output = {"path": OUTPUTS[self.format], "format": self.format, "arrays": self.stored}
        output["dataset"] = "{array}/{array}"  # arrays of one group must agree on their axes
        job = {"inputs": used, "compute": text, "output": output}
        return job | ({"resources": {"memory": self.memory}} if self.memory else {})


def names_in(text):
    return set(re.findall(r"\w+", text))


# ---- Drawing


def draw_chunks(dice, shape, most):
    """Of any proportions, so that those of two arrays often cross."""
    shares = [dice.random() ** 3 + 1e-9 for _ in shape]
    cuts = [dice.uniform(1, most ** (share / sum(shares))) for share in shares]
    return [math.ceil(n / cut) for n, cut in zip(shape, cuts)]


def draw_values(dice, shape, dtype):
    rng = np.random.default_rng(dice.getrandbits(32))
    x = 20 * rng.standard_normal(shape) + dice.choice([0, 50])
    if dtype == "bool":
        return x > x.mean()
    if np.dtype(dtype).kind != "f":
        return (abs(x) if dtype[0] == "u" else x).clip(-127, 127).astype(dtype)
    x[rng.random(shape) < dice.choice([0, 0, 0, 2 / x.size, 0.1, 0.4])] = np.nan
    return x.astype(dtype)


def write_ndarray(dice, name, sizes):
    """Gives the array, its keys in a job, and how it is stored."""
    shape = list(sizes.values())
    if name != "a" and dice.random() < 0.4:
        shape = [n if dice.random() < 0.8 else 1 for n in shape[dice.randrange(len(shape)) :]]
    x = draw_values(dice, shape, dice.choice(["f8"] * 8 + ["f4"] * 6 + ["i2"] + model.REAL_TYPES))
    form = dice.choice(["hdf5", "hdf5", "hdf5", "npy", "zarr2", "zarr3"])
    chunks = draw_chunks(dice, shape, 100 if form == "hdf5" else 12)
    axis = dice.randrange(x.ndim)
    parts = np.array_split(x, min(dice.choice([1, 1, 1, 3]), shape[axis]), axis)
    compress = dice.random() < 0.3
    for i, part in enumerate(parts):
        model.write(f"{name}_{i}", part, form, tuple(map(min, chunks, part.shape)), compress)
    keys = {"files": f"{name}_*"} | ({"combine": "concat", "axis": axis} if parts[1:] else {})
    return x, keys, f"{x.dtype} {x.shape} in {form}, chunks {chunks}"


def coordinates_for(sizes):
    """Integers, floats that fall, one that is no dimension's, and a dimension with none."""
    t, lat, lon = (np.arange(sizes.get(dim, 0)) for dim in ("t", "lat", "lon"))
    every = {"t": ("t", 10 * t), "lat": ("lat", 60 - 0.25 * lat), "lon": ("lon", 1.5 * lon)}
    every["weight"] = ("lat", 1.0 + lat % 3)
    return {name: pair for name, pair in every.items() if pair[0] in sizes}


def write_dataarray(dice, name, sizes, coordinates=None):
    if name != "a" and dice.random() < 0.5:
        sizes = dict(dice.sample(list(sizes.items()), dice.randint(1, len(sizes))))
    shape = list(sizes.values())
    dtype = dice.choice(["f8", "f8", "f4", "f4", "i2", "i4", "u1", "filled", "packed"])
    values = draw_values(dice, shape, {"filled": "f4", "packed": "f8"}.get(dtype, dtype))
    encoding = {"_FillValue": -9999} if dtype == "filled" else {}
    if dtype == "packed":
        values = np.round(values * 8) / 8 + 0  # no integer stands for -0
        encoding = {"dtype": "i2", "scale_factor": 0.125, "add_offset": 4.0, "_FillValue": -32768}
    coordinates = coordinates or coordinates_for(sizes)
    own = {key: pair for key, pair in coordinates.items() if pair[0] in sizes}
    x = xr.DataArray(values, own, list(sizes), name)
    form = dice.choice(["netcdf4", "netcdf4", "netcdf4", "zarr2", "zarr3"])
    chunks = draw_chunks(dice, shape, 100 if form == "netcdf4" else 12)
    if form == "netcdf4":
        encoding |= {"chunksizes": chunks, "zlib": dice.random() < 0.3, "complevel": 1}
        x.to_netcdf(name, engine="netcdf4", encoding={name: encoding})
    else:
        encoding["chunks"] = tuple(chunks)
        x.to_zarr(name, zarr_format=int(form[-1]), consolidated=False, encoding={name: encoding})
    return x, {"files": name, "dataset": name}, f"{dtype} {sizes} in {form}, chunks {chunks}"


def draw_layout(dice, shape, format):
    if not shape or dice.random() < 0.5:
        return {}
    keys = {"chunks": draw_chunks(dice, shape, 60 if format in ("hdf5", "netcdf4") else 12)}
    if format == "zarr3" and dice.random() < 0.6:
        keys["shards"] = [n * dice.randint(1, 3) for n in keys["chunks"]]
    return keys


def draw_case(
    seed,
    volume,
    programs,
    budgets=(None,),
    weights=(10, 7, 5, 1),
    ndims=(1, 2, 2, 3, 3, 4),
    writer=Writer,
    write_input=None,
):
    """Writes inputs of about `volume` values. `weights` are as in Writer."""
    dice = random.Random(seed)
    dims = sorted(dice.sample(DIMS, dice.choice(ndims)), key=DIMS.index)
    shares = [dice.uniform(0.3, 1) for _ in dims]
    sizes = {dim: round(volume ** (share / sum(shares))) for dim, share in zip(dims, shares)}
    labelled = dice.choice([0, 0, 1, 1, 0.5])
    arrays, inputs, described = {}, {}, {}
    for name in "abcd"[: dice.randint(2, 4 if programs > 1 else 3)]:
        write = write_input or (write_dataarray if dice.random() < labelled else write_ndarray)
        arrays[name], inputs[name], described[name] = write(dice, name, sizes)

    format = dice.choice(["hdf5", "hdf5", "netcdf4", "zarr2", "zarr3", "zarr3"])
    case = Case(
        inputs, described, [], format, dice.choice(budgets), dice.choice([1, 1, 1, 2, 3, 5])
    )
    for number in range(programs):
        author = writer(dice, Model(arrays), arrays, f"p{number}", volume, weights)
        lines = [author.line() for _ in range(dice.randint(2, 6))]
        case.programs.append(lines)
        for end, line in {line.name: (i + 1, line) for i, line in enumerate(lines)}.values():
            used = any(line.name in names_in(later.text) for later in lines[end:])
            storable = format != "netcdf4" or line.expected.dtype != "f2"
            if storable and (not used or dice.random() < 0.25):
                case.stored[line.name] = draw_layout(dice, line.expected.values.shape, format)
    return case


# ---- Reading


def variable(values, dims, attrs):
    """As xarray would decode it. Axes with made-up names have none."""
    real = [d if d and not re.match(r"dim\d+_len\d+|phony_dim", d) else None for d in dims]
    if values.dtype.kind in "OTU":
        texts = [text.decode() if isinstance(text, bytes) else text for text in values.flat]
        return tuple(real), np.array(texts, object).reshape(values.shape)
    packed = {"scale_factor", "_FillValue", "dtype"} & set(attrs) and values.dtype.kind != "f"
    if packed or "calendar" in attrs:
        attrs = {
            k: v.decode() if isinstance(v, bytes) else np.ravel(v)[0]
            for k, v in attrs.items()
            if np.size(v)
        }
        stored = xr.Variable([f"d{a}" for a in range(values.ndim)], values, attrs)
        values = xr.decode_cf(xr.Dataset({"x": stored}))["x"].values
    return tuple(real), values


def hdf5_dims(dataset):
    if dataset.is_scale and dataset.ndim == 1:
        return [Path(dataset.name).name]
    return [Path(dim[0].name).name if len(dim) else dim.label for dim in dataset.dims]


def read_groups(path, names):
    """For each name, the dimensions and values of the arrays in its group."""
    if Path(path).is_dir():
        return {
            name: {
                key: variable(
                    np.asarray(x[...]),
                    getattr(x.metadata, "dimension_names", None)
                    or x.attrs.get("_ARRAY_DIMENSIONS", [None] * x.ndim),
                    x.attrs.asdict(),
                )
                for key, x in zarr.open_group(f"{path}/{name}", mode="r").arrays()
            }
            for name in names
        }
    packing = ["scale_factor", "add_offset", "_FillValue", "dtype", "units", "calendar"]
    with h5py.File(path) as file:
        return {
            name: {
                key: variable(
                    np.asarray(x[...]),
                    hdf5_dims(x),
                    {k: x.attrs[k] for k in packing if k in x.attrs},
                )
                for key, x in file[name].items()
                if "not a netCDF variable" not in str(x.attrs.get("NAME"))
            }
            for name in names
        }


# ---- Judging


def compare_values(found, expected):
    wanted = expected.values.astype(expected.dtype)
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return f"is {found.dtype} {found.shape}, not {wanted.dtype} {wanted.shape}"
    right = found == wanted
    if wanted.dtype.kind == "f":
        with np.errstate(over="ignore"):
            low, high = (
                (expected.values + s * expected.slack).astype(wanted.dtype) for s in (-1, 1)
            )
        right |= ((low <= found) & (found <= high)) | (np.isnan(found) & np.isnan(wanted))
    if right.all():
        return None
    at = tuple(map(int, np.argwhere(~right)[0]))
    return f"has {found[at]} at {at}, not {wanted[at]}; {(~right).sum()} of {right.size} differ"


def compare(group, name, expected):
    """What is wrong with a stored array and its coordinates, or None."""
    dims, values = group[name]
    labels = expected.labels
    wanted_dims = (None,) * expected.values.ndim if labels is None else labels.dims
    coordinates = {} if labels is None else labels.coords
    if dims != wanted_dims:
        return f"has the axes {dims}, not {wanted_dims}"
    if set(group) - {name} != set(coordinates):
        return f"has the coordinates {sorted(set(group) - {name})}, not {sorted(coordinates)}"
    for key, wanted in coordinates.items():
        dims, found = group[key]
        same = dims == wanted.dims and wanted.variable.equals(xr.Variable(dims, found))
        if not same or (found.dtype != wanted.dtype and wanted.dtype.kind not in "MOU"):
            return f"has the coordinate {key} {dims} {found!r}, not {wanted.variable}"
    return compare_values(values, expected)


def run(mill, case, ranks):
    """Gives the stored groups, or the message of a failure. A budget that is refused is raised to
    the least that the refusal names."""
    path = OUTPUTS[case.format]
    model.remove(path)
    result = mill.run(case.job(), "--restart", ranks=ranks, status=None)
    least = re.search(r"set it to at least (\d+MiB)", result.stderr)
    if result.returncode == 2 and least and least[1] != case.memory:
        case.memory = least[1]
        return run(mill, case, ranks)
    if result.returncode:
        return f"status {result.returncode}: {result.stderr[-2000:]}"
    return read_groups(path, case.stored)


def find_fault(mill, case):
    """A name that may be to blame and what is wrong, or None."""
    groups = run(mill, case, case.ranks)
    if isinstance(groups, str):
        return next(iter(re.findall(r"\bp\d+[a-z]\b", groups)), None), groups
    last = {line.name: line for line in case.lines}
    for name, group in groups.items():
        if fault := compare(group, name, last[name].expected):
            return name, f"{name} {fault}"
    alone = run(mill, case, 1) if case.ranks > 1 and case.memory else groups
    if isinstance(alone, str):
        return None, f"on one rank, {alone}"
    for name, group in groups.items():
        if group[name][1].tobytes() != alone[name][name][1].tobytes():
            return name, f"{name} has other bits on {case.ranks} ranks than on one"
    return None


def smaller_programs(case, blamed):
    for lines in sorted(case.programs, key=lambda lines: all(x.name != blamed for x in lines)):
        stored = {x.name: case.stored[x.name] for x in lines if x.name in case.stored}
        if stored:
            yield replace(case, programs=[lines], stored=stored)


def single_results(case, blamed):
    """Each line's result alone, with the lines that it needs."""
    last = {line.name: line for line in case.lines}
    for end, final in enumerate(case.lines):
        lines, needed = [], {final.name}
        for line in case.lines[end::-1]:
            if line.name in needed:
                lines.insert(0, line)
                needed |= names_in(line.text)
        layout = case.stored.get(final.name, {}) if final is last[final.name] else {}
        yield replace(case, programs=[lines], stored={final.name: layout})


def plainer_runs(case, blamed):
    layouts = {name: {} for name in case.stored}
    yield replace(case, ranks=1, memory=None, stored=layouts)
    yield replace(case, ranks=1)


def check(mill, case):
    """Fails with the smallest job that still shows a fault, and leaves it in job.yaml."""
    __tracebackhide__ = True
    fault = find_fault(mill, case)
    if not fault:
        return
    for simplify in smaller_programs, single_results, plainer_runs:
        for smaller in simplify(case, fault[0]):
            if still := find_fault(mill, smaller):
                case, fault = smaller, still
                break
    job = case.job()
    inputs = "".join(f"# {name}: {case.described[name]}\n" for name in job["inputs"])
    keys = yaml.safe_dump({k: v for k, v in job.items() if k != "compute"}, default_flow_style=None)
    lines = "".join(f"  {line.text}\n" for line in case.lines)
    Path("job.yaml").write_text(f"{inputs}{keys}compute: |\n{lines}")
    shown = Path("job.yaml").read_text()
    pytest.fail(f"{fault[1]}\n\n{Path.cwd()}/job.yaml, on {case.ranks} ranks:\n{shown}", False)
