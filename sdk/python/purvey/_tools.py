"""Offers a route as a tool. Only a provider that has one imports this, and so the interface."""

from collections.abc import Callable
from functools import partial

from wit.imports.purvey.provider_v0_1 import tools as wit

from . import _convert
from ._model import Tool
from ._routes import DeclarationError, Route, Variable

_TYPES = {int: wit.ValueType.INTEGER, float: wit.ValueType.NUMBER, bool: wit.ValueType.BOOLEAN}


def offerer(route: Route, tool: Tool) -> Callable[[], None]:
    """Checks `tool` now, and returns the function that offers it."""
    variables = route.variables.values()
    if not variables:
        raise DeclarationError(route.entry.uri, "only a template can be a tool")
    if unknown := tool.parameters.keys() - {variable.name for variable in variables}:
        raise DeclarationError(route.entry.uri, f"`{min(unknown)}` is not a variable to describe")
    parameters = [_parameter(variable, tool) for variable in variables]
    return partial(wit.offer, wit.Tool(route.entry.name, parameters, list(tool.roles)))


def _parameter(variable: Variable, tool: Tool) -> wit.Parameter:
    choices = _convert.choices(variable.kind)
    return wit.Parameter(
        name=variable.name,
        value_type=_TYPES.get(variable.kind, wit.ValueType.TEXT),
        description=tool.parameters.get(variable.name),
        required=variable.is_required,
        choices=list(choices),
    )
