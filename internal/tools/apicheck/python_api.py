"""Prints the API of the module lancebeam, which is in the folder that the argument names.

Each line is one promise, so that an addition leaves the older lines true.
"""

import dataclasses
import importlib
import inspect
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any


def spell(kind: Any) -> str:
    """Writes a type in the same way in every release of Python, and without its module."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return " | ".join(sorted(map(spell, parts)))
    if origin is typing.Literal:
        return " | ".join(sorted(map(repr, parts)))
    if origin:
        return f"{origin.__name__}[{', '.join(map(spell, parts))}]"
    if isinstance(kind, list):
        return f"[{', '.join(map(spell, kind))}]"
    return {type(None): "None", ...: "..."}.get(kind) or str(getattr(kind, "__name__", kind))


def function_lines(name: str, function: Any) -> Iterator[str]:
    signature = inspect.signature(function)
    arguments = [p for p in signature.parameters.values() if p.name != "self"]
    required = [p.name for p in arguments if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    yield f"{name} requires {', '.join(required) or 'nothing'}"
    if not inspect.isclass(function):
        yield f"{name} returns {spell(signature.return_annotation)}"
    for position, p in enumerate(arguments, 1):
        if typing.get_origin(p.annotation) is typing.Unpack:
            options = typing.get_args(p.annotation)[0].__annotations__
            yield from (f"{name} {option}: {spell(kind)}" for option, kind in options.items())
            continue
        label = {p.VAR_KEYWORD: "**", p.VAR_POSITIONAL: "*"}.get(p.kind, p.name)  # type: ignore[call-overload]
        default = "" if p.default is p.empty else f" = {p.default!r}"
        place = f", at position {position}" if p.kind < p.KEYWORD_ONLY else ""
        yield f"{name} {label}: {spell(p.annotation)}{default}{place}"


def class_lines(name: str, kind: type, exported: list[str]) -> Iterator[str]:
    yield f"{name} is a class"
    for base in kind.__mro__[1:-1]:
        if base.__name__ in exported or base.__module__ == "builtins":
            yield f"{name} is a {base.__name__}"
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}: {spell(field.type)}" for field in dataclasses.fields(kind))
    else:
        yield from (f"{name}.{field}: {spell(of)}" for field, of in inspect.get_annotations(kind).items())
    if name == "Namespace":  # the others are only ever returned, so they may gain fields
        yield from function_lines(name, kind)
    for method, function in inspect.getmembers(kind, inspect.isfunction):
        if not method.startswith("_"):
            yield from function_lines(f"{name}.{method}", function)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    module = importlib.import_module("lancebeam")
    for name in module.__all__:
        value = getattr(module, name)
        lines = (
            class_lines(name, value, module.__all__)
            if inspect.isclass(value)
            else function_lines(name, value)
        )
        print(*lines, sep="\n")
