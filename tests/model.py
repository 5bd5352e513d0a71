"""What a job means, in NumPy: the reference that computed results are compared with."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import zarr
from support import read

REAL_TYPES = ["bool", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]
REAL_TYPES += ["float16", "float32", "float64"]
OUTPUTS = {"hdf5": "out.h5", "zarr2": "out.zarr", "zarr3": "out.zarr"}


def write(path, arrays, form="hdf5", chunks=None, compress=False):
    """Stores an array as `x`, or a mapping of names to arrays, with other people's software."""
    arrays = arrays if isinstance(arrays, dict) else {"x": arrays}
    if form == "npy":
        with open(path, "wb") as file:
            np.save(file, *arrays.values())
    elif form == "hdf5":
        filters = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
        with h5py.File(path, "w") as file:
            for name, x in arrays.items():
                file.create_dataset(name, data=x, chunks=chunks, **(filters if compress else {}))
    else:
        group = zarr.open_group(str(path), mode="w", zarr_format=int(form[-1]))
        for name, x in arrays.items():
            packing = "auto" if compress else None
            group.create_array(name, data=x, chunks=chunks or x.shape, compressors=packing)
    return str(path)


def select(x, text):
    """Unlike in NumPy, each list picks along its own axis alone."""
    items = re.findall(r"\[[^]]*\]|[^,\s]+", text)
    if "..." in items:
        at = items.index("...")
        items[at : at + 1] = [":"] * (x.ndim - len(items) + 1)
    for axis, item in reversed(list(enumerate(items))):
        if ":" in item:
            pick = slice(*(int(word) if word else None for word in item.split(":")))
        else:
            numbers = [int(word) for word in re.findall(r"-?\d+", item)]
            pick = numbers if item.startswith("[") else numbers[0]
        x = x[(slice(None),) * axis + (pick,)]
    return np.asarray(x)


def transpose(x, axes):
    return x.T if axes is True else x.transpose(axes)


def axes_of(x, options):
    axis = options.get("axis", "all")
    return tuple(range(x.ndim) if axis == "all" else (int(a) % x.ndim for a in np.ravel(axis)))


def _sum_and_count(x, axes, skipna):
    present = ~np.isnan(x) if skipna else np.ones(x.shape, bool)
    return np.where(present, x, 0).sum(axes, keepdims=True), present.sum(axes, keepdims=True)


def mean(x, axes, skipna):
    """With a second round, which makes it exact for a constant."""
    total, count = _sum_and_count(x, axes, skipna)
    rough = total / count
    rest = _sum_and_count(x - rough, axes, skipna)[0] / count
    return np.where(np.isfinite(rough), rough + rest, rough)


def variance(x, axes, skipna, ddof):
    squares = np.where(np.isnan(x) & skipna, 0, (x - mean(x, axes, skipna)) ** 2)
    count = _sum_and_count(x, axes, skipna)[1]
    found = squares.sum(axes, keepdims=True) / np.maximum(count - ddof, 0)
    return np.where(skipna & (count <= ddof), np.nan, found)


def as_variables(x, axes):
    kept = [a for a in range(x.ndim) if a not in axes]
    return x.transpose(*kept, *axes).reshape(-1, int(np.prod([x.shape[a] for a in axes])))


def matrix(x, op, skipna, ddof):
    """Of the rows of `x`. Pairwise sums are one-pass, so they need data of modest mean."""
    x = x - mean(x, (1,), skipna)
    count = x.shape[1]
    if skipna:
        present, x = 1.0 - np.isnan(x), np.nan_to_num(x)
        count, sums, raw = present @ present.T, x @ present.T, x**2 @ present.T
        products, squares = x @ x.T - sums * sums.T / count, raw - sums**2 / count
        squares[squares <= 1e-13 * raw] = 0
    else:
        products = x @ x.T
        squares = np.diag(products)[:, None]
    if op == "cov":
        return np.where(skipna & (count <= ddof), np.nan, products / np.maximum(count - ddof, 0))
    norms = np.sqrt(squares) * np.sqrt(squares).T
    return np.where(norms > 0, products / norms, np.nan)


@np.errstate(all="ignore")
def statistic(x, name, options):
    op, skipna, axes = options.get("op", name), options.get("skipna", False), axes_of(x, options)
    if op in ("cov", "corrcoef"):
        return matrix(as_variables(x, axes), op, skipna, options.get("ddof", 1))
    if op == "count":
        return (~np.isnan(x)).sum(axes)
    if op in ("min", "max"):
        return getattr(np, f"f{op}" if skipna else f"{op}imum").reduce(x, axes)
    if op == "sum":
        total, count = _sum_and_count(x, axes, skipna)
        return np.where(count, total, np.nan).squeeze(axes)
    if op == "mean":
        return mean(x, axes, skipna).squeeze(axes)
    found = variance(x, axes, skipna, options.get("ddof", 0)).squeeze(axes)
    return np.sqrt(found) if op == "std" else found


@np.errstate(all="ignore")
def step(x, item):
    ((name, options),) = item.items()
    if name in ("select", "transpose"):
        return (select if name == "select" else transpose)(x, options)
    if name == "scale":
        return x * options.get("factor", 1) + options.get("offset", 0)
    if name == "clip":
        return x.clip(options.get("min"), options.get("max"))
    axes, skipna = axes_of(x, options), options.get("skipna", False)
    if name == "subtract_reference":
        references = x.take(np.ravel(options["index"]), axes[0])
        return x - (mean(references, axes, skipna) + options.get("epsilon", 0))
    centered = x - mean(x, axes, skipna)
    if name == "center":
        return centered
    deviation = np.sqrt(variance(x, axes, skipna, options.get("ddof", 0)))
    return centered / np.where(deviation == 0, 1, deviation)


def expected(x, job, disturb=lambda x: x):
    """Every array that a job makes of its combined input, by name, before rounding for output."""
    x, name = x.astype("f8"), job["output"]["dataset"]
    for item in job.get("steps", []):
        x = np.asarray(step(x, item))
        x = x if {"select", "transpose", "clip"} & set(item) else disturb(x)
    arrays = {name: x} if job["output"].get("array", True) else {}
    for key, options in job.get("statistics", {}).items():
        arrays[f"{name}_{key}"] = np.asarray(statistic(x, key, options))
    return arrays


def job_for(files, steps=(), statistics=None, form="hdf5", memory=None, **output):
    job = {"input": files if isinstance(files, dict) else {"files": files}}
    job |= {"steps": list(steps)} if steps else {}
    job |= {"statistics": statistics} if statistics else {}
    job["output"] = {"path": OUTPUTS[form], "format": form, "dataset": "y", **output}
    return job | ({"resources": {"memory": memory}} if memory else {})


def remove(path):
    if Path(path).is_dir():
        shutil.rmtree(path)
    Path(path).unlink(missing_ok=True)


def stored(job):
    path, name = job["output"]["path"], job["output"]["dataset"]
    names = [name] if job["output"].get("array", True) else []
    names += [f"{name}_{key}" for key in job.get("statistics", {})]
    return {name: read(path, name) for name in names}


def results(mill, job, *args, **options):
    remove(job["output"]["path"])
    mill.run(job, *args, **options)
    return stored(job)


def size_of(x):
    return max(1.0, float(np.abs(x[np.isfinite(x)]).max(initial=0)))


def assert_close(found, wanted, tolerance=1e-10):
    """Within `tolerance` of each array's largest value, and float32 within its rounding too."""
    assert found.keys() == wanted.keys()
    for name, x in wanted.items():
        assert found[name].shape == x.shape, name
        rounding = 2.0**-24 if found[name].dtype == "f4" else 0
        np.testing.assert_allclose(
            found[name].astype("f8"), x, rtol=rounding, atol=tolerance * size_of(x), err_msg=name
        )


def assert_same_bits(found, wanted):
    assert found.keys() == wanted.keys()
    for name, x in wanted.items():
        assert (found[name].dtype, found[name].shape) == (x.dtype, x.shape), name
        assert found[name].tobytes() == x.tobytes(), name


def routes(plan):
    """The ways in which a plan gets at its operands and statistics."""
    found = set()
    for each in plan["pass_list"]:
        what = each["what"]
        if what.startswith("find"):
            role = "operand" if what.startswith("find the ") else "statistic"
            whole_tiles = each["tiles"] == each["usable_ranks"]
            scope = "shared" if not each["write_bytes"] else "direct" if whole_tiles else "owned"
            found.add(f"{scope} {role}")
        found |= {"stage"} if what == "copy the input to scratch" else set()
        found |= {"blocks"} if what.endswith("in blocks") else set()
    return found
