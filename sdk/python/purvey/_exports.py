"""The contract's exports, served from the declared routes."""

import traceback

from componentize_py_types import Err
from wit.imports.purvey.provider_v0_1 import types as wit

from . import _lower, _routes
from ._model import InvalidRequest, Range

_ALLOWED, _FORBIDDEN = wit.Access.ALLOWED, wit.Access.FORBIDDEN


class Resources:
    def get_resources(self) -> wit.Catalog:
        try:
            for check in _routes.load_checks:
                check()
            for offer in _routes.offers:
                offer()
            resources = [_lower.resource(route.entry, None) for route in _routes.fixed.values()]
            for route in _routes.templates.values():
                if route.listing:
                    resources += (_lower.resource(entry, route) for entry in route.listing())
            templates = [_lower.template(route.entry) for route in _routes.templates.values()]
            return wit.Catalog(resources, templates, None)
        except Exception as error:
            raise _failure(error) from None

    def get_resource_content(self, request: wit.Request) -> wit.CacheableContent | None:
        if (route := _routes.find(request)) is None:
            return None
        try:
            value = route.read(**route.arguments(route.read_parameters, request))
            return _lower.result(value, route)
        except Exception as error:
            raise _failure(error) from None

    def check_access(self, request: wit.Request) -> wit.Access:
        if (route := _routes.find(request)) is None:
            return _FORBIDDEN
        if route.access is None:
            return _ALLOWED
        try:
            verdict = route.access(**route.arguments(route.access_parameters, request))
            # Most mistakes, such as a function that was never called, are truthy.
            if not isinstance(verdict, bool):
                raise TypeError(f"`access` must return a bool, not {type(verdict).__name__}")
        except Exception as error:
            raise _failure(error) from None
        return _ALLOWED if verdict else _FORBIDDEN


class Completion:
    def complete(
        self, template: str, partial: wit.Variable, known: list[wit.Variable]
    ) -> list[str]:
        route = _routes.templates.get(template)
        if route is None or partial.name not in route.completers:
            return []
        try:
            values = route.completers[partial.name](partial.value, {v.name: v.value for v in known})
            return [str(value) for value in values]
        except Exception as error:
            raise _failure(error) from None


class Ranges:
    # `Range` has the fields of the contract's record, whose own class exists only in the bindings
    # of a provider that exports this interface.
    def get_range(self, request: wit.Request, offset: int, length: int) -> Range | None:
        route = _routes.find(request)
        if route is None or route.range is None:
            return None
        try:
            part = route.range(offset, length, **route.arguments(route.range_parameters, request))
            if not isinstance(part, Range | None):
                raise TypeError(f"`range` must return a Range or None, not {type(part).__name__}")
        except Exception as error:
            raise _failure(error) from None
        return part


def _failure(error: Exception) -> Err[wit.ProviderError]:
    if isinstance(error, InvalidRequest):
        return Err(wit.ProviderError_InvalidRequest(str(error)))
    return Err(wit.ProviderError_Failed("".join(traceback.format_exception(error)).rstrip()))
