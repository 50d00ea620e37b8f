"""Turns type annotations into converters at build time, so that a call only runs them."""

import dataclasses
import enum
import math
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal

FromText = Callable[[str], Any]
FromJson = Callable[[Any, str], Any]

# int() and float() alone would also take " 7", "1_0" and other scripts' digits.
_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def without_none(kind: Any) -> Any:
    """Gives T for `T | None`, and any other type as it is."""
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        others = [option for option in typing.get_args(kind) if option is not types.NoneType]
        if len(others) == 1:
            return others[0]
    return kind


def choices(kind: Any) -> dict[str, Any]:
    """The values of a `Literal` or an enum, by their text. Any other type has none."""
    if typing.get_origin(kind) is Literal:
        return {str(choice): choice for choice in typing.get_args(kind)}
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return {str(member.value): member for member in kind}
    return {}


def from_text(kind: Any) -> FromText:
    """Converts a template variable. The converter raises ValueError if the text does not fit."""
    if kind is int:
        return _integer
    if kind is float:
        return _number
    if kind is bool:
        return _one_of({"true": True, "false": False})
    if known := choices(kind):
        return _one_of(known)
    if not isinstance(kind, type):
        raise TypeError(f"a variable cannot be converted to {kind}")
    # Dates and times parse through this method; str, UUID and the rest through their constructor.
    convert: FromText = getattr(kind, "fromisoformat", kind)
    return convert


def from_json(kind: Any) -> FromJson:
    """Converts a JSON value. The converter also takes the value's path, for its ValueError."""
    kind = without_none(kind)
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind is Any or kind is object:
        return lambda value, path: value
    if dataclasses.is_dataclass(kind):
        return _record(kind)
    if origin is list:
        item = from_json(arguments[0] if arguments else Any)
        return lambda value, path: [
            item(each, f"{path}[{index}]") for index, each in enumerate(_expect(list, value, path))
        ]
    if origin is dict:
        item = from_json(arguments[1] if arguments else Any)
        return lambda value, path: {
            key: item(each, f"{path}.{key}") for key, each in _expect(dict, value, path).items()
        }
    if kind in (str, int, float, bool):
        return lambda value, path: _expect(kind, value, path)
    return _parsed(from_text(kind))


def _integer(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise ValueError("expected an integer")
    return int(text)


def _number(text: str) -> float:
    if not (_NUMBER.fullmatch(text) and math.isfinite(number := float(text))):
        raise ValueError("expected a finite number")
    return number


def _one_of(choices: dict[str, Any]) -> FromText:
    def convert(text: str) -> Any:
        if text not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return choices[text]

    return convert


def _expect(kind: type, value: Any, path: str) -> Any:
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not kind:
        raise ValueError(f"{path}: expected {kind.__name__}, found {type(value).__name__}")
    return value


def _parsed(parse: FromText) -> FromJson:
    def convert(value: Any, path: str) -> Any:
        try:
            return parse(str(value))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    return convert


def _record(kind: Any) -> FromJson:
    hints = typing.get_type_hints(kind)
    fields = [field for field in dataclasses.fields(kind) if field.init]
    converters = {field.name: from_json(hints[field.name]) for field in fields}
    required = {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}

    def convert(value: Any, path: str) -> Any:
        table = _expect(dict, value, path)
        if unknown := table.keys() - converters.keys():
            raise ValueError(f"{path}.{min(unknown)}: unknown; expected {', '.join(converters)}")
        if missing := required - table.keys():
            raise ValueError(f"{path}.{min(missing)}: missing")
        return kind(**{key: converters[key](each, f"{path}.{key}") for key, each in table.items()})

    return convert
