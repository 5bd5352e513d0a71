"""What is recorded: nodes, the text of their expressions, and Python's values as such text."""

from __future__ import annotations

import datetime
import keyword
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._document import Source
from ._program import Error

COMPARISON, UNARY, POWER, ATOM = 0, 7, 8, 9
PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ["< <= > >= == !=", "|", "^", "&", "<< >>", "+ -", "* / // % @"]
    )
    for symbol in symbols.split()
} | {"**": POWER}
MOST_VALUES = 10_000  # of an array in Python's memory, which is written out in the job
DESCRIPTIONS = ("units", "calendar", "standard_name", "long_name", "axis", "positive")


@dataclass(frozen=True)
class Code:
    """An expression: text, and between it the operands, each with the precedence that it needs."""

    parts: tuple[str | tuple[Node, int], ...]
    precedence: int = ATOM

    @staticmethod
    def of(*pieces: str | Code, precedence: int = ATOM) -> Code:
        parts = (p.parts if isinstance(p, Code) else (p,) for p in pieces)
        return Code(tuple(part for some in parts for part in some), precedence)

    def bound(self, precedence: int) -> Code:
        """As an operand that must bind at least so tightly."""
        match self.parts:
            case ((Node() as node, _),):
                return Code(((node, precedence),))
        return self if self.precedence >= precedence else Code.of("(", self, ")")

    def matches(self, other: Code) -> bool:
        """Equal, but that an array in Python's memory may have been written out for each."""

        def spell(node: Node) -> tuple[str, int]:
            return node.code.render(spell) if node.word == "values" else f"<{id(node)}>", ATOM

        return self.render(spell) == other.render(spell)

    def render(self, spell: Callable[[Node], tuple[str, int]]) -> str:
        """`spell` gives an operand's text and precedence."""
        texts = []
        for part in self.parts:
            if isinstance(part, str):
                texts.append(part)
            else:
                text, precedence = spell(part[0])
                texts.append(text if precedence >= part[1] else f"({text})")
        return "".join(texts)


@dataclass(eq=False)
class Node:
    """An input, or the value of one operation. What it stands for never changes."""

    code: Code = Code(())
    word: str = ""  # for the name of its line: "mean"
    source: Source | None = None  # of an input
    changes: Node | None = None  # `code` is then what follows its name in `x[key] = value`
    item: int | None = None  # its place in the tuple that is its only operand
    facts: dict[str, Any] = field(default_factory=dict)  # what the program has said of it
    session: str = ""  # that said so

    @property
    def reference(self) -> Code:
        return Code(((self, COMPARISON),))

    @property
    def operands(self) -> list[Node]:
        """One for each use."""
        used = [part[0] for part in self.code.parts if not isinstance(part, str)]
        return [self.changes, *used] if self.changes else used


class Recorded:
    """Something that the lines can name."""

    _code: Code


def lineage(ends: Iterable[Node], known: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """The nodes and all that they need, each after its operands, without the `known` ones."""
    order, seen = [], set()
    stack = [(node, False) for node in reversed(list(ends))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen and not known(node):
            seen.add(node)
            stack += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return order


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def listed(opening: str, items: Iterable[Code], closing: str) -> Code:
    pieces = [piece for item in items for piece in (", ", item)]
    return Code.of(opening, *pieces[1:], closing)


def binary(left: Any, symbol: str, right: Any) -> Code:
    level = PRECEDENCE[symbol]
    groups_left = level not in (COMPARISON, POWER)
    first, second = code_of(left).bound(level + (not groups_left)), code_of(right).bound(level + 1)
    return Code.of(first, f" {symbol} ", second, precedence=level)


def call(function: Code, args: Iterable[Any], options: Mapping[str, Any]) -> Code:
    for name in options:
        if not is_name(name):
            raise Error(f"a job cannot spell the keyword {name!r}; pass it in a dict instead")
    named = [Code.of(f"{name}=", code_of(value)) for name, value in options.items()]
    return Code.of(function, listed("(", [*map(code_of, args), *named], ")"))


def index(key: Any) -> Code:
    """The brackets of a subscript, with what is in them."""

    def part(key: Any) -> Code:
        if not isinstance(key, slice):
            return code_of(key)
        start, stop, step = ("" if k is None else code_of(k) for k in slice_bounds(key))
        return Code.of(start, ":", stop, *((":", step) if step else ()))

    if isinstance(key, tuple) and key:
        return listed("[", map(part, key), "]" if len(key) > 1 else ",]")
    return Code.of("[", part(key), "]")


def slice_bounds(key: slice) -> tuple[Any, Any, Any]:
    return key.start, key.stop, key.step


def quoted(text: str) -> str:
    """A string in which nothing is syntax, or a variable of the environment."""
    escaped = (
        "\\" + c if c in '"\\' else c if c.isprintable() else c.encode("unicode_escape").decode()
        for c in text
    )
    return '"' + "".join(escaped).replace("$", "$$") + '"'


def number(value: float) -> Code:
    text = repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return Code((text,), UNARY if text.startswith("-") else ATOM)


def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise Error(f"a job cannot spell the type {dtype}")
    return f"np.{dtype.name}"


def date_code(text: str) -> Code:
    return call(Code.of("np.datetime64"), [text], {})


def is_cftime(value: Any) -> bool:
    cftime = sys.modules.get("cftime")
    return cftime is not None and isinstance(value, cftime.datetime)


def counted(dates: np.ndarray[Any, Any]) -> tuple[np.ndarray[Any, Any], dict[str, str]]:
    """cftime's dates as a file has them: whole numbers, with units and a calendar."""
    calendar = dates.flat[0].calendar
    if not all(is_cftime(date) and date.calendar == calendar for date in dates.flat):
        raise Error("the dates of an array must all be of one calendar")
    for unit in "days", "seconds", "microseconds":
        units = f"{unit} since 1970-01-01"
        numbers = np.asarray(sys.modules["cftime"].date2num(dates, units, calendar))
        if numbers.dtype.kind == "i":
            break
    return numbers, {"units": units, "calendar": calendar}


def dataarray_code(values: np.ndarray[Any, Any], **options: Any) -> Code:
    if values.size and is_cftime(values.flat[0]):
        values, attrs = counted(values)
        options["attrs"] = options.get("attrs", {}) | attrs
    return call(Code.of("xr.DataArray"), [values], {k: v for k, v in options.items() if v})


def array_code(x: np.ndarray[Any, Any]) -> Code:
    """NumPy's dates and strings become lists, as labels are written."""
    if x.size > MOST_VALUES:
        raise Error(
            f"an array of {x.size} values is too large to write into a job, which takes "
            f"{MOST_VALUES}; store it with np.save or to_netcdf, and use sm.open"
        )
    if x.size and is_cftime(x.flat[0]):
        return Code.of(dataarray_code(x, dims=[f"dim_{a}" for a in range(x.ndim)]), ".values")
    if x.dtype.kind not in "biuf":
        return code_of(list(x) if x.ndim else x[()])
    if not x.ndim:
        return Code.of(type_name(x.dtype), "(", code_of(x.item()), ")")
    dtype = "" if x.dtype.name in ("float64", "int64", "bool") else f", dtype={type_name(x.dtype)}"
    values = code_of(x.tolist()).render(lambda _: ("", ATOM))
    lines = textwrap.wrap(
        f"np.array({values}{dtype})", 84, subsequent_indent="    ", break_on_hyphens=False
    )
    return Node(Code.of("\n".join(lines)), "values").reference


def labelled_code(x: Any) -> Code:
    """A DataArray keeps its coordinates, so that they are compared with those of the files."""

    def bare(x: Any, name: str | None = None) -> Code:
        attrs = {k: v for k, v in x.attrs.items() if k in DESCRIPTIONS and isinstance(v, str)}
        return dataarray_code(x.values, dims=list(x.dims), name=name, attrs=attrs)

    code = bare(x, x.name if isinstance(x.name, str) else None)
    if x.coords:
        coordinates = {name: bare(c) for name, c in x.coords.items()}
        code = call(Code.of(code, ".assign_coords"), [coordinates], {})
    return Node(code, "values").reference


def code_of(value: Any) -> Code:
    """The text that means a value in the lines, or an error."""
    xarray, pandas = map(sys.modules.get, ["xarray", "pandas"])
    match value:
        case Code():
            return value
        case Recorded():
            return value._code
        case str():
            return Code.of(quoted(value))
        case np.datetime64():
            return date_code(str(np.datetime_as_string(value, unit="auto")))
        case np.ndarray() | np.number() | np.bool_() if not np.ma.isMaskedArray(value):
            if value.dtype.kind in "biufMUTO":
                return array_code(np.asarray(value))
        case bool() | None:
            return Code.of(repr(value))
        case int():
            return number(int(value))
        case float():
            return number(float(value))
        case tuple():
            return listed("(", map(code_of, value), ",)" if len(value) == 1 else ")")
        case list() if value and is_cftime(value[0]):
            return array_code(np.array(value))
        case list() | range():
            return listed("[", map(code_of, value), "]")
        case Mapping():
            pairs = (Code.of(code_of(k), ": ", code_of(v)) for k, v in value.items())
            return listed("{", pairs, "}")
        case slice():
            bounds = slice_bounds(value)[: 2 if value.step is None else 3]
            return call(
                Code.of("slice"), (b.isoformat() if is_cftime(b) else b for b in bounds), {}
            )
        case np.dtype():
            return Code.of(type_name(value))
        case type() if value in (bool, int, float) or issubclass(value, np.generic):
            return Code.of(type_name(np.dtype(value)))
        case datetime.date():
            return date_code(value.isoformat())
        case _ if value is ...:
            return Code.of("...")
        case _ if is_cftime(value):  # np.datetime64 has no 30 February
            return array_code(np.array(value))
        case _ if pandas and isinstance(value, pandas.Index):
            return code_of(np.asarray(value))
        case _ if xarray and isinstance(value, xarray.DataArray):
            return labelled_code(value)
    raise Error(f"a job cannot hold a value of type {type(value).__name__}")
