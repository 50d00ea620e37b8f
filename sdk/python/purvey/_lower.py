"""Turns what a provider returns into the contract's types."""

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Mapping
from typing import Any

from wit.imports.purvey.provider_v0_1 import types as wit

from ._model import Annotations, Cache, Content, Icon, Resource, Result
from ._routes import Route


def result(value: object, route: Route) -> wit.CacheableContent | None:
    cache = route.cache
    if isinstance(value, Result):
        cache, value = value.cache, value.value
    if value is None:
        return None
    is_many = isinstance(value, list) and value and isinstance(value[0], Content)
    parts: Any = value if is_many else (value,)
    contents = [_content(part, route) for part in parts]
    return wit.CacheableContent(contents, _cache(cache) if cache else None)


def resource(entry: Resource, template: Route | None) -> wit.ResourceInfo:
    name = None if template is None else template.entry.name
    mime_type = entry.mime_type or (template.entry.mime_type if template else None)
    return wit.ResourceInfo(
        uri=entry.uri, template=name, mime_type=mime_type, size=entry.size, **_details(entry)
    )


def template(entry: Resource) -> wit.ResourceTemplate:
    return wit.ResourceTemplate(
        uri_template=entry.uri, mime_type=entry.mime_type, **_details(entry)
    )


def _content(part: object, route: Route) -> wit.Content:
    uri = mime_type = meta = None
    if isinstance(part, Content):
        uri, mime_type, meta, part = part.uri, part.mime_type, _meta(part.meta), part.body
    body: wit.Body
    if isinstance(part, str):
        body = wit.Body_Text(part)
    elif isinstance(part, (bytes, bytearray, memoryview)):
        body = wit.Body_Blob(bytes(part))
    else:
        body = wit.Body_Text(_to_json(part))
        mime_type = mime_type or route.entry.mime_type or "application/json"
    return wit.Content(uri, mime_type, body, meta)


def _cache(cache: Cache) -> wit.CacheMetadata:
    scope = wit.CacheScope[cache.scope.upper()] if cache.scope else None
    return wit.CacheMetadata(cache.max_age, list(cache.tags), cache.ttl_ms, scope)


def _details(entry: Resource) -> dict[str, Any]:
    return {
        "name": entry.name,
        "title": entry.title,
        "description": entry.description,
        "annotations": entry.annotations and _annotations(entry.annotations),
        "icons": [_icon(icon) for icon in entry.icons] if entry.icons else None,
        "meta": _meta(entry.meta),
    }


def _annotations(hints: Annotations) -> wit.Annotations:
    audience = [wit.Audience[who.upper()] for who in hints.audience]
    return wit.Annotations(audience, hints.priority, hints.last_modified)


def _icon(icon: Icon) -> wit.Icon:
    return wit.Icon(icon.src, icon.mime_type, list(icon.sizes) if icon.sizes else None, icon.theme)


def _meta(meta: Mapping[str, object] | None) -> str | None:
    return None if meta is None else _to_json(dict(meta))


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, uuid.UUID)):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not text, bytes or a JSON value")


_to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode
