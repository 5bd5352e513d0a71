"""From nodes to the inputs and lines of a job, as a person would write them: a value has a line
only if it is stored, is used twice, or would make another line too long."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping

from ._code import ATOM, Node, is_name, lineage, quoted
from ._document import Source

WIDTH, NAME_WIDTH = 76, 10  # of an expression, and of a name that is not yet chosen
RESERVED = {"np", "xr", "signal", "ndimage", "abs", "slice", "_"}  # the lines need these


def is_free_name(name: str) -> bool:
    return is_name(name) and name not in RESERVED and len(name) <= 100


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))


def input_name(node: Node) -> str:
    assert node.source
    dataset = node.source.keys.get("dataset")
    name = node.facts["name"] or (dataset.rpartition("/")[2] if isinstance(dataset, str) else "")
    return name if is_free_name(name) else "x"


class Lines:
    """`inputs` and `lines` of a job that leaves each of the `stored` nodes under its name."""

    def __init__(self, stored: Mapping[str, Node]) -> None:
        self.stored = stored
        self.order = lineage(stored.values())
        self.wanted = {node: name for name, node in reversed(list(stored.items()))}
        self.named: set[Node] = set()
        self.items: dict[Node, list[Node]] = {}  # of each tuple that a line unpacks
        self.choose_lines()

        unpacked = {item for items in self.items.values() for item in items}
        own_lines = self.named - unpacked
        self.steps = [n for n in self.order if n in own_lines and not n.source]
        self.last_use = {used: i for i, n in enumerate(self.steps) for used in self.uses(n)}
        self.last_use |= dict.fromkeys(stored.values(), len(self.steps))
        self.names: dict[Node, str] = {}
        self.stems: dict[Node, str] = {}  # the input that each comes from, for naming
        self.taken = set(stored) | RESERVED
        self.inputs: dict[str, Source] = {}
        self.lines: list[str] = []
        self.write()

    def choose_lines(self) -> None:
        counts = Counter(operand for node in self.order for operand in node.operands)
        widths: dict[Node, int] = {}

        def width(node: Node) -> int:
            def blank(operand: Node) -> tuple[str, int]:
                return " " * (NAME_WIDTH if operand in self.named else widths[operand]), ATOM

            return len(node.code.render(blank))

        for node in self.order:
            if node.source or node.changes or node in self.wanted or counts[node] > 1:
                self.named.add(node)
            if node.item is not None and counts[node.operands[0]] > 1:
                self.items.setdefault(node.operands[0], []).append(node)
                self.named.add(node)
            if node.changes:
                self.named.add(node.changes)
            inner = sorted(
                (n for n in node.operands if n not in self.named), key=widths.__getitem__
            )
            while inner and width(node) > WIDTH and widths[inner[-1]] > 2 * NAME_WIDTH:
                self.named.add(inner.pop())
            widths[node] = width(node)

    def uses(self, node: Node) -> Iterator[Node]:
        """The named nodes in its line, from left to right."""
        for operand in node.operands:
            yield from [operand] if operand in self.named else self.uses(operand)

    def spell(self, node: Node) -> tuple[str, int]:
        if node in self.named:
            return self.names[node], ATOM
        return node.code.render(self.spell), node.code.precedence

    def fresh(self, name: str) -> str:
        name = next(n for n in numbered(name[:90]) if n not in self.taken)
        self.taken.add(name)
        return name

    def can_lend(self, name: str, source: Node) -> bool:
        """Whether a value is done with a name by the time that a stored array takes it."""
        heir = self.stored.get(name, source)
        if heir is source:
            return True
        if heir not in self.steps:
            return False
        at = self.steps.index(heir)
        copied_first = heir.changes not in (None, source)
        return self.last_use[source] < at + (not copied_first)

    def name_input(self, node: Node) -> None:
        assert node.source
        name = self.stems[node] = input_name(node)
        if name in self.inputs or name not in self.stored or not self.can_lend(name, node):
            name = self.fresh(f"{name}_in" if name in self.stored else name)
        self.names[node], self.inputs[name] = name, node.source
        if node.facts["name"] not in (None, name):  # a group's dimension is named after its labels
            self.lines.append(f"{name} = xr.DataArray({name}, name={quoted(node.facts['name'])})")

    def name_value(self, node: Node, step: Node, at: int) -> str:
        """As in `x = x - x[2]`, a name goes on to what is made of it, unless it is still needed."""
        first = next(self.uses(step), None)
        stem = self.stems[node] = self.stems[first] if first else ""
        inherits = (
            first is not None
            and node is step
            and self.last_use[first] == at
            and len(first.facts.get("shape", "")) == len(node.facts.get("shape", "?"))
            and first.facts["kind"] == node.facts["kind"]
            and self.can_lend(self.names[first], node)
        )
        if node in self.wanted:
            self.names[node] = self.wanted[node]
        elif first and inherits:
            self.names[node] = self.names[first]
        else:
            name = "_".join(filter(None, [stem, node.word]))
            self.names[node] = self.fresh(name if is_free_name(name) else "y")
        return self.names[node]

    def write_step(self, node: Node, at: int) -> None:
        text = node.code.render(self.spell)
        if node in self.items:
            names = {item.item: self.name_value(item, node, at) for item in self.items[node]}
            targets = ", ".join(names.get(i, "_") for i in range(len(node.facts["items"])))
            self.lines.append(f"{targets} = {text}")
        elif node.changes:
            name = self.name_value(node, node, at)
            if self.names[node.changes] != name:
                self.lines.append(f"{name} = {self.names[node.changes]}.copy()")
            self.lines.append(name + text)
        else:
            self.lines.append(f"{self.name_value(node, node, at)} = {text}")

    def write(self) -> None:
        for node in self.order:
            if node.source:
                self.name_input(node)
        for at, node in enumerate(self.steps):
            self.write_step(node, at)
        for name, node in self.stored.items():
            if self.names[node] != name or not self.lines:  # a job needs a line
                self.lines.append(f"{name} = {self.names[node]}")
