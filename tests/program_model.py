"""What lines of `compute` mean: Python's `exec` of them, but for the differences in the manual.

Each operator and call of the text goes through `Session.apply`, which is where those differences
are. What slabmill refuses on purpose, such as an integer that overflows, raises `Refused`."""

import ast
import operator
import warnings
import zlib
from functools import lru_cache

import numpy as np
import xarray as xr
from scipy import signal

OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.USub: "neg", ast.UAdd: "pos",
    ast.Invert: "invert", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne", ast.MatMult: "matmul",
}  # fmt: skip


def words(text):
    return text.split()


SMOOTH = words(
    "sqrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh deg2rad "
    "rad2deg degrees radians"
)
SUMS = words(
    "sum mean std var nansum nanmean nanstd nanvar average trapezoid norm cov corrcoef corr "
    "matmul dot solve eigvalsh"
)
PRODUCTS = words("mul multiply pow power square outer matmul dot")
DIVISIONS = words("floordiv mod floor_divide remainder")
# These widen integers, and their floats may be off by a rounding error.
ARITHMETIC = {
    *words("add sub mul truediv pow neg power subtract multiply divide negative square"),
    *words("abs absolute hypot arctan2 outer ptp linspace"),
    *SMOOTH,
    *SUMS,
    *DIVISIONS,
}
# Between 0.0 and -0.0, these may give either.
EXTREMES = words("clip minimum maximum fmin fmax min max nanmin nanmax")
POSITIONAL = [np.transpose, np.swapaxes, np.moveaxis, np.reshape, np.argmin, np.argmax, np.ptp]
NOISE = 1e-13 * np.random.default_rng(0).uniform(0.2, 1, 10007)
NOISE *= np.random.default_rng(1).choice([-1, 1], NOISE.size)


class Refused(Exception):
    pass


def is_array(x):
    return isinstance(x, np.ndarray | np.generic | xr.DataArray)


def kind(x):
    return x.dtype.kind if is_array(x) else ""


def is_integer(x):
    return kind(x) in ("i", "u")


def magnitude(x):
    """The greatest that is finite."""
    values = np.abs(np.asarray(x, "f8"))
    return values.max(initial=0, where=np.isfinite(values))


@np.errstate(all="ignore")
def distance(a, b):
    """0 between two NaNs or equal infinities, and NaN between a NaN and a number."""
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.abs(a.astype("f8") - b))


class Rewriter(ast.NodeTransformer):
    def applied(self, name, function, *args, keywords=()):
        head = [ast.Constant(name), function]
        return ast.Call(ast.Name("apply", ast.Load()), [*head, *args], list(keywords))

    def operation(self, op, *operands):
        name = OPERATORS[type(op)]
        function = ast.Attribute(ast.Name("operator", ast.Load()), name, ast.Load())
        return self.applied(name, function, *map(self.visit, operands))

    def visit_BinOp(self, node):
        kept = any(k.arg == "keepdims" for k in getattr(node.right, "keywords", ()))
        call = self.operation(node.op, node.left, node.right)
        if kept:
            call.func = ast.Name("apply_to_kept", ast.Load())
        return call

    def visit_UnaryOp(self, node):
        return self.operation(node.op, node.operand)

    def visit_Compare(self, node):
        return self.operation(node.ops[0], node.left, node.comparators[0])

    def visit_Call(self, node):
        self.generic_visit(node)
        if isinstance(node.func, ast.Name):
            return self.applied(node.func.id, node.func, *node.args, keywords=node.keywords)
        name, owner = node.func.attr, node.func.value
        if ast.unparse(owner) in ("np", "da", "xr", "np.linalg", "signal"):
            return self.applied(name, node.func, *node.args, keywords=node.keywords)
        method = ast.Call(ast.Name("method", ast.Load()), [ast.Constant(name)], [])
        return self.applied(name, method, owner, *node.args, keywords=node.keywords)

    def visit_AugAssign(self, node):
        """`x -= y` is `x = x - y`."""
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        return self.visit(ast.Assign([node.target], ast.BinOp(before, node.op, node.value)))

    def visit_Assign(self, node):
        """`x[x < 0] = 0` changes no other name."""
        parts = [t.value.id for t in node.targets if isinstance(t, ast.Subscript)]
        copies = [ast.parse(f"{name} = {name}.copy()").body[0] for name in parts]
        return [*copies, self.generic_visit(node)]


@lru_cache(16)
def compiled(text):
    return compile(ast.fix_missing_locations(Rewriter().visit(ast.parse(text))), "compute", "exec")


def method(name):
    return lambda x, *args, **options: getattr(x, name)(*args, **options)


def check_labels(name, function, operands, args, options):
    """Where xarray would keep the overlap of two coordinates, or NumPy would mislabel axes."""
    labelled = [x for x in operands if isinstance(x, xr.DataArray)]
    if labelled and function in POSITIONAL:
        raise Refused("not for a DataArray")
    if len(labelled) > 1:
        joined = [options.get("dim") or args[1]] if name == "concat" else []
        xr.align(*labelled, join="exact", copy=False, exclude=joined)


def check_accidents(name, args, result):
    """Results that mean nothing."""
    if name == "trapezoid" and kind(args[0]) == "b":
        raise Refused("NumPy adds bools by or")
    if not isinstance(result, xr.DataArray):
        return
    labelled = [x for x in args if isinstance(x, xr.DataArray)]
    stretched = any(result.sizes.get(d, n) != n for x in labelled for d, n in x.sizes.items())
    if stretched and any(isinstance(x, np.ndarray) for x in args):
        raise Refused("an ndarray has stretched an axis beyond its coordinate")
    if name in ("cov", "corr") and any(np.isinf(x).any() for x in labelled):
        raise Refused("an infinity, whose deviation is skipped as NaN")
    if name == "corr":
        pairs = labelled[0].notnull() & labelled[1].notnull()
        paired = [x.where(pairs) for x in labelled]
        if any((x.min(args[2]) == x.max(args[2])).any() for x in paired):
            raise Refused("a constant, whose deviation is rounding noise")


def without_priority(x):
    """Python lets a subclass compare first, so `x < x.lat` would begin with the axis of `lat`."""
    if not isinstance(x, xr.DataArray) or not isinstance(x.variable, xr.IndexVariable):
        return x
    return xr.DataArray(x.values, x.coords, x.dims)


def check_integers(name, function, args, options, result):
    if name == "astype" and is_integer(result):
        if not np.array_equal(np.trunc(np.asarray(args[0], "f8")), result):
            raise Refused("a value does not fit")
    elif name == "fillna" and kind(args[0]) == "u" and np.min(args[1]) < 0:
        raise Refused("the value does not fit, though xarray has no use for it")
    elif name == "lshift":
        if not np.array_equal(np.asarray(args[0]) * 2.0 ** args[1], result):
            raise Refused("bits are lost")
    elif name in DIVISIONS and is_integer(result):
        if not np.all(args[1]):
            raise Refused("division by 0")
    elif name in PRODUCTS and is_integer(result):
        if magnitude(function(*(x * 1.0 if is_array(x) else x for x in args), **options)) > 2**61:
            raise Refused("overflow")


class Session:
    """The names of one evaluation. Its floats keep Python's types if `typed`, and are otherwise
    float64. `sign` is that of the noise which stands for rounding errors, or 0 for none."""

    def __init__(self, inputs, typed=False, sign=0):
        self.typed, self.sign, self.draws = typed, sign, 0
        self.names = {"np": np, "da": np, "xr": xr, "operator": operator, "method": method}
        self.names |= {"signal": signal, "apply": self.apply, "apply_to_kept": self.apply_to_kept}
        self.names |= {name: self.held(x) for name, x in inputs.items()}

    def held(self, x):
        narrow = kind(x) == "f" and x.dtype.itemsize < 8
        return x.astype("f8") if narrow and not self.typed else x

    def disturbed(self, x):
        self.draws += 1
        noise = np.resize(np.roll(NOISE, 997 * self.draws), x.shape)
        return x * (1 + self.sign * noise)

    def apply(self, name, function, /, *args, **options):
        given = [*args, *options.values()]
        operands = [x for a in given for x in (a if isinstance(a, list | tuple) else [a])]
        check_labels(name, function, operands, args, options)
        integers = [x for x in operands if is_integer(x)]
        if name in ("lt", "le", "gt", "ge", "eq", "ne"):
            args = [without_priority(x) for x in args]
        if name in ARITHMETIC:
            args = [x.astype("i8") if is_integer(x) else x for x in args]
        result = function(*args, **options)
        check_integers(name, function, args, options, result)
        check_accidents(name, args, result)

        moves_integers = is_integer(result) and name not in SUMS
        if any(magnitude(x) > (2**61 if moves_integers else 2**44) for x in integers):
            raise Refused("digits may be lost")
        if kind(result) != "f":
            return result
        if self.sign and name in SUMS:
            result = function(*(self.disturbed(x) if is_array(x) else x for x in args), **options)
        if integers and name != "astype" and "dtype" not in options and result.dtype != "f8":
            result = result.astype("f8")
        result = self.held(result)
        if self.sign and name in EXTREMES:
            values = np.asarray(result)
            result = result * np.where(
                (values == 0) & (np.signbit(values) != (self.sign < 0)), -1, 1
            )
        return self.disturbed(result) if self.sign and name in ARITHMETIC else result

    def apply_to_kept(self, name, function, x, kept):
        """An axis that `keepdims` has kept broadcasts, also where it has a name."""
        if isinstance(x, xr.DataArray) and isinstance(kept, xr.DataArray):
            kept = kept.squeeze([d for d, n in kept.sizes.items() if n != x.sizes.get(d, n)])
        return self.apply(name, function, x, kept)

    def run(self, text, **more):
        """Gives the names as they are after the lines, and leaves its own as they were."""
        names = self.names | more
        self.draws = zlib.crc32(
            text.encode()
        )  # alike in the noisy sessions, whichever lines have failed
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            exec(compiled(text), names)
        return names


class Expected:
    """An array as it should be stored. `slack` bounds what rounding may do to each value, and is 0
    where the lines only move, compare or count."""

    def __init__(self, typed, exact, *disturbed):
        self.labels = exact if isinstance(exact, xr.DataArray) else None
        self.values, self.dtype = np.asarray(exact), np.asarray(typed).dtype
        if not self.values.size or any(np.shape(x) != np.shape(exact) for x in (typed, *disturbed)):
            raise Refused("the shape is empty, or depends on rounding")
        scale = magnitude(exact)
        if self.dtype.kind == "f" and scale > min(1e100, float(np.finfo(self.dtype).max) / 2):
            raise Refused("the values do not fit")
        moved = np.maximum(*(distance(np.asarray(x), self.values) for x in disturbed))
        if not moved.max() <= 1e-10 * scale or (moved.any() and self.dtype.kind != "f"):
            raise Refused("the values are mostly rounding errors")

        # The noise of one value may cancel by chance, and that of the greatest is too wide for all.
        own = 1e5 * moved + 1e-12 * np.abs(self.values * 1.0)
        self.slack = np.fmin(100 * moved.max(), own)


class Model:
    """Runs each line four times: for its types, for its values, and with noise of either sign."""

    def __init__(self, inputs, session=Session):
        self.exact = session(inputs)
        noisy = [session(inputs, sign=sign) for sign in (1, -1)]
        self.sessions = [session(inputs, typed=True), self.exact, *noisy]

    def run(self, line, name):
        """Gives what `name` then holds. A line that raises an exception changes nothing."""
        after = [session.run(line) for session in self.sessions]
        expected = Expected(*(names[name] for names in after))
        for session, names in zip(self.sessions, after):
            session.names = names
        return expected
