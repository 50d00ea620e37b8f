"""Describes a SQLite or PostgreSQL database, so that an agent can write queries for it.

Everyone sees the tables' columns. Only callers with `sample_role` see rows.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from purvey import InvalidRequest, Resource, account, provider, sql

MOST_ROWS = 100
COLUMNS = {
    "sqlite": """
        SELECT t.name AS table_name, c.name, c.type, c."notnull" AS required
        FROM sqlite_schema t, pragma_table_info(t.name) c
        WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*'
        ORDER BY t.name, c.cid""",
    "postgres": """
        SELECT table_name::text, column_name::text AS name, data_type::text AS type,
               is_nullable = 'NO' AS required
        FROM information_schema.columns WHERE table_schema = current_schema()
        ORDER BY table_name, ordinal_position""",
}


@dataclass
class Settings:
    database: str = "main"
    sample_role: str = "analyst"


@dataclass
class Column:
    name: str
    type: str
    required: bool


settings = provider.configuration(Settings)


def tables() -> dict[str, list[Column]]:
    database = settings().database
    if (dialect := sql.dialect(database)) is None:
        raise LookupError(f"`allow.databases` grants no database named {database}")
    found: dict[str, list[Column]] = {}
    for row in sql.query(database, COLUMNS[dialect]):
        column = Column(row["name"], row["type"], bool(row["required"]))
        found.setdefault(row["table_name"], []).append(column)
    return found


def listing() -> list[Resource]:
    return [Resource(f"schema://tables/{quote(name, safe='')}", name) for name in tables()]


def table_names(prefix: str, _known: dict[str, str]) -> list[str]:
    return [name for name in tables() if name.startswith(prefix)]


@provider.resource(
    "schema://tables/{table}",
    mime_type="application/json",
    listing=listing,
    complete={"table": table_names},
)
def columns(table: str) -> list[Column] | None:
    """A table's columns."""
    return tables().get(table)


@provider.resource(
    "schema://samples/{table}{?rows}",
    mime_type="application/json",
    access=lambda: account.has_role(settings().sample_role),
    complete={"table": table_names},
)
def sample(table: str, rows: int = 5) -> list[dict[str, Any]] | None:
    """A few of a table's rows."""
    if not 1 <= rows <= MOST_ROWS:
        raise InvalidRequest(f"`rows` must be from 1 to {MOST_ROWS}")
    if table not in tables():
        return None
    # A name cannot be a bound parameter, so it is one of the database's own, and quoted.
    quoted = table.replace('"', '""')
    found = sql.query(settings().database, f'SELECT * FROM "{quoted}" LIMIT $1', rows)
    return [{name: shown(value) for name, value in row.items()} for row in found]


def shown(value: sql.Value) -> sql.Value:
    return f"({len(value)} bytes)" if isinstance(value, bytes) else value
