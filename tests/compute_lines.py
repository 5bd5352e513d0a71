"""What the cases of `compute` in the other *_lines.py files share: arrays, and ways to write them.

A case is an expression, or statements that leave `r`. Where slabmill differs from Python on
purpose, `=>` is followed by the Python that gives its answer."""

import re

import numpy as np
import xarray as xr

rng = np.random.default_rng(14)
NAN, INF = np.nan, np.inf

NDARRAYS = {
    "f": rng.normal(1, 3, (4, 6)),
    "cube": rng.normal(0, 1, (3, 4, 5)),
    "single": np.array([[0.1, 0.5, -999.9], [1e20, NAN, -0.1]], "f4"),
    "odd": np.array([-INF, -2.5, -1, -0.0, 0, 0.5, 1.5, 2, INF, NAN]),
    "gaps": np.array([[1, NAN, 3, -2], [NAN] * 4, [NAN, 5, 5, NAN], [0, -1, 7, 2]]),
    "i": rng.integers(-9, 10, (4, 6)),
    "short": np.array([[-32768, -15, -1], [0, 25, 32767]], "i2"),
    "byte": np.array([0, 1, 7, 128, 200, 255], "u1"),
    "big": np.array([-(2**62) - 1, -1, 0, 2**53, 2**53 + 1, 2**62 + 1]),
    "huge": np.array([2**63 + 1, 2**64 - 1, 0, 2**53 + 1, 2**53 + 1, 2**63], "u8"),
    "m": rng.random((4, 6)) > 0.5,
    "z": np.array([[1 + 2j, 3], [-1j, 4 - 4j]], "c8"),
}

COORDINATES = {"t": [10, 20, 30], "lat": [60.0, 30.0, 0.0, -30.0], "area": ("lat", [1.0, 2, 4, 2])}
field = xr.DataArray(rng.normal(0, 2, (3, 4, 5)), COORDINATES, ["t", "lat", "lon"])
holes = field.copy(data=rng.normal(0, 2, field.shape)).where(rng.random(field.shape) > 0.2)
holes[:, 1, 2] = NAN
DATAARRAYS = {"a": field, "h": holes, "k": (3 * field[0].drop_vars("t").T).astype("i8")}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def each(words, *patterns):
    return [pattern.replace("@", word) for word in words for pattern in patterns]


def program(case):
    """The statements that leave a case's answer in `r`."""
    return case if " = " in case else f"r = {case}"


def write_inputs(text):
    """Stores the arrays that the lines may name, and gives the job's `inputs`."""
    inputs = {}
    for name in sorted(set(re.findall(r"\w+", text)) & {*NDARRAYS, *DATAARRAYS}):
        if name in NDARRAYS:
            np.save(name, NDARRAYS[name])
            inputs[name] = {"files": f"{name}.npy"}
        else:
            DATAARRAYS[name].to_dataset(name=name).to_netcdf(f"{name}.nc")
            inputs[name] = {"files": f"{name}.nc", "dataset": name}
    return inputs
