"""The values that a provider hands to the SDK."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal


class InvalidRequest(Exception):
    """The request is at fault. The client sees the message, unlike any other exception's."""


@dataclass(frozen=True, kw_only=True)
class Cache:
    """How a result may be cached. Rarely needed: the host sees what a result was made from."""

    max_age: int | None = None
    """Seconds for which the host may keep the result; 0 means never."""
    tags: Sequence[str] = ()
    """Names by which `purvey invalidate` drops the result."""
    ttl_ms: int | None = None
    """Milliseconds for which a client may treat the result as fresh."""
    scope: Literal["private", "public"] | None = None

    def __post_init__(self) -> None:
        for name, value in (("max_age", self.max_age), ("ttl_ms", self.ttl_ms)):
            if value is not None and not (isinstance(value, int) and 0 <= value < 2**32):
                raise ValueError(f"{name} must be a whole number below 2**32, not {value!r}")
        if isinstance(self.tags, str):
            raise TypeError(f"tags must be a list, such as [{self.tags!r}]")


@dataclass(frozen=True, kw_only=True)
class Tool:
    """How a template is offered as a tool. Its parameters' types are the function's."""

    parameters: Mapping[str, str] = field(default_factory=dict)
    """Tells the model what to put in each variable."""
    roles: Sequence[str] = ()
    """If there are any, the template and its tool exist only for callers with one of them."""

    def __post_init__(self) -> None:
        if isinstance(self.roles, str):
            raise TypeError(f"roles must be a list, such as [{self.roles!r}]")


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """Hints on how a client should use or show a resource."""

    audience: Sequence[Literal["user", "assistant"]] = ()
    priority: float | None = None
    """From 0 (optional) to 1 (required)."""
    last_modified: str | None = None
    """An RFC 3339 timestamp."""


@dataclass(frozen=True)
class Icon:
    """An image at an `https:` or `data:` URI."""

    src: str
    _: KW_ONLY
    mime_type: str | None = None
    sizes: Sequence[str] | None = None
    theme: Literal["light", "dark"] | None = None


@dataclass(frozen=True)
class Resource:
    """An entry of the catalog."""

    uri: str
    name: str
    _: KW_ONLY
    title: str | None = None
    description: str | None = None
    mime_type: str | None = None
    size: int | None = None
    annotations: Annotations | None = None
    icons: Sequence[Icon] | None = None
    meta: Mapping[str, object] | None = None


@dataclass
class Content:
    """One part of a result: text, bytes or a JSON value."""

    body: object
    _: KW_ONLY
    uri: str | None = None
    """By default, the URI of the request."""
    mime_type: str | None = None
    """By default, the type that the catalog gives."""
    meta: Mapping[str, object] | None = None


@dataclass
class Result:
    """Anything that a resource's function may return, with cache metadata of its own."""

    value: object
    cache: Cache


@dataclass(frozen=True)
class Range:
    """Some of a resource's bytes."""

    bytes: bytes
    """All that was asked for, unless the resource ends first."""
    size: int
    """Of the whole resource, in bytes."""
    _: KW_ONLY
    mime_type: str | None = None
    """By default, the type that the catalog gives."""

    def __post_init__(self) -> None:
        if not isinstance(self.bytes, bytes):
            raise TypeError(f"a range holds bytes, not {type(self.bytes).__name__}")
        if not (isinstance(self.size, int) and 0 <= self.size < 2**64):
            raise ValueError(f"size must be a whole number below 2**64, not {self.size!r}")
