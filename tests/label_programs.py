"""Random lines with labels, dates, weights, fits and interpolation, among the other steps."""

import numpy as np
import xarray as xr
from pandas.errors import InvalidIndexError
from program_lines import Writer, is_labelled
from program_model import Model, Refused, Session, is_array, kind, words
from programs import write_dataarray

CALENDARS = words("standard proleptic_gregorian proleptic_gregorian julian noleap all_leap 360_day")
FIELDS = words("year quarter month day hour minute dayofweek dayofyear days_in_month")
# Their results are sums of their first operand's values.
LINEAR = words("weighted polyfit interp detrend")


def coordinates_for(dice, sizes):
    """Dates in any calendar, strings, floats that fall, and float32 ones that rise."""
    t, z, lat, lon = (np.arange(sizes.get(dim, 0)) for dim in ("t", "z", "lat", "lon"))
    start = dice.choice(["1999-12-27", "2000-02-25 18:00", "2023-11-30 12:00"])
    step = dice.choice(["D", "D", "6h", "11D", "90min", "MS"][: 6 if len(t) < 999 else 3])
    calendar = dice.choice(CALENDARS)
    times = xr.date_range(start, periods=len(t) or 1, freq=step, calendar=calendar, unit="ns")
    every = {
        "t": ("t", times),
        "z": ("z", np.array([f"level {7 * i % 1009}.{i}" for i in z], object)),
        "lat": ("lat", 60 - 0.25 * lat),
        "lon": ("lon", (0.1 * lon).astype("f4")),
        "weight": ("lat", 1.0 + lat % 3),
    }
    return {name: pair for name, pair in every.items() if pair[0] in sizes}


def input_writer():
    """As write_dataarray, for the inputs of one job, which share their coordinates."""
    shared = {}

    def write(dice, name, sizes):
        shared.update(shared or coordinates_for(dice, sizes))
        return write_dataarray(dice, name, sizes, shared)

    return write


def is_dates(x):
    return x.dtype.kind == "M" or hasattr(x.values.flat[0], "calendar")


def check_fit(x, dim, degree):
    if (x.count(dim) <= degree).any() and degree > 1 or not np.isfinite(x.fillna(0)).all():
        raise Refused("too few points for one polynomial, or an infinity")
    if not x.indexes[dim].is_unique or x[dim].isnull().any():
        raise Refused("points coincide, or are missing")


class LabelSession(Session):
    def apply(self, name, function, /, *args, **options):
        if name == "polyfit":
            check_fit(*args)
        if name == "detrend" and args[0].shape[options["axis"]] < 3:
            raise Refused("nothing is left but rounding errors")
        if name == "weighted" and kind(args[0]) == "b":
            raise Refused("xarray adds bools by or")
        if name == "interp" and np.isinf(args[0]).any():
            raise Refused("SciPy has two answers beside an infinity")
        if name in LINEAR and self.sign and is_array(args[0]):
            args = [self.disturbed(args[0]), *args[1:]]
        if name in ("eq", "ne") and kind(args[0]) == "O" and kind(args[1]) == "M":
            raise Refused("no date of cftime equals one of NumPy")
        if name in ("assign_coords", "DataArray"):  # whose integers are no operands
            return function(*args, **options)
        try:
            result = super().apply(name, function, *args, **options)
        except InvalidIndexError as error:
            raise Refused("a label is there twice") from error
        for labels in getattr(result, "coords", {}).values():
            if labels.dtype == object and labels.isnull().any():
                raise Refused("a string or a date of cftime is missing")
        return result


class LabelWriter(Writer):
    def __init__(self, dice, model, inputs, *others):
        super().__init__(dice, Model(inputs, LabelSession), inputs, *others)

    def date(self, x, dim):
        """One of the times, or a part of it."""
        text = str(x.indexes[dim][self.dice.randrange(x.sizes[dim])])
        return repr(text[: self.pick(4, 7, 7, 10, 10, 10, 13, 16, 19)])

    def label(self, x, dim, near=False):
        if is_dates(x[dim]):
            return self.date(x, dim)
        value = x[dim].values[self.dice.randrange(x.sizes[dim])]
        if isinstance(value, str):
            return repr(str(value))
        if np.isnan(value):
            raise Refused("a padded coordinate has no label there")
        return repr(round(float(value) + near * self.pick(0, 0.125, -0.05, 0.07, -3), 4))

    def labels(self, x, dim, near=False):
        return f"[{', '.join(self.label(x, dim, near) for _ in range(self.dice.randint(1, 5)))}]"

    def condition(self, x, dim):
        own, op = f"X[{dim!r}]", self.word("< <= > >= == !=")
        if not is_dates(x[dim]):
            label = self.label(x, dim, near=True)
            return self.pick(f"{own} {op} {label}", f"{own}.isin([{label}, {self.label(x, dim)}])")
        field = self.pick(*FIELDS)
        return self.pick(
            f"{own}.dt.{field} {op} {self.threshold(x[f'{dim}.{field}'])}",
            f"X['{dim}.season'] {op} {self.word('DJF MAM SON')!r}",
            f"{own}.dt.month.isin([12, 2, 3])",
            f"{own} {op} {own}.values[{self.position(x.sizes[dim])}]",
            f"{own} {op} np.datetime64({self.date(x, dim).replace(' ', 'T')})",
        )

    def selection(self, x, dim):
        ends = [self.pick(self.label(x, dim, near=True), "None", self.label(x, dim)) for _ in "ab"]
        method = f"method={self.word('nearest nearest ffill bfill')!r}"
        return self.pick(
            f"X.sel({dim}={self.label(x, dim)}, drop={self.chance(0.3)})",
            f"X.sel({dim}={self.labels(x, dim)})",
            f"X.sel({dim}=slice({ends[0]}, {ends[1]}))",
            f"X.sel({dim}=slice({ends[0]}, {ends[1]}, {self.word('None 2 -1')}))",
            f"X.sel({dim}={self.pick(self.label, self.labels)(x, dim, near=True)}, {method})",
            f"X.sel({dim}={self.condition(x, dim)})",
            f"X.where({self.condition(x, dim)}, drop=True)",
        )

    def labelling(self, x, dim):
        other, length = self.pick(*sorted(x.coords)), x.sizes[dim]
        return self.pick(
            f"X.sortby({self.pick(dim, other, [other, dim])!r}, ascending={self.chance(0.5)})",
            f"X.rename({other}={self.word('u v w')!r})",
            f"X.drop_vars({other!r})",
            f"X.assign_coords({dim}=np.arange({length}) * {self.word('3 -1 0.5')} + 1)",
            f"X.assign_coords(k=({dim!r}, np.arange({length}) % 3), s='one')",
            f"X.assign_coords(m=X['{dim}.{self.pick(*FIELDS, 'season')}'])",
            f"X * X[{dim!r}].dt.{self.pick(*FIELDS)}",
            f"xr.DataArray(X.values, dims={x.dims}, coords={{{dim!r}: X[{dim!r}].values}})",
        )

    def computing(self, x, dim):
        weights = f"xr.DataArray(np.arange({x.sizes[dim]}) % 4 * 0.5, dims={dim!r})"
        dims = self.pick(dim, [x.dims[a] for a in self.axes(x)], None)
        degree = self.pick(0, 1, 1) if is_dates(x[dim]) else self.pick(0, 1, 1, 2)
        bare = f"X.drop_vars({[name for name in sorted(x.coords) if name not in x.dims]})"
        targets = self.pick(self.label, self.labels, self.labels)(x, dim, near=True)
        return self.pick(
            f"X.weighted({weights}).{self.word('sum mean mean std var')}({dims!r})",
            f"X.polyfit({dim!r}, {degree}).polyfit_coefficients",
            f"{bare}.interp({dim}={targets}, method={self.word('linear linear nearest')!r})",
            f"signal.detrend(X.fillna(1), axis={self.axis(x)})",
        )

    def shape(self, x):
        if not is_labelled(x) or not x.indexes or self.chance(0.15):
            return super().shape(x)
        family = self.pick(self.selection, self.selection, self.labelling, self.computing)
        return family(x, self.pick(*x.indexes))
