"""Read-only queries on the databases in the plugin's `allow.databases`."""

from typing import Any, Literal

from componentize_py_types import Err
from wit.imports.purvey.provider_v0_1 import sql as _wit

__all__ = ["Error", "Value", "dialect", "query"]

Value = bool | int | float | str | bytes | None


class Error(Exception):
    """The database refused a statement or could not be reached."""


def query(database: str, statement: str, *parameters: Value) -> list[dict[str, Any]]:
    """Runs one statement with `parameters` bound to `$1`, `$2` and so on, and gives its rows."""
    try:
        table = _wit.query(database, statement, [_lower(value) for value in parameters])
    except Err as error:
        raise Error(error.value) from None
    return [dict(zip(table.columns, map(_lift, row), strict=True)) for row in table.rows]


def dialect(database: str) -> Literal["sqlite", "postgres"] | None:
    """Tells what kind of database this is, or None if the plugin has none of that name."""
    match _wit.dialect_of(database):
        case _wit.Dialect.SQLITE:
            return "sqlite"
        case _wit.Dialect.POSTGRES:
            return "postgres"
    return None


def _lower(value: Value) -> _wit.Value:
    match value:
        case None:
            return _wit.Value_Null()
        case bool():
            return _wit.Value_Boolean(value)
        case int():
            if not -(2**63) <= value < 2**63:
                raise OverflowError(f"{value} does not fit a 64-bit SQL integer")
            return _wit.Value_Integer(value)
        case float():
            return _wit.Value_Real(value)
        case str():
            return _wit.Value_Text(value)
        case bytes():
            return _wit.Value_Blob(value)
    raise TypeError(f"{type(value).__name__} is not an SQL value")


def _lift(value: _wit.Value) -> Value:
    return None if isinstance(value, _wit.Value_Null) else value.value
