"""A job as YAML, and the keys of an input in it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from ._program import Error

PATH_KEYS = ("files", "files_from", "path", "scratch")


def plain(value: Any) -> Any:
    """Only what YAML has: dicts, lists, strings, numbers, bools and None."""
    match value:
        case np.ndarray() | np.generic() if value.dtype.char not in "mMgG":
            return plain(value.tolist())
        case None | str() | int() | float():
            return value
        case os.PathLike():
            return os.fsdecode(value)
        case Mapping():
            return {plain(key): plain(item) for key, item in value.items()}
        case list() | tuple() | range():
            return [plain(item) for item in value]
        case np.dtype() | type() if np.dtype(value).kind in "biufc":
            dtype = np.dtype(value)
            return dtype.name if dtype.isnative else dtype.str
    raise Error(f"a job's keys cannot hold a value of type {type(value).__name__}")


def verbatim(value: Any, is_path: bool = False) -> Any:
    """Plain values in which the program expands nothing but the ~ that begins a path."""
    match value:
        case str():
            return "$" * (value.startswith("~") and not is_path) + value.replace("$", "$$")
        case list():
            return [verbatim(item, is_path) for item in value]
        case dict():
            return {key: verbatim(item) for key, item in value.items()}
    return value


def section(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments as the keys of an input, of `output` or of `resources`."""
    return {key: verbatim(plain(value), key in PATH_KEYS) for key, value in keys.items()}


@dataclass(frozen=True)
class Source:
    """An input's plain keys, and the working directory in which they were given."""

    keys: dict[str, Any]
    folder: str

    def anchored(self, path: str) -> str:
        if path.startswith("~") or "://" in path:
            return path
        whole = os.path.join(self.folder, path)
        if os.path.lexists(whole) or not re.search(r"[*?[]", path):
            return whole
        return os.path.join(re.sub(r"[*?[\\]", r"\\\g<0>", self.folder), path)

    def seen_from(self, folder: str) -> dict[str, Any]:
        """The keys for a job that runs in `folder`."""
        keys = dict(self.keys)
        if folder != self.folder and "files_from" in keys:
            raise Error(
                f"the paths in {keys['files_from']} start from {self.folder}; go back there"
            )
        if folder != self.folder and (files := keys.get("files")):
            one = isinstance(files, str)
            keys["files"] = self.anchored(files) if one else [*map(self.anchored, files)]
        return section(keys)


class Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """slabmill reads more spellings as numbers and truth values than PyYAML does."""
        ambiguous = re.fullmatch(r"[-+.\d_eE]*\d[.\d_]*|true|false|null", data, re.I)
        style = "|" if data.endswith("\n") else "'" if ambiguous else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


Dumper.add_representer(str, Dumper.represent_str)


def to_yaml(job: Mapping[str, Any]) -> str:
    """Each section has a key on each line, and a short value stays on its key's line."""
    dumper = Dumper(None, default_flow_style=False, sort_keys=False)  # type: ignore[arg-type]
    root = dumper.represent_data(plain(job))

    def shorten(node: yaml.Node, depth: int) -> int:
        """Gives about the width that the node has on one line."""
        if not isinstance(node, yaml.CollectionNode):
            return len(node.value) + 2
        is_mapping = isinstance(node, yaml.MappingNode)
        items = [item for pair in node.value for item in pair] if is_mapping else node.value
        width = 2 + sum(shorten(item, depth + 1) for item in items)
        node.flow_style = depth > 1 and width < 80
        return width

    shorten(root, 0)
    return str(yaml.serialize(root, Dumper=Dumper, allow_unicode=True, width=2**20))
