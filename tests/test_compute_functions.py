"""Every function of `compute` gives what Python's `exec` of the same lines gives."""

import re
import subprocess
import warnings

import elementwise_lines
import numpy as np
import pytest
import reduction_lines
import shape_lines
import xarray as xr
import zarr
from compute_lines import DATAARRAYS, NDARRAYS, program, write_inputs
from group_lines import CASES as GROUP_CASES
from label_lines import CASES as LABEL_CASES
from support import PROGRAM, ROOT
from window_lines import CASES as WINDOW_CASES

pytestmark = pytest.mark.sanitize

CASES = elementwise_lines.CASES | shape_lines.CASES | reduction_lines.CASES


def python_gives(case):
    names = {"np": np, "xr": xr} | {k: x.copy() for k, x in (NDARRAYS | DATAARRAYS).items()}
    with warnings.catch_warnings(action="ignore"):
        exec(program(case.split(" => ")[-1]), names)
    return names["r"] if isinstance(names["r"], xr.DataArray) else np.asarray(names["r"])


def compare(group, expected):
    stored = group["result"]
    found = np.asarray(stored[...])
    if isinstance(expected, xr.DataArray):
        assert (stored.metadata.dimension_names or ()) == expected.dims
        assert set(group) == {"result", *expected.coords}
        for key, coordinate in expected.coords.items():
            np.testing.assert_array_equal(group[key][...], coordinate)
        expected = expected.values
    else:
        assert list(group) == ["result"]
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        tolerance = 50 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("family", CASES)
def test_lines_mean_what_python_computes(mill, family):
    cases = {f"r{number}": case for number, case in enumerate(CASES[family])}
    text = "".join(
        re.sub(r"\br\b", name, program(case.split(" => ")[0])) + "\n"
        for name, case in cases.items()
    )
    output = {"path": "out.zarr", "dataset": "{array}/result", "arrays": list(cases)}
    job = {"inputs": write_inputs(text), "compute": text, "output": output}
    mill.run(job, ranks=2 if family in ("indexing", "reductions") else 1)
    faults = []
    for name, case in cases.items():
        try:
            compare(zarr.open_group(f"out.zarr/{name}", mode="r"), python_gives(case))
        except AssertionError as fault:
            faults.append(f"{case}\n{fault}")
    assert not faults, "\n\n".join(faults)


@pytest.fixture(scope="module")
def table():
    """The parameters of each name in the program's table."""
    lister = PROGRAM.parents[1] / "tests" / "list_functions"
    if not lister.exists():
        pytest.skip("the program is not in a build folder")
    rows = subprocess.run(lister, capture_output=True, text=True, check=True).stdout.splitlines()
    pairs = [(name, row.split("\t")[1]) for row in rows for name in row.split("\t")[0].split()]
    assert len(dict(pairs)) == len(pairs), "a name has two rows"
    return dict(pairs)


def test_every_function_has_a_case(table):
    text = "\n".join(case.split(" => ")[0] for cases in CASES.values() for case in cases)
    text += "\n".join(case for cases in LABEL_CASES.values() for case in cases)
    text += "\n".join(case for cases in WINDOW_CASES.values() for case in cases)
    text += "\n".join(case for cases in GROUP_CASES.values() for case in cases)
    spelled = {name: re.sub(r"^(ndarray|[A-Z]\w+)\.", r"(?<!np)[.]", name) for name in table}
    assert [name for name in table if not re.search(rf"{spelled[name]}\b", text)] == []


def test_the_manual_lists_the_table(table):
    page = (ROOT / "docs/functions.md").read_text()
    section = page[page.index("\n## Functions") : page.index("\n## Where slabmill differs")]
    listed = {
        name: parameters
        for names, parameters in re.findall(r"^\| (`.*?) \| (?:`(.*?)` )?\|", section, re.M)
        for name in re.findall("`(.*?)`", names)
    }
    assert listed == table
