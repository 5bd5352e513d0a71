"""Random chains of windows, selections and other steps, for the judge in programs.py."""

import random
import re
import warnings
from types import SimpleNamespace

import numpy as np
import xarray as xr
from program_lines import WRONG, Line, Writer, is_labelled
from program_model import Refused, magnitude
from programs import DIMS, Case, draw_layout, write_dataarray, write_ndarray
from scipy import ndimage, signal

MODULES = {"np": np, "xr": xr, "signal": signal, "ndimage": ndimage}


class WindowWriter(Writer):
    def size(self, length):
        return self.pick(2, 3, 5, self.dice.randint(1, min(length + 2, 40)))

    def rolling(self, x):
        dims = self.dice.sample(x.dims, min(x.ndim, self.pick(1, 1, 1, 2)))
        sizes = {d: self.size(x.sizes[d]) if len(dims) == 1 else self.pick(2, 3) for d in dims}
        options = self.pick("", ", center=True", ", min_periods=1", ", 2, True")
        return f"X.rolling({sizes}{options}).{self.word('sum mean var min max count median')}()"

    def labelled_window(self, x):
        dim = self.dim(x)
        return self.pick(
            *[self.rolling(x)] * 5,
            f"X.diff({dim!r})",
            f"X.shift({dim}={self.position(x.sizes[dim])})",
            f"X.cumsum({dim!r})",
            f"X.differentiate({dim!r}, {self.pick(1, 2)})",
            "X.values",
        )

    def design(self):
        edge = self.pick(0.5, 0.1, 0.02, 0.002)
        band = self.pick(f"{edge}", f"{edge}, 'high'", f"[{edge}, 0.7], 'band'")
        return f"signal.butter({self.pick(1, 2, 3)}, {band}, output='sos')"

    def window(self, x):
        if is_labelled(x):
            return self.labelled_window(x)
        axis = self.pick(self.axis(x), int(np.argmax(x.shape)))
        mode = f"mode={self.word('reflect constant nearest mirror wrap')!r}"
        size = self.size(x.shape[axis])
        return self.pick(
            f"signal.sosfilt({self.design()}, np.nan_to_num(X), {axis})",
            f"signal.sosfiltfilt({self.design()}, np.nan_to_num(X), {axis})",
            f"signal.filtfilt([1, 1], [1, {self.pick(0.5, -0.999)}], np.nan_to_num(X), {axis})",
            f"signal.lfilter(np.arange({size}) - 1.5, 1, X, {axis})",
            f"signal.decimate(np.nan_to_num(X), {size}, None, {self.word('iir fir')!r}, {axis})",
            f"signal.welch(X, nperseg={size + 1}, axis={axis})[1]",
            f"ndimage.gaussian_filter(X, {self.pick(0.6, 2)}, {mode}, axes={self.axes(x)})",
            f"ndimage.uniform_filter(np.nan_to_num(X), {size}, {mode}, axes={self.axes(x)})",
            f"np.cumsum(X, {axis})",
            f"np.gradient(X, axis={axis})",
            f"np.diff(X, {self.pick(1, 2)}, {axis})",
            f"xr.DataArray(X, dims={DIMS[: x.ndim]})",
        )

    def other(self, x):
        axis = self.dice.randrange(x.ndim)
        low, high, step = self.bounds(x.shape[axis])
        before = ":, " * axis
        centre = f"X.mean({x.dims[axis]!r})" if is_labelled(x) else f"X.mean({axis}, keepdims=True)"
        return self.pick(
            *[f"X[{before}{low}:{high}:{step}]"] * 3,
            f"X[{before}::{self.pick(7, 100, -150)}]",
            f"X[{before}{self.positions(x.shape[axis])}]",
            f"X[{before}{self.position(x.shape[axis])}]",
            "X.T",
            "abs(X) * 0.5",
            f"X - {centre}",
            f"X.max(axis={axis})",
        )

    def chain(self, name, arrays, volume):
        """A line with at least one window. Its error grows with the largest values on the way."""
        text = self.pick(*arrays)
        x = arrays[text].astype("f8")
        text, slack = f"{text}.astype(float)" if self.chance(0.3) else f"({text} * 1.0)", 0
        steps = [
            self.window,
            *self.dice.choices([self.window, self.other], k=self.pick(0, 1, 2, 3)),
        ]
        self.dice.shuffle(steps)
        for draw in steps:
            step = draw(x)
            before, x = x, eval(step, MODULES | {"X": x})
            if not 0 < x.size <= 3 * volume or not x.ndim or np.isnan(x).all():
                raise Refused("no array of a useful size")
            slack = max(slack, 1e-9 * magnitude(before), 1e-9 * magnitude(x))
            text = re.sub(r"\bX\b", f"({text})", step)
        labels = x if is_labelled(x) else None
        expected = SimpleNamespace(labels=labels, values=np.asarray(x), dtype="f8", slack=slack)
        return Line(f"{name} = ({text}).astype(float)", name, expected)


def draw_case(seed, volume, programs, budgets, author=WindowWriter):
    dice = random.Random(seed)
    dims = sorted(dice.sample(DIMS, dice.choice([1, 2, 2, 3, 3])), key=DIMS.index)
    shares = [dice.uniform(0.15, 1) for _ in dims]
    sizes = {dim: round(volume ** (share / sum(shares))) for dim, share in zip(dims, shares)}
    write = dice.choice([write_dataarray, write_ndarray])
    x, keys, described = write(dice, "a", sizes)
    format = dice.choice(["hdf5", "zarr2", "zarr3"])
    ranks = dice.choice([1, 1, 2, 3])
    case = Case({"a": keys}, {"a": described}, [], format, dice.choice(budgets), ranks)
    writer = author(dice, None, {}, "", volume, None)
    while len(case.programs) < programs:
        name = f"p{len(case.programs)}a"
        try:
            with warnings.catch_warnings(action="ignore"):
                line = writer.chain(name, {"a": x}, volume)
        except WRONG:
            continue
        case.programs.append([line])
        case.stored[name] = draw_layout(dice, line.expected.values.shape, format)
    return case
