"""Imports the provider under the local Python, and writes which optional interfaces it uses.

That takes a moment, so a mistake in a declaration shows before the slow part of the build.
"""

import importlib
import json
import sys
import traceback
from pathlib import Path

from . import _routes

_NO_HOST = (
    "Top-level code runs at build time, when there is no account, configuration, database or "
    "network. Move that call into a function."
)


def main(report: Path) -> None:
    try:
        importlib.import_module("provider")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        internal = (str(Path(__file__).parent), str(Path(importlib.__file__).parent), "<frozen")
        shown = [frame for frame in frames if not frame.filename.startswith(internal)]
        lines = traceback.format_list(shown) + traceback.format_exception_only(error)
        # The generated bindings raise this outside a component.
        sys.exit("".join(lines) + (_NO_HOST if isinstance(error, NotImplementedError) else ""))
    routes = [*_routes.fixed.values(), *_routes.templates.values()]
    uses = {
        "sql": "purvey.sql" in sys.modules,
        "http": "purvey.http" in sys.modules,
        "tools": bool(_routes.offers),
        "completion": any(route.completers for route in routes),
        "ranges": any(route.range for route in routes),
    }
    report.write_text(json.dumps(uses))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
