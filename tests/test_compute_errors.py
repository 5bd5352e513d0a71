"""Lines that Python cannot run, or that slabmill cannot, are refused with their place."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from compute_lines import DATAARRAYS, NDARRAYS, lines, program, write_inputs

# A ¦ stands before the column that the message gives.
FAIL_IN_PYTHON = r"""
    a.¦groupby("time.month") => no coordinate
    a.¦groupby(f) => the name of one coordinate, or a DataArray
    a.groupby("area") ¦- a => a DataArray that has their dimension "area"
    a.groupby("lat") ¦+ 1 => groups go only with a DataArray
    a.¦groupby_bins("lat", [0, 30, 10]) => must rise, but 10 follows 30
    a.¦groupby_bins("lat", [70, 80]) => no position is in any group
    a.¦resample(t="M") => the frequency must be one of
    a.¦resample(t="MS") => holds no dates
    a.¦coarsen(lon=2).mean() => blocks of 2 do not fill the dimension "lon"
    np.¦quantile(f, 50) => q must be from 0 to 1, not 50
    np.¦quantile(m, 0.5) => bools have no values between them
    np.¦histogram(f, 3, (2, 1)) => range must be finite and rise
    np.¦histogram(f, weights=byte) => must have the shape
    cube + ¦cub => the name "cub" is not defined; did you mean "cube"?
    ¦sqrt(f) => did you mean "np.sqrt"?
    np.¦sqtr(f) => slabmill does not have np.sqtr; did you mean "sqrt"?
    f.¦isel(t=0) => an ndarray (4, 6) of float64 has no isel; only a DataArray has
    a.¦reshape(-1) => has no reshape; its .values has
    a.¦lats => no such coordinate; did you mean "lat"?
    a¦["height"] => (t: 3, lat: 4, lon: 5) has no coordinate "height"
    f.sum(¦axes=0) => did you mean "axis"?
    f.sum(0, ¦axis=0) => axis is given twice
    np.¦roll(f) => the argument shift of (a, shift, axis=None) is missing
    np.¦eye(2, 2, 0, int, 5) => too many arguments
    f.¦shape() => a tuple of 2 cannot be called
    f ¦+ cube => (4, 6) and (3, 4, 5) cannot be broadcast
    f ¦* f.mean => an operand must be an array, a number or a list of them, not a function
    m ¦- m => use ^
    ¦-m => use ~
    ¦~f => has no bits to invert
    f > 0 ¦& f => bit operations need bools or integers
    big ¦| huge => of a common type
    byte ¦& 256 => 256 does not fit uint8
    i ¦** -1 => integers have no negative powers
    1 ¦/ 0 => cannot be divided by 0
    10.0 ¦** 400 => no real number that a float can hold
    1 ¦<< -1 => negative count
    [1] ¦+ (2,) => + cannot stand between a list of 1 and a tuple of 1
    [1, 2]¦[2] => index 2 is out of bounds for a list of 2
    a.sizes¦["x"] => the dict has no key "x"
    ¦len(3) => 3 has no len
    ¦int(np.nan) => cannot become an int
    ¦p, r = cube => (3, 4, 5) of float64 cannot be unpacked into 2 names
    np.¦array([[1, 2], [3]]) => the shapes (2,) and (1,) differ
    np.¦uint8(-1) => -1 does not fit uint8
    f.¦astype("float33") => dtype must be a type of numbers
    np.¦arange(0, 1, 0) => endless
    f¦[4] => index 4 is out of bounds for axis 0 of the shape [4, 6]
    f¦[:, [0, -7]] => index -7 is out of bounds for axis 1
    f¦[0, 0, 0] => too many indices for the shape (4, 6)
    f¦[..., ...] => only one ...
    f¦[1.0] => an index must be an integer, not the float 1
    f¦[odd] => an index must hold integers or bools
    f¦[::0] => step cannot be 0
    f¦[m[0]] => the mask (6,) does not match the shape (4, 6)
    a¦[None] => use expand_dims
    a.¦isel(lng=0) => there is no dimension "lng" in (t: 3, lat: 4, lon: 5)
    r = f; r¦[0] = odd => the value's shape (10,) cannot be broadcast to the selection's, [6]
    r = byte; r¦[0] = 300 => 300 does not fit uint8
    r = i; r¦[m] *= 0.5 => the result is float64, and cannot be put into int64
    r = k; r¦[0] = a => cannot be broadcast to (lat: 4)
    r = (1, 2); r¦[0] = 1 => only an array can be assigned into
    f.¦sum(2) => axis 2 is out of bounds for the shape (4, 6)
    f.¦sum((0, -2)) => axis 0 is given twice
    f.¦sum([0, 1]) => axis must be an integer or a tuple
    a¦[:, (0, 1)] => a list, not a tuple
    np.¦take(a, 0, 1) => use isel
    xr.¦full_like(a, k) => fill_value must be one value
    r = f; r¦[0, 0] = [1] => has more axes than the selection
    a.¦sum(0) => must be given by its name
    a.¦sum("t", axis=0) => give dim or axis, not both
    f.¦argmax((0, 1)) => axis must be one axis or None
    a.¦idxmax("lon") => "lon" has no coordinate
    np.¦argmax(a, 0) => does not work on a DataArray
    np.¦average(f, weights=byte) => the weights (6,) must have the shape (4, 6)
    np.¦cov(cube) => 1-D or 2-D
    xr.¦cov(f, f) => da_a must be a DataArray
    f.¦reshape(5, -1) => the shape (4, 6) cannot be reshaped to (5, -1)
    cube.¦transpose(0, 1) => give all axes of the shape (3, 4, 5)
    a.¦transpose("t") => give all dimensions
    f.¦squeeze(0) => longer than 1
    np.¦stack([f, cube]) => the shapes (4, 6) and (3, 4, 5) differ
    np.¦pad(f, -1) => a width must be 0 or more
    xr.¦DataArray(f, dims="x") => one name for each axis of the shape (4, 6)
"""

BEYOND_SLABMILL = r"""
    a[0].¦groupby(a.t) => must have some of the dimensions of
    np.¦quantile(f, 0.5, method="nearest") => method must be
    np.¦histogram(f, "auto") => a count, or at least two edges
    np.¦fft.fft(f) => slabmill does not have np.fft
    np.sum(f, ¦where=m) => the option "where" is not among those that slabmill has here
    np.¦pad(f, 1, "linear_ramp") => mode must be one of "constant", "edge"
    np.linalg.¦norm(f, 2) => for a matrix
    f¦[[0, 1], [0, 1]] => only one list or mask
    a.¦isel(t=a.argmax("t")) => must run along it alone
    f¦[2:2] => the selection is empty along axis 0 of the shape (4, 6)
    a¦[:, a.lat > 90] => the selection is empty along "lat"
    np.¦zeros(0) => no array can be empty
    i ¦// 0 => integers cannot be divided by 0
    np.¦where(m, byte, -1) => -1 does not fit uint8
    [1, 2] ¦* i.max() => to multiply a list
    z ¦+ 1 => can be selected, moved and stored, but not computed with
    2 ¦** 200 => beyond 2**126
    (-8) ¦** 0.5 => no real number
    np.¦swapaxes(a, 0, 1) => does not work on a DataArray
"""

TOO_LARGE = r"""
    [0] ¦* 10**12 => does not fit resources.memory
    np.arange(10**12)¦[np.arange(10**12) > 5] => is computed while planning
    np.¦zeros((10**9, 10**9)) => too large
"""

FAIL_IN_THE_RUN = r"""
    np.¦histogram(gaps)[0] => the range of the histogram is not finite
    big ¦* 4 => .
    i ¦// (i - i) => .
    odd.¦astype(int) => .
    np.¦nanargmax(gaps, 1) => a slice has only NaN
    np.¦average(f, 0, [1, -1, 2, -2]) => the weights sum to 0
    np.¦cov(f, aweights=f[0] - 99) => a weight is negative
"""


def refusal(mill, case, command="plan", status=2):
    """Checks the place and the words of the message, and gives its first line."""
    marked, words = case.split(" => ")
    marked = program(marked)
    text = marked.replace("¦", "")
    head = yaml.safe_dump({"inputs": write_inputs(text)}) if write_inputs(text) else ""
    Path("job.yaml").write_text(f"output: {{path: out.h5}}\ncompute: |\n  {text}\n{head}")
    message = mill(command, "job.yaml", status=status).stderr
    assert f"job.yaml:3:{marked.index('¦') + 3}: " in message, case
    assert words in message, case
    assert message.count("error:") == 1
    assert not Path("out.h5").exists()
    return message


def run_in_python(case):
    names = {"np": np, "xr": xr} | {k: x.copy() for k, x in (NDARRAYS | DATAARRAYS).items()}
    with warnings.catch_warnings(action="ignore"):
        exec(program(case.split(" => ")[0].replace("¦", "")), names)


@pytest.mark.parametrize("case", lines(FAIL_IN_PYTHON))
def test_what_python_refuses(mill, case):
    with pytest.raises(
        (ArithmeticError, AttributeError, LookupError, NameError, TypeError, ValueError)
    ):
        run_in_python(case)
    refusal(mill, case)


@pytest.mark.parametrize("case", lines(BEYOND_SLABMILL))
def test_what_slabmill_lacks_is_refused(mill, case):
    run_in_python(case)
    assert "did you mean" not in refusal(mill, case)


@pytest.mark.parametrize("case", lines(TOO_LARGE))
def test_planning_stays_in_its_budget(mill, case):
    refusal(mill, case)


@pytest.mark.parametrize("case", lines(FAIL_IN_THE_RUN))
def test_what_depends_on_values_fails_the_run(mill, case):
    refusal(mill, case, "run", status=1)


def test_the_line_is_quoted_with_a_mark(mill):
    message = refusal(mill, "f ¦+ cube => broadcast")
    assert re.search(r"^( +)r = f \+ cube\n\1      \^$", message, re.M)


def test_times_are_no_numbers(mill):
    days = xr.date_range("2001-01-01", periods=3)
    xr.Dataset({"x": ("time", [3.0, 9.0, 4.0])}, {"time": days}).to_netcdf("x.nc")
    job = {"input": {"files": "x.nc"}, "output": {"path": "out.nc"}}
    for line in "y = x.time + 1", "y = x.time.values > 1", "y = x.time.astype(int)":
        message = mill("plan", mill.save(job | {"compute": line}), status=2).stderr
        assert ("dates cannot be compared" if ">" in line else "holds times") in message
    mill.run(job | {"compute": "peak, last = x.idxmax(), x.time.max()"})
    with xr.open_dataset("out.nc") as found:
        assert (found["peak"], found["last"]) == (days[1], days[2])
