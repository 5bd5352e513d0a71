"""Windows and filters give what SciPy and xarray give for the whole array, whatever the tiles."""

import re
import warnings

import numpy as np
import pytest
import xarray as xr
import zarr
from compute_lines import lines
from numpy.testing import assert_allclose, assert_array_equal
from programs import check
from test_properties import seeds
from window_lines import ARRAYS, CASES, FAIL_IN_THE_RUN, REFUSED
from window_programs import MODULES, draw_case


def python_gives(text, arrays):
    names = MODULES | arrays
    with warnings.catch_warnings(action="ignore"):
        exec(text, names)
    return names


def job_for(text, stored):
    inputs = {}
    for name in set(re.findall(r"\w+", text)) & set(ARRAYS):
        if isinstance(ARRAYS[name], np.ndarray):
            np.save(name, ARRAYS[name])
            inputs[name] = {"files": f"{name}.npy"}
        else:
            ARRAYS[name].to_dataset(name=name).to_netcdf(f"{name}.nc")
            inputs[name] = {"files": f"{name}.nc", "dataset": name}
    output = {"path": "out.zarr", "dataset": "{array}/result", "arrays": stored}
    return {"inputs": inputs, "compute": text, "output": output}


def compare(group, expected):
    found = np.asarray(group["result"][...])
    if isinstance(expected, xr.DataArray):
        assert group["result"].metadata.dimension_names == expected.dims
        assert set(group) == {"result", *expected.coords}
        for key, coordinate in expected.coords.items():
            assert_array_equal(group[key][...], coordinate)
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind != "f":
        return assert_array_equal(found, expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_allclose(found, expected, 0, scale * (1e-10 if expected.dtype == "f8" else 1e-5))


@pytest.mark.sanitize
@pytest.mark.parametrize("family", CASES)
def test_lines_mean_what_python_computes(mill, family):
    text, wanted = "w0 = w[0]\n", {}
    for number, case in enumerate(CASES[family]):
        statements = [side if "; " in side else f"r = {side}" for side in case.split(" => ")]
        result = python_gives(statements[-1], ARRAYS)["r"]
        parts = result if isinstance(result, tuple) else [result]
        names = [f"r{number}_{i}" for i in range(len(parts))]
        text += re.sub(r"\br =", ", ".join(names) + " =", statements[0]).replace("; ", "\n") + "\n"
        wanted |= {name: (case, part) for name, part in zip(names, parts)}
    mill.run(job_for(text, list(wanted)))
    faults = []
    for name, (case, expected) in wanted.items():
        try:
            compare(zarr.open_group(f"out.zarr/{name}", mode="r"), expected)
        except AssertionError as fault:
            faults.append(f"{case}\n{fault}")
    assert not faults, "\n\n".join(faults)


@pytest.mark.parametrize(
    "cases, verb, status", [(REFUSED, "plan", 2), (FAIL_IN_THE_RUN, "run", 1)], ids=["plan", "run"]
)
def test_what_cannot_be_done_is_explained(mill, cases, verb, status):
    for case in lines(cases):
        line, words = case.split(" => ")
        job = job_for(f"r = {line}\nunused = w", ["r"])
        assert words in mill(verb, mill.save(job), status=status).stderr, case


@pytest.mark.parametrize("seed", seeds(4))
def test_chains_on_small_arrays(mill, seed):
    check(mill, draw_case(f"small {seed}", [300, 20_000][seed % 2], 15, [None, "16MiB"]))


@pytest.mark.parametrize("seed", seeds(6))
def test_chains_beyond_the_budget(mill, seed):
    check(mill, draw_case(f"large {seed}", 400_000, 1, ["2MiB", "3MiB", "5MiB"]))
