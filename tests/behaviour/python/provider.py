"""The behaviour suite's provider. Its counterparts in the other languages serve the same."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from purvey import (
    Cache,
    Content,
    InvalidRequest,
    Range,
    Resource,
    Result,
    Tool,
    account,
    http,
    provider,
    sql,
)


@dataclass
class Settings:
    upstream: str


settings = provider.configuration(Settings)


@provider.resource("suite://text", mime_type="text/plain")
def text() -> str:
    """Some text."""
    return "plain é✓"


@provider.resource("suite://blob", mime_type="image/png")
def blob() -> bytes:
    return bytes([0, 159, 146, 150])


@provider.resource("suite://json")
def json() -> dict[str, object]:
    return {"list": [1, True, None]}


@provider.resource("suite://many")
def many() -> list[Content]:
    return [
        Content("one", mime_type="text/markdown"),
        Content("two", uri="suite://text"),
        Content("three", uri="suite://unrouted"),
    ]


@provider.resource(
    "suite://successors/{number}",
    listing=lambda: [Resource(f"suite://successors/{n}", f"after {n}") for n in (1, 2)],
    complete={"number": lambda prefix, _: [n for n in ("10", "11", "20") if n.startswith(prefix)]},
    tool=Tool(parameters={"number": "Any."}),
)
def successor(number: int) -> str:
    """The next integer."""
    return str(number + 1)


@provider.resource("suite://halves/{number}{?negate}", tool=True)
def half(number: float, negate: bool = False) -> str:
    return str(number / (-2 if negate else 2))


@provider.resource("suite://echo/{word}{?suffix}")
def echo(uri: str, word: str, suffix: str = "none") -> str:
    return f"{uri} {word} {suffix}"


@provider.resource("suite://joined{/parts*}", tool=True)
def joined(parts: list[str]) -> str:
    return "+".join(parts)


@provider.resource("suite://sizes{?size}", tool=Tool(roles=["staff"]))
def sized(uri: str, size: Literal["S", "L"]) -> str:
    return uri


@provider.resource("suite://errors/{kind}")
def erring(kind: str) -> None:
    if kind == "invalid":
        raise InvalidRequest("ask nicely")
    if kind == "failed":
        raise RuntimeError("out of cheese")


@provider.resource("suite://staff", access=lambda: account.has_role("staff"))
def staff() -> str:
    return "staff only"


@provider.resource("suite://owners/{owner}", access=lambda owner: account.id() == owner)
def owned(owner: str) -> str:
    return f"{owner} {account.has_scope('read')} {account.claim('team')}".lower()


@provider.resource("suite://random/kept")
def kept() -> str:
    return str(random.random())


@provider.resource("suite://random/fresh")
def fresh() -> Result:
    return Result(str(random.random()), Cache(max_age=0))


@provider.resource("suite://random/tagged", cache=Cache(tags=["dice"]))
def tagged() -> str:
    return str(random.random())


@provider.resource("suite://random/mine")
def mine() -> str:
    return f"{account.id() or 'anonymous'} {random.random()}"


@provider.resource("suite://files/{name}")
def file(name: str) -> str | None:
    # `glob` needs a module that the standard library imports only on first use.
    found = [path for path in Path("/data").glob("*") if path.name == name]
    return found[0].read_text() if found else None


@provider.resource("suite://upstream/{path}")
def upstream(path: str) -> str:
    response = http.get(f"{settings().upstream}/{path}?q=1", headers={"x-asked": "yes"})
    return f"{response.status} {response.headers['x-answered']} {response.text}"


@provider.resource("suite://rows/{number}")
def row(number: int) -> str:
    (found,) = sql.query(
        "main", "SELECT $1 - 10 AS less, $2 || name AS name FROM pets", number, "é"
    )
    return f"{found['less']} {found['name']}"


def digits_part(offset: int, length: int, size: int) -> Range:
    end = min(offset + length, size)
    return Range(bytes(b"012345678\n"[at % 10] for at in range(offset, end)), size)


@provider.resource("suite://digits/{size}", mime_type="text/plain", range=digits_part)
def digits(size: int) -> str:
    raise InvalidRequest(f"{size} bytes are too many to send whole")
