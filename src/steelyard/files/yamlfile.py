"""YAML in which what was typed is what is read: `no`, `007` and `12:30` stay text."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from steelyard.errors import InputError
from steelyard.files.text import read_text
from steelyard.nouns.record import TypedNumber
from steelyard.text.jsontext import MAX_DEPTH

MAX_ALIAS_GROWTH = 100_000_000


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _number(loader: _Loader, node: yaml.ScalarNode) -> TypedNumber:
    number = TypedNumber(node.value)
    number.typed = node.value
    return number


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9]\d{0,99}",
    "float": r"-?(0|[1-9]\d{0,99})?\.\d+([eE][-+]?\d{1,2})?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z", re.ASCII), None)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)
for _tag in ("binary", "timestamp", "set"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def read_yaml(path: Path) -> Any:
    documents = read_yaml_documents(path)
    if len(documents) > 1:
        raise InputError(f"{path}: this holds several YAML documents. Remove the '---' between them.")
    return documents[0] if documents else None


def read_yaml_documents(path: Path) -> list[Any]:
    text = read_text(path)
    try:
        _check_size(text)
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: not valid YAML: {error.problem}. "
            "Indent with spaces, and quote text that holds ': ' or starts with a symbol."
        ) from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError) as error:  # the last two from a tag such as !!bool
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}.") from None


def _check_size(text: str) -> None:
    """Refuse deep nesting and aliases that multiply, before anything is built from them."""
    size = growth = 0
    sizes: dict[str | None, int] = {}
    inside: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 50 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            inside.append((event.anchor, size))
            # An alias to a collection from within it has no end.
            sizes[event.anchor] = MAX_ALIAS_GROWTH + 1
            size += 50
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = inside.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
            growth += sizes.get(event.anchor, 0)
        if len(inside) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        if growth > MAX_ALIAS_GROWTH:
            raise ValueError(f"its aliases expand to more than {MAX_ALIAS_GROWTH // 10**6} MB")
