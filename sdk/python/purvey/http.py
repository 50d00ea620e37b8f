"""Requests to the origins in the plugin's `allow.http`.

The host stores a result for as long as the replies that it was made from are fresh.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit, urlunsplit

from componentize_py_types import Err
from wit.imports.wasi.http_v0_2 import outgoing_handler as _handler
from wit.imports.wasi.http_v0_2 import types as _wit
from wit.imports.wasi.io_v0_2 import streams as _streams

__all__ = ["Error", "Response", "get", "request"]

_READ_SIZE = 1 << 16
_WRITE_SIZE = 4096
_URI_PUNCTUATION = "%/?:@!$&'()*+,;=[]"


class Error(Exception):
    """A request was refused or got no complete reply."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    """By lower-case name."""
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.content)

    def raise_for_status(self) -> "Response":
        """Raises `Error` unless the status is 2xx."""
        if not 200 <= self.status < 300:
            raise Error(f"the upstream answered {self.status}")
        return self


def get(url: str, *, headers: Mapping[str, str] | None = None) -> Response:
    return request("GET", url, headers=headers)


def request(
    method: str, url: str, *, headers: Mapping[str, str] | None = None, content: bytes = b""
) -> Response:
    """Sends one request. Methods other than GET and HEAD must be named in the grant."""
    fields = dict(headers or {})
    if content:
        fields["content-length"] = str(len(content))
    try:
        outgoing = _outgoing(method, url, fields)
        body = outgoing.body()
        with _handler.handle(outgoing, None) as pending:
            with body.write() as stream:
                for start in range(0, len(content), _WRITE_SIZE):
                    stream.blocking_write_and_flush(content[start : start + _WRITE_SIZE])
            _wit.OutgoingBody.finish(body, None)
            return _response(pending)
    except Err as error:
        raise Error(f"{method} {urlsplit(url).hostname}: {error.value or 'malformed'}") from None


def _outgoing(method: str, url: str, headers: dict[str, str]) -> _wit.OutgoingRequest:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise Error("the URL must start with http:// or https://")
    fields = _wit.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    outgoing = _wit.OutgoingRequest(fields)
    outgoing.set_method(_wit.Method_Other(method.upper()))
    outgoing.set_scheme(_wit.Scheme_Https() if parts.scheme == "https" else _wit.Scheme_Http())
    outgoing.set_authority(parts.netloc)
    target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    outgoing.set_path_with_query(quote(target, safe=_URI_PUNCTUATION))
    return outgoing


def _response(pending: _wit.FutureIncomingResponse) -> Response:
    with pending.subscribe() as ready:
        ready.block()
    # Once ready, the first `get` holds the outcome.
    taken: Any = pending.get()
    if isinstance(outcome := taken.value, Err):
        raise outcome
    with outcome.value as incoming:
        headers: dict[str, str] = {}
        with incoming.headers() as fields:
            for name, raw in fields.entries():
                value = raw.decode("latin-1")
                headers[name] = f"{headers[name]}, {value}" if name in headers else value
        with incoming.consume() as body, body.stream() as stream:
            return Response(incoming.status(), headers, b"".join(_chunks(stream)))


def _chunks(stream: _streams.InputStream) -> Iterator[bytes]:
    try:
        while True:
            yield stream.blocking_read(_READ_SIZE)
    except Err as error:
        if not isinstance(error.value, _streams.StreamError_Closed):
            raise Err(error.value.value.to_debug_string()) from None
