"""The declared resources, each checked against its function when the provider is built."""

import inspect
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wit.imports.purvey.provider_v0_1.types import Request

from . import _convert
from ._model import Cache, InvalidRequest, Range, Resource

fixed: dict[str, "Route"] = {}
"""By URI."""
templates: dict[str, "Route"] = {}
"""By name."""
load_checks: list[Callable[[], object]] = []
"""Run with the catalog, which is where the host expects a bad configuration to show."""
offers: list[Callable[[], None]] = []
"""Run with the catalog too: one for each tool."""


class DeclarationError(Exception):
    """A resource is declared in a way that could never work."""

    def __init__(self, uri: str, problem: str) -> None:
        super().__init__(f"{uri}: {problem}")


def add(route: "Route") -> None:
    entry = route.entry
    table, key = (templates, entry.name) if route.variables else (fixed, entry.uri)
    if key in table:
        raise DeclarationError(entry.uri, f"`{key}` is declared twice")
    table[key] = route


def find(request: Request) -> "Route | None":
    return fixed.get(request.uri) if request.template is None else templates.get(request.template)


class Route:
    """A fixed URI or a template, with the functions that serve it."""

    def __init__(
        self,
        entry: Resource,
        read: Callable[..., object],
        cache: Cache | None,
        access: Callable[..., bool] | None,
        listing: Callable[[], Iterable[Resource]] | None,
        completers: Mapping[str, Callable[[str, dict[str, str]], Iterable[str]]],
        range: Callable[..., Range | None] | None,
    ) -> None:
        self.entry = entry
        self.read = read
        self.cache = cache
        self.access = access
        self.listing = listing
        self.completers = completers
        self.range = range
        self.variables = _variables(entry.uri, read)
        self.read_parameters = self._parameters(read)
        self.access_parameters = self._parameters(access) if access else ()
        self.range_parameters = self._parameters(range, ("offset", "length")) if range else ()
        if unknown := completers.keys() - {variable.name for variable in self.variables.values()}:
            raise DeclarationError(entry.uri, f"`{min(unknown)}` is not a variable to complete")
        if listing and not self.variables:
            raise DeclarationError(entry.uri, "only a template can have a listing")

    def arguments(self, parameters: tuple[str, ...], request: Request) -> dict[str, object]:
        """Gives those parameters their values for a request."""
        return {
            name: request.uri if name == "uri" else self.variables[name].value(request)
            for name in parameters
        }

    def _parameters(
        self, function: Callable[..., object], leading: tuple[str, ...] = ()
    ) -> tuple[str, ...]:
        """The names that bind to variables, which follow the `leading` parameters."""
        if inspect.iscoroutinefunction(function):
            raise DeclarationError(self.entry.uri, "functions cannot be async; use a plain `def`")
        names = tuple(inspect.signature(function).parameters)
        if names[: len(leading)] != leading:
            expected = " and ".join(f"`{name}`" for name in leading)
            raise DeclarationError(self.entry.uri, f"the first parameters must be {expected}")
        names = names[len(leading) :]
        for name in names:
            if name != "uri" and name not in self.variables:
                raise DeclarationError(self.entry.uri, f"parameter `{name}` is not a variable")
        return names


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    kind: Any
    """Its annotated type, or that of its items."""
    convert: _convert.FromText
    is_list: bool
    default: object

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty and not self.is_list

    def value(self, request: Request) -> object:
        try:
            values = [self.convert(v.value) for v in request.variables if v.name == self.name]
        except (ValueError, ArithmeticError) as error:
            raise InvalidRequest(f"invalid `{self.name}`: {error}") from None
        if values:
            return values if self.is_list else values[0]
        if self.default is not inspect.Parameter.empty:
            return self.default
        if self.is_list:
            return values
        raise InvalidRequest(f"missing `{self.name}`")


def _variables(template: str, read: Callable[..., object]) -> dict[str, Variable]:
    """By the name of their parameter, which has `_` for any `-` or `.`."""
    parameters = inspect.signature(read, eval_str=True).parameters
    variables: dict[str, Variable] = {}
    for expression in re.findall(r"\{[+#./;?&]?([^{}]*)\}", template):
        for spec in expression.split(","):
            name = re.sub(r"\*$|:\d+$", "", spec)
            if name == "uri":
                raise DeclarationError(template, "`uri` is the whole URI; rename the variable")
            if (parameter := parameters.get(re.sub("[-.]", "_", name))) is None:
                raise DeclarationError(template, f"variable `{name}` is not a parameter")
            if parameter.name in variables:
                problem = f"two variables would bind to the parameter `{parameter.name}`"
                raise DeclarationError(template, problem)
            if spec.endswith("*") and not _is_list(parameter):
                raise DeclarationError(template, f"`{name}` repeats, so annotate it as list[...]")
            variables[parameter.name] = _variable(name, parameter)
    return variables


def _variable(name: str, parameter: inspect.Parameter) -> Variable:
    annotation = str if parameter.annotation is parameter.empty else parameter.annotation
    kind = _convert.without_none(annotation)
    default = parameter.default
    if default is parameter.empty and kind is not annotation:
        default = None
    is_list = _is_list(parameter)
    item = typing.get_args(kind)[0] if is_list else kind
    return Variable(name, item, _convert.from_text(item), is_list, default)


def _is_list(parameter: inspect.Parameter) -> bool:
    return typing.get_origin(_convert.without_none(parameter.annotation)) is list
