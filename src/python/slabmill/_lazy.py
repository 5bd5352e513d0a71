"""Objects that record what is done to them. None of them knows a function: the program says which
attributes exist, and what each call gives."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from . import _display, _session
from ._code import ATOM, UNARY, Code, Node, Recorded, binary, call, code_of, index, is_name
from ._document import Source, plain
from ._program import Error

if TYPE_CHECKING:
    import xarray

Path = str | os.PathLike[str]

PLAIN_KINDS: dict[str, Callable[[str], Any]] = {
    "none": lambda _: None,
    "bool": bool,
    "int": int,
    "float": float,
    "str": str,
    "dtype": np.dtype,
    "module": lambda name: Module(name),
}

# `ndarray - lazy` arrives as a ufunc, and is written as it was typed.
OPERATORS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//",
    "remainder": "%", "power": "**", "matmul": "@", "bitwise_and": "&", "bitwise_or": "|",
    "bitwise_xor": "^", "left_shift": "<<", "right_shift": ">>", "less": "<", "less_equal": "<=",
    "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!=",
}  # fmt: skip

# What to write in place of the members of Dask and xarray that start or arrange a computation.
INSTEAD = {
    name: advice
    for names, advice in {
        "plot load item tolist to_numpy to_pandas to_dataframe": "take its compute() first",
        "to_netcdf to_zarr to_hdf5 to_dataset persist": 'store it: sm.job(path, {"name": x}).run()',
        "chunk rechunk": "tiles are planned for you, and sm.job takes the output's chunks",
    }.items()
    for name in names.split()
}


class Probe:
    """Counts the references that this Python holds to a temporary while it assigns into it."""

    references = 0

    def __setitem__(self, key: None, value: None) -> None:
        Probe.references = sys.getrefcount(self)


Probe()[None] = None


def caller_names(x: object) -> bool:
    """Since Python 3.14, the use of a local name is not always a counted reference."""
    return any(value is x for value in sys._getframe(2).f_locals.values())


class MissingAttribute(Error, AttributeError):
    __module__ = "slabmill"


def value_of(node: Node) -> Any:
    """Arrays stay lazy. Numbers, strings and containers, such as a shape, become Python's own."""
    facts = node.facts
    kind = facts["kind"]
    if kind in PLAIN_KINDS:
        return PLAIN_KINDS[kind](facts["text"])
    if kind == "function":
        return Function(node.code, node.word, facts["text"])
    if "items" not in facts:
        return Array(node) if kind == "array" else Lazy(node)

    def item(key: Any, facts: _session.Facts) -> Any:
        code = Code.of(node.reference.bound(ATOM), index(key))
        place = None if kind == "dict" else key
        return value_of(Node(code, node.word, item=place, facts=facts, session=node.session))

    items = facts["items"]
    if kind == "dict":
        keys = [value_of(Node(facts=key)) for key in items[::2]]
        return MappingProxyType({key: item(key, facts) for key, facts in zip(keys, items[1::2])})
    return (tuple if kind == "tuple" else list)(item(*pair) for pair in enumerate(items))


def record(code: Code, word: str = "") -> Any:
    node = Node(code, word)
    _session.resolve(node)
    return value_of(node)


class Function(Recorded):
    """A function or a method of the program."""

    def __init__(self, code: Code, name: str, parameters: str) -> None:
        self._code = code
        self.__name__ = name
        self.__doc__ = f"{name}({parameters})"

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return record(call(self._code, args, options), self.__name__)

    def __repr__(self) -> str:
        return f"<slabmill function {self.__doc__}>"


class Owner(Recorded):
    """Has the attributes that the program finds for it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not is_name(name):
            raise AttributeError(name)
        try:
            return record(Code.of(self._code.bound(ATOM), f".{name}"), name)
        except Error as error:
            raise MissingAttribute(str(error), error.status) from None

    def __dir__(self) -> list[str]:
        details = _session.details(Node(self._code))
        coordinates = [c["name"] for c in details["coordinates"] if is_name(c["name"])]
        return sorted({*super().__dir__(), *details["members"], *coordinates})


class Module(Owner):
    """Stands for a module of `compute`. Its functions take and give lazy arrays."""

    def __init__(self, name: str) -> None:
        self._code = Code.of(name)

    def __repr__(self) -> str:
        return f"<slabmill module {self._code.parts[0]}>"


Operator = Callable[["Lazy", Any], "Array"]


def forward(symbol: str) -> Operator:
    return lambda self, other: record(binary(self, symbol, other))


def three_ways(symbol: str) -> tuple[Operator, Operator, Operator]:
    """`x + y`, `y + x` and `x += y`. The last makes a new array too, and notes how."""

    def augmented(self: Lazy, other: Any) -> Array:
        result = forward(symbol)(self, other)
        result._update = (self._node, symbol, code_of(other))
        return result

    return forward(symbol), lambda self, other: record(binary(other, symbol, self)), augmented


def unary(symbol: str) -> Callable[[Lazy], Array]:
    return lambda self: record(Code.of(symbol, self._code.bound(UNARY), precedence=UNARY))


class Lazy(Owner):
    """What a line gives that is no plain value: an Array, or such as `x.groupby(...)`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._code = node.reference

    __add__, __radd__, __iadd__ = three_ways("+")
    __sub__, __rsub__, __isub__ = three_ways("-")
    __mul__, __rmul__, __imul__ = three_ways("*")
    __truediv__, __rtruediv__, __itruediv__ = three_ways("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = three_ways("//")
    __mod__, __rmod__, __imod__ = three_ways("%")
    __pow__, __rpow__, __ipow__ = three_ways("**")
    __matmul__, __rmatmul__, __imatmul__ = three_ways("@")
    __and__, __rand__, __iand__ = three_ways("&")
    __or__, __ror__, __ior__ = three_ways("|")
    __xor__, __rxor__, __ixor__ = three_ways("^")
    __lshift__, __rlshift__, __ilshift__ = three_ways("<<")
    __rshift__, __rrshift__, __irshift__ = three_ways(">>")
    __lt__, __le__, __gt__, __ge__ = forward("<"), forward("<="), forward(">"), forward(">=")
    __eq__, __ne__ = forward("=="), forward("!=")  # type: ignore[assignment]
    __neg__, __pos__, __invert__ = unary("-"), unary("+"), unary("~")

    def __getitem__(self, key: Any) -> Any:
        return record(Code.of(self._code.bound(ATOM), index(key)))

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise Error(
                f"the {name} of a lazy array cannot be set; make a new array, as with "
                "assign_coords, assign_attrs or rename"
            )
        super().__setattr__(name, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *args: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if getattr(np, name, None) is not ufunc or method != "__call__":
            raise Error(f"slabmill does not have {name}{f'.{method}' * (method != '__call__')}")
        if "out" in options:
            raise Error("a lazy result cannot be put into an array; write y = y + x, not y += x")
        if name in OPERATORS and not options and isinstance(args[0], np.ndarray | np.generic):
            return record(binary(args[0], OPERATORS[name], args[1]))
        return record(call(Code.of(f"np.{name}"), args, options), name)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, options: Any
    ) -> Any:
        package, _, module = function.__module__.partition(".")
        name = ".".join(filter(None, ["np", module, function.__name__]))
        if package != "numpy":
            return NotImplemented
        if function is np.result_type:  # which xarray's own functions call first
            self._refuse_values()
        return record(call(Code.of(name), args, options), function.__name__)

    def _refuse_values(self, /, *args: Any, **options: Any) -> NoReturn:
        raise Error(
            "a lazy array has no values until you call its compute(). To stay lazy, use sm.np, "
            "sm.xr, sm.signal or sm.ndimage in place of the module, and & | ~ for and, or, not"
        )

    __array__ = __bool__ = __int__ = __float__ = __complex__ = _refuse_values

    def __iter__(self) -> Iterator[Any]:
        raise Error(f"slabmill cannot loop over {self._node.facts['text']}")

    def __repr__(self) -> str:
        return f"<slabmill: {self._node.facts['text']}, lazy>"


class Array(Lazy):
    """A lazy `numpy.ndarray` or, if all its axes have names, a lazy `xarray.DataArray`.

    It has the operators, methods and NumPy functions that the lines of `compute` have, and raises
    `Error` at a line that slabmill cannot do. Only `compute()` and a job produce its values.
    """

    _update: tuple[Node, str, Code] | None = None  # old, operator and value of `old += value`

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._node.facts["shape"])

    @property
    def dims(self) -> tuple[str, ...] | None:
        """The names of the axes, or None for an ndarray."""
        dims = self._node.facts["dims"]
        return None if dims is None else tuple(dims)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(self._node.facts["dtype"])
        return dtype

    @property
    def name(self) -> str | None:
        """That of a DataArray."""
        name: str | None = self._node.facts["name"]
        return name

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def compute(self, **options: Any) -> np.ndarray[Any, Any] | xarray.DataArray:
        """Runs a job for this array, and gives its values. The options are `sm.compute`'s."""
        from ._job import compute

        return compute(self, **options)[0]

    def __getattr__(self, name: str) -> Any:
        if name == "variable":  # xarray asks for it, and would then broadcast by position
            raise Error(
                "xarray cannot take a lazy array; put that first, or use sm.xr.DataArray(x)"
            )
        try:
            return super().__getattr__(name)
        except MissingAttribute:
            if name not in INSTEAD:
                raise
        raise MissingAttribute(f"a lazy array has no {name}; {INSTEAD[name]}")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an array without axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __abs__(self) -> Array:
        result: Array = record(call(Code.of("abs"), [self], {}), "abs")
        return result

    def __round__(self, decimals: int = 0) -> Array:
        result: Array = self.round(decimals)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        """No other array changes, so an assignment into a temporary would be lost."""
        if sys.getrefcount(self) <= Probe.references and not caller_names(self):
            raise Error(
                "a lazy array has no views, so this assignment would be lost; write x[i, j] = v "
                "for x[i][j] = v, and x[key] = v for x.values[key] = v"
            )
        brackets, symbol, new = index(key), "", code_of(value)
        if isinstance(value, Array) and value._update:
            # Python makes three steps of x[key] += v, and the program checks it as one.
            old, operator, operand = value._update
            if old.code.matches(Code.of(self._code.bound(ATOM), brackets)):
                symbol, new = operator, operand
        node = Node(Code.of(brackets, f" {symbol}= ", new), changes=self._node)
        _session.resolve(node)
        self._node, self._code, self._update = node, node.reference, None

    def __repr__(self) -> str:
        return _display.as_text(self._node, self.nbytes)

    def _repr_html_(self) -> str:
        return _display.as_html(self._node, self.nbytes)


def open(files: Path | Sequence[Path] | None = None, **keys: Any) -> Array:
    """Scans files for one array, and reads none of its values.

    `files` is a path, a pattern or a list of them. The other arguments are the keys of a job's
    input, such as `dataset`, `dims`, `combine`, `axis`, `raw` or `generate`.
    """
    keys = plain(keys if files is None else {"files": files} | keys)
    node = Node(source=Source(keys, os.getcwd()))
    _session.resolve(node)
    return Array(node)
