"""Declares what the provider offers. Call these at the top level of a module."""

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from wit.imports.purvey.provider_v0_1 import configuration as _configuration

from . import _convert, _routes
from ._model import Annotations, Cache, Icon, Range, Resource, Tool

__all__ = ["configuration", "resource"]

_Function = TypeVar("_Function", bound=Callable[..., object])
_Settings = TypeVar("_Settings")


def resource(
    uri: str,
    *,
    name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    mime_type: str | None = None,
    annotations: Annotations | None = None,
    icons: Sequence[Icon] | None = None,
    meta: Mapping[str, object] | None = None,
    cache: Cache | None = None,
    access: Callable[..., bool] | None = None,
    listing: Callable[[], Iterable[Resource]] | None = None,
    complete: Mapping[str, Callable[[str, dict[str, str]], Iterable[str]]] | None = None,
    range: Callable[..., Range | None] | None = None,
    tool: bool | Tool = False,
) -> Callable[[_Function], _Function]:
    """Serves `uri`, a fixed URI or an RFC 6570 template, with the decorated function.

    The function takes each variable by name, converted to its annotated type, and `uri` if it
    wants the URI. It returns text, bytes, a JSON value, `Content`, a list of `Content`, a
    `Result`, or None for "not found". Its name and docstring describe the resource.

    `access` runs before every read and takes any of those parameters; without it, all may read.
    `listing` gives the instances of a template that clients should see listed.
    `complete` maps a variable to a function of its prefix and the other known variables.
    `range` reads a part of a resource that is too large to send whole. It takes `offset` and
    `length`, then any of the parameters.
    `tool` also offers a template as the tool `PLUGIN_NAME`.
    """

    def register(read: _Function) -> _Function:
        entry = Resource(
            uri,
            name or read.__name__,
            title=title,
            description=description or inspect.getdoc(read),
            mime_type=mime_type,
            annotations=annotations,
            icons=icons,
            meta=meta,
        )
        route = _routes.Route(entry, read, cache, access, listing, complete or {}, range)
        _routes.add(route)
        if tool:
            from . import _tools

            _routes.offers.append(_tools.offerer(route, Tool() if tool is True else tool))
        return read

    return register


def configuration(kind: type[_Settings]) -> Callable[[], _Settings]:
    """Returns a function that gives the plugin's `configuration` table as `kind`, a dataclass.

    A table that does not fit is reported when the plugin loads.
    """
    convert = _convert.from_json(kind)

    @functools.cache
    def settings() -> Any:
        return convert(json.loads(_configuration.get()), "configuration")

    _routes.load_checks.append(settings)
    return settings
