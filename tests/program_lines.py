"""Random lines of `compute`. A step is an expression in `X`, drawn for the array that X holds.
Many are wrong, and only those that Python accepts are kept."""

import ast
import math
import re
from dataclasses import dataclass

import numpy as np
import xarray as xr
from program_model import SMOOTH, Expected, Refused, kind, words

# What NumPy and xarray raise for a line that makes no sense.
WRONG = (Refused, ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
WRONG += (NotImplementedError,)
SMALL = 20_000  # values in an array that may decide a shape


@dataclass
class Line:
    text: str
    name: str  # that it assigns to
    expected: Expected


def is_labelled(x):
    return isinstance(x, xr.DataArray)


def is_dull(x):
    return x.dtype == bool or np.isnan(x).all() or (x == x.flat[0]).all()


def broadcast_size(x, y):
    """Or 0 if they do not go together."""
    if is_labelled(x) and is_labelled(y):
        agree = all(y.sizes.get(d, n) == n for d, n in x.sizes.items())
        return agree * math.prod({**x.sizes, **y.sizes}.values())
    try:
        return math.prod(np.broadcast_shapes(x.shape, y.shape))
    except ValueError:
        return 0


class Writer:
    """Writes one program, whose names begin with `prefix`. Its inputs have about `volume`
    values. `weights` are those of elementwise steps, shapes, reductions and products."""

    def __init__(self, dice, model, inputs, prefix, volume, weights):
        self.dice, self.model, self.prefix = dice, model, prefix
        self.least, self.most = volume // 8 if volume > SMALL else 0, max(3 * volume, 2000)
        self.weights = weights
        self.names, self.own = list(inputs), []

    def pick(self, *items):
        return self.dice.choice(items)

    def word(self, text):
        return self.dice.choice(words(text))

    def chance(self, p):
        return self.dice.random() < p

    def value(self, name):
        return self.model.exact.names[name]

    # ---- Operands and options

    def number(self, whole=False):
        if whole or self.chance(0.4):
            return self.word("1 2 3 7 40 -2 -5")
        return self.word("0.5 2.5 -1.25 0.375 12.75 -0.125 1e2")

    def threshold(self, x):
        values = np.asarray(x).flat
        value = float(values[self.dice.randrange(x.size)])
        return repr(round(value * 8) / 8 + self.pick(0, 0.0625) if abs(value) < 1e4 else 1.5)

    def axis(self, x):
        return self.dice.randrange(-x.ndim, x.ndim)

    def axes(self, x):
        return tuple(self.dice.sample(range(x.ndim), self.dice.randint(1, x.ndim)))

    def dim(self, x):
        return self.pick(*x.dims)

    def position(self, length):
        return self.dice.randrange(-length, length)

    def positions(self, length):
        return [self.position(length) for _ in range(self.dice.randint(1, min(length + 2, 12)))]

    def bounds(self, length):
        low = self.dice.randint(0, length // 3)
        high = length - self.dice.randint(0, length // 3)
        step = self.pick(None, None, None, 2, 3, -1, -2)
        if step and step < 0:
            return high - 1, low or None, step
        return self.pick(low, None, low - length), self.pick(high, None, length + 3), step

    def small_value(self, length):
        return self.pick(
            f"np.arange({length})",
            f"np.arange(1, {2 * length + 1}, 2.0)",
            f"np.linspace(-1, {self.number()}, {length})",
            f"np.ones({length}, dtype=np.{self.word('float32 int16 float64')})",
            f"np.full({length}, {self.number()})",
            f"np.array({[self.dice.randint(1, 9) for _ in range(length)]})"
            if length < 30
            else f"np.zeros({length})",
        )

    def partner(self, x):
        """An array that broadcasts with X."""
        names = [n for n in self.names if 0 < broadcast_size(x, self.value(n)) <= self.most]
        names = [n for n in names if self.value(n) is not x or self.chance(0.2)]
        if names and self.chance(0.6):
            return self.pick(*names)
        if not x.ndim:
            return self.pick("X", "np.pi", "np.e")
        reduction = self.word("mean mean max min std sum")
        if is_labelled(x):
            return self.pick(
                f"X.{reduction}({self.dim(x)!r})",
                f"X[{self.pick(*sorted(x.coords), *x.dims)!r}]",
                f"X.isel({self.dim(x)}=0, drop={self.chance(0.5)})",
                f"X.roll({self.dim(x)}=1)",
                self.pick("X.T", f"X.sizes[{self.dim(x)!r}]", "xr.ones_like(X)"),
                self.small_value(x.shape[-1]),
            )
        return self.pick(
            f"X.{reduction}(axis={self.axis(x)}, keepdims=True)",
            f"X.{reduction}()",
            f"X[{self.position(len(x))}]",
            f"np.flip(X, {self.axis(x)})",
            f"np.{self.word('ones zeros')}_like(X)",
            self.pick("len(X)", "X.size", "X.ndim", "X.shape[-1]"),
            self.small_value(x.shape[-1]),
        )

    def operand(self, x):
        return self.number() if self.chance(0.3) else self.partner(x)

    def test(self, x):
        if kind(x) == "b" and self.chance(0.7):
            return "X"
        bound = self.threshold(x) if self.chance(0.6) else self.partner(x)
        return f"(X {self.word('< <= > >= < > == !=')} {bound})"

    # ---- Elementwise

    def arithmetic(self, x):
        op = self.word("+ + - - - * * / / // %")
        if is_labelled(x) and x.ndim and self.chance(0.1):
            return f"X {op} X.{self.word('mean max')}(axis={self.axis(x)}, keepdims=True)"
        operand = self.operand(x)
        function = self.word("add subtract multiply divide mod hypot arctan2")
        return self.pick(
            f"X {op} {operand}",
            f"X {op} {operand}",
            f"{operand} {op} X",
            f"X {op} {operand} {self.word('+ - * /')} {self.operand(x)}",
            f"np.{function}(X, {operand})",
            self.pick("-X", "X ** 2", "-X ** 3", "abs(X) ** 0.5", "1.01 ** X", "np.power(X, 2)"),
        )

    def function(self, x):
        if self.chance(0.5):
            return f"np.{self.pick(*SMOOTH)}({self.pick('X', 'X / 64', 'abs(X)')})"
        function = self.word("abs sign square floor ceil rint round isnan isfinite isinf copy")
        return self.pick(f"np.{function}(X)", f"np.{function}(X)", "X.round(1)", "X.copy()")

    def choice(self, x):
        low, high = sorted([self.threshold(x), self.threshold(x)], key=float)
        values = [int(float(self.threshold(x))) for _ in range(3)]
        steps = [
            f"np.{self.word('minimum maximum fmin fmax')}(X, {self.operand(x)})",
            self.pick(f"X.clip({low}, {high})", f"np.clip(X, {low}, None)", f"X.clip(max={high})"),
            f"np.where({self.test(x)}, X, {self.pick(self.operand(x), 'np.nan')})",
            self.pick("np.nan_to_num(X)", f"np.nan_to_num(X, nan={self.number()})"),
            f"np.isin(X, {values})",
            self.test(x),
        ]
        if is_labelled(x):
            steps += [
                f"X.where({self.test(x)})",
                f"X.where({self.test(x)}, {self.operand(x)})",
                f"xr.where({self.test(x)}, {self.operand(x)}, X)",
                f"X.fillna({self.number()})",
                self.pick("X.isnull()", "X.notnull()", f"X.isin({values})"),
            ]
        return self.pick(*steps)

    def logic(self, x):
        if kind(x) in "iu" and self.chance(0.6):
            return self.pick(
                f"X {self.word('& | ^')} {self.pick('5', '96', self.partner(x))}",
                f"X {self.word('<< >>')} {self.pick(1, 3)}",
                "~X",
            )
        a, b = self.test(x), self.test(x)
        return self.pick(
            f"{a} {self.word('& | ^')} {b}",
            f"~{a} | {b} & {self.test(x)}",
            f"np.logical_{self.word('and or xor')}({a}, {b})",
            f"{a} * {self.operand(x)}",
        )

    def cast(self, x):
        dtype = self.word("float32 float32 float64 int16 int32 int64 uint8")
        return f"X.astype({self.pick(repr(dtype), f'np.{dtype}', 'float', 'int', 'bool')})"

    def elementwise(self, x):
        if kind(x) == "b":
            return self.pick(self.logic, self.cast)(x)
        steps = [self.arithmetic, self.function, self.choice, self.logic, self.cast]
        return self.dice.choices(steps, [8, 3, 4, 2, 1])[0](x)

    # ---- Shapes

    def subscript(self, x):
        items = []
        for length in x.shape[: self.dice.randint(1, x.ndim)]:
            part = ":".join("" if n is None else str(n) for n in self.bounds(length))
            items.append(self.pick(":", part, part, str(self.position(length))))
        at = self.dice.randrange(len(items))
        if self.chance(0.25):
            items[at] = str(self.positions(x.shape[at]))
        elif self.chance(0.15) and x.size < SMALL:
            row = ", ".join(":" if a == at else "0" for a in range(x.ndim))
            items[at] = f"X[{row}] > {self.threshold(x)}"
        elif self.chance(0.2) and len(items) == x.ndim:
            items[at] = "..."
        if not is_labelled(x) and self.chance(0.15):
            items.insert(self.dice.randint(0, len(items)), self.pick("None", "np.newaxis"))
        return f"X[{', '.join(items)}]"

    def reshape(self, x):
        a, shape = self.dice.randrange(x.ndim), list(x.shape)
        factors = [n for n in range(2, min(shape[a], 100)) if shape[a] % n == 0]
        if factors and self.chance(0.6):
            factor = self.pick(*factors)
            shape[a : a + 1] = self.pick([factor, -1], [shape[a] // factor, factor])
        else:
            shape[a : a + 2] = [self.pick(-1, math.prod(shape[a : a + 2]))]
        return self.pick(f"X.reshape({tuple(shape)})", f"np.reshape(X, {shape})", "X.ravel()")

    def twin(self, x):
        """An array of X's shape."""
        alike = [n for n in self.names if self.value(n).shape == x.shape]
        return self.pick(*alike, "X", "X > 0" if kind(x) == "b" else "X * 2")

    def padding(self, x):
        mode = self.word("constant constant edge reflect symmetric wrap")
        fill = ", constant_values=3" if mode == "constant" and self.chance(0.6) else ""
        return f"mode={mode!r}{fill}"

    def width(self):
        return self.dice.randint(0, 4), self.dice.randint(0, 4)

    def numpy_shape(self, x):
        a, b = self.axis(x), self.axis(x)
        length, order = x.shape[a], tuple(self.dice.sample(range(x.ndim), x.ndim))
        part = self.pick(self.position(length), self.positions(length))
        steps = [
            self.subscript,
            self.subscript,
            self.reshape,
            self.reshape,
            self.pick(f"np.take(X, {part}, axis={a})", f"np.delete(X, {part}, {a})"),
            self.pick("X.T", f"X.transpose{order}", f"np.transpose(X, {order})"),
            self.pick(f"np.swapaxes(X, {a}, {b})", f"np.moveaxis(X, {a}, {b})"),
            self.pick("X.squeeze()", f"np.expand_dims(X, {a})", f"np.flip(X, {a})", "np.flip(X)"),
            f"np.roll(X, {self.position(2 * length)}{self.pick(f', {a}', f', axis={a}', '')})",
            f"np.pad(X, {self.pick(1, [self.width() for _ in x.shape])}, {self.padding(x)})",
            f"np.{self.word('concatenate stack')}([X, {self.twin(x)}], axis={a})",
            f"np.{self.word('hstack vstack concatenate')}((X, {self.twin(x)}, X))",
        ]
        if x.size < 200:
            steps += [self.pick("np.diag(X)", "np.outer(X, X)", "X * np.eye(len(X))")]
        step = self.pick(*steps)
        return step(x) if callable(step) else step

    def xarray_shape(self, x):
        dim = self.dim(x)
        length, order = x.sizes[dim], self.dice.sample(x.dims, x.ndim)
        part = self.pick(self.position(length), self.positions(length), slice(*self.bounds(length)))
        return self.pick(
            self.subscript(x),
            f"X.isel({dim}={part})",
            self.pick(f"X.isel({{{dim!r}: {part}}}, drop=True)", f"X[{{{dim!r}: {part}}}]"),
            f"X.isel({dim}=X[{dim!r}] > {self.threshold(x[dim])})",
            self.pick("X.T", f"X.transpose{tuple(order)}", f"X.transpose(..., {dim!r})"),
            self.pick("X.squeeze()", "X.expand_dims('e')", "X.expand_dims(e=2)", "X.values"),
            f"X.roll({dim}={self.position(2 * length)}, roll_coords={self.chance(0.5)})",
            f"X.pad({dim}={self.width()}, {self.padding(x)})",
            f"xr.concat([X, {self.twin(x)}], {self.pick(dim, dim, 'run')!r})",
        )

    def shape(self, x):
        return (self.xarray_shape if is_labelled(x) else self.numpy_shape)(x)

    # ---- Reductions

    def numpy_reduction(self, x):
        name = self.word("sum sum mean mean std var min max any all argmin argmax")
        axis = self.axis(x)
        axes = self.pick(None, axis, axis, axis, axis if "arg" in name else self.axes(x))
        options = f"axis={axes}" + self.pick("", "", ", keepdims=True")
        if self.chance(0.2):
            weights = f"np.arange(1, {x.shape[axis] + 1})"
            return self.pick(
                f"np.{self.word('ptp count_nonzero average')}(X, {options})",
                f"np.average(X, axis={axis}, weights={weights})",
                f"np.trapezoid(X, {self.pick('dx=0.5', f'x={weights} ** 2')}, axis={axis})",
                f"np.linalg.norm(X, axis={self.pick(axis, None)})",
            )
        if name in ("std", "var"):
            options += self.pick("", ", ddof=1")
        skips = "nan" if name not in ("any", "all") and self.chance(0.7) else ""
        return self.pick(f"X.{name}({options})", f"np.{skips}{name}(X, {options})")

    def xarray_reduction(self, x):
        name = self.word("sum mean mean std var min max count any all argmin argmax idxmin idxmax")
        dim = repr(self.dim(x))
        several = [] if name[:3] in ("arg", "idx") else [[x.dims[a] for a in self.axes(x)], None]
        options = f"{self.pick('', 'dim=')}{self.pick(dim, dim, *several)}"
        if name not in ("count", "any", "all"):
            options += self.pick("", "", "", ", skipna=False")
        if name in ("std", "var", "sum"):
            options += self.pick("", ", min_count=2" if name == "sum" else ", ddof=1")
        return f"X.{name}({options})"

    def reduction(self, x):
        as_xarray = is_labelled(x) and self.chance(0.9)
        return (self.xarray_reduction if as_xarray else self.numpy_reduction)(x)

    def product(self, x):
        if is_labelled(x) and self.chance(0.7):
            dims = self.pick(self.dim(x), [x.dims[a] for a in self.axes(x)])
            name, ddof = self.pick(("corr", ""), ("cov", ""), ("cov", ", ddof=0"))
            return f"xr.{name}(X, {self.partner(x)}, {dims!r}{ddof})"
        matrix = "X.values" if is_labelled(x) and x.ndim > 2 else "X"
        if x.ndim > 2:
            matrix += f".reshape({len(x)}, -1)"
        counts = {"": len(x), ", rowvar=False": x.size // len(x)}
        rows = self.pick(*[key for key, count in counts.items() if count**2 <= self.most])
        name, ddof = self.pick(("corrcoef", ""), ("cov", ""), ("cov", ", ddof=0"))
        return f"{self.word('np da')}.{name}({matrix}{rows}{ddof})"

    # ---- Lines

    def expression(self, name):
        text, x = name, self.value(name)
        for _ in range(self.pick(1, 1, 2, 2, 3)):
            families = [self.elementwise, self.shape, self.reduction, self.product]
            family = self.dice.choices(families, self.weights)[0] if x.ndim else self.elementwise
            step = family(x)
            x = self.model.exact.run(f"X = {step}", X=x)["X"]
            if kind(x) not in tuple("biuf") or not 0 < x.size <= self.most or x.ndim > 6:
                raise Refused("no array of a useful size")
            if x.size > 1 and is_dull(np.asarray(x)) and self.chance(0.8):
                raise Refused("too few values differ to show a fault")
            text = re.sub(r"\bX\b", f"({text})", step)
        return text

    def statement(self):
        """Its text, and the name that it assigns to."""
        if self.own and self.chance(0.15):
            name = self.pick(*self.own)
            x = self.value(name)
            if kind(x) == "b":
                text = f"X {self.word('&= |= ^=')} {self.test(x)}"
            elif not x.ndim or self.chance(0.6):
                text = f"X {self.word('+= -= *= /=')} {self.operand(x)}"
            else:
                text = f"X[X < {self.threshold(x)}] {self.word('= = +=')} {self.word('0 1 7')}"
            return re.sub(r"\bX\b", name, text), name
        large = [name for name in self.names if self.value(name).size >= self.least]
        start = self.pick(*(large[-2:] if self.own and self.chance(0.7) else large))
        name = f"{self.prefix}{chr(ord('a') + len(self.own))}"
        return f"{name} = {self.expression(start)}", name

    def line(self):
        while True:
            try:
                text, name = self.statement()
                text = ast.unparse(ast.parse(text))  # with no more brackets than it needs
                if len(text) > 400:
                    continue
                line = Line(text, name, self.model.run(text, name))
            except WRONG:
                continue
            if name not in self.own:
                self.own.append(name)
                self.names.append(name)
            return line
