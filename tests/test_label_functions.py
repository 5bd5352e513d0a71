"""The functions of labels give the values, dimensions and coordinates that xarray does."""

import re
import warnings

import numpy as np
import pytest
import xarray as xr
from climate import load, save
from compute_lines import program
from label_lines import ARRAYS, CASES
from scipy import signal

pytestmark = pytest.mark.sanitize


def write_inputs(text):
    """Gives the job's `inputs`, and the arrays as xarray opens them."""
    names = sorted(set(re.findall(r"\w+", text)) & set(ARRAYS))
    files = {name: save(ARRAYS[name].to_dataset(name=name), f"{name}.nc") for name in names}
    inputs = {name: {"files": path, "dataset": name} for name, path in files.items()}
    return inputs, {name: load(path)[name] for name, path in files.items()}


def python_gives(case, arrays):
    names = {"np": np, "xr": xr, "signal": signal} | arrays
    with warnings.catch_warnings(action="ignore"):
        exec(program(case.split(" => ")[-1]), names)
    return names["r"]


def assert_values(found, expected, name):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape, name
    if expected.dtype.kind in "biuf":
        assert found.dtype == expected.dtype, name
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected.astype(found.dtype), name)
    else:
        tolerance = 1e-6 if expected.dtype == "f4" else 1e-9
        np.testing.assert_allclose(found, expected, rtol=tolerance, err_msg=name)


def compare(found, expected):
    assert_values(found, expected, "values")
    if not isinstance(expected, xr.DataArray):
        assert not found.coords
        return
    assert (found.dims, set(found.coords)) == (expected.dims, set(expected.coords))
    for key, coordinate in expected.coords.items():
        wanted = coordinate.variable.transpose(*found.dims, missing_dims="ignore")
        assert found[key].dims == wanted.dims, key
        assert_values(found[key], wanted, key)


@pytest.mark.filterwarnings("ignore:Polyfit may be poorly conditioned")
@pytest.mark.parametrize("family", CASES)
def test_lines_mean_what_xarray_computes(mill, family):
    cases = {f"r{number}": case for number, case in enumerate(CASES[family])}
    text = "".join(
        re.sub(r"\br\b", name, program(case.split(" => ")[0])) + "\n"
        for name, case in cases.items()
    )
    inputs, arrays = write_inputs(text)
    output = {"path": "out.zarr", "dataset": "{array}/result", "arrays": list(cases)}
    ranks = 3 if family in ("fits", "interpolation") else 1
    messages = mill.run({"inputs": inputs, "compute": text, "output": output}, ranks=ranks).stderr
    assert "warning" not in messages
    faults = []
    for name, case in cases.items():
        try:
            found = load("out.zarr", group=name, consolidated=False)["result"]
            compare(found, python_gives(case, arrays))
        except (AssertionError, ValueError, TypeError, KeyError) as fault:
            faults.append(f"{case}\n{fault!r}")
    assert not faults, "\n\n".join(faults)
