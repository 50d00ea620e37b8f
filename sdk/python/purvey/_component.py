"""The module that componentize-py runs once, at build time, and then snapshots.

Every call starts from that snapshot, which has no source files and no standard library on disk:
whatever is not loaded here is missing there, and whatever is not done here is done on every call.
"""

import codecs
import contextlib
import gc
import importlib
import linecache
import sys
from pathlib import Path

from componentize_py_types import Err
from wit.exports.purvey import provider_v0_1 as exports
from wit.imports.purvey.provider_v0_1.types import Request, Variable

from . import _routes, provider
from ._exports import Completion, Ranges, Resources

_CODECS = ("ascii", "cp1252", "cp437", "idna", "latin-1", "utf-16", "utf-32", "utf-8-sig")
_REHEARSALS = 100
"""Enough for the interpreter to specialise the bytecode that it runs."""


def _register_exports() -> None:
    """The bindings have only the optional interfaces that the provider uses."""
    for name, guest in (("resources", Resources), ("completion", Completion), ("ranges", Ranges)):
        if interface := getattr(exports, name, None):
            interface.guest(guest)


def _load_what_is_imported_on_first_use() -> None:
    importlib.import_module("_strptime")
    for name in _CODECS:
        codecs.lookup(name)


def _resolve_lazy_imports() -> None:
    """The standard library has many, as for `Path.glob`, and each may load a module with more."""
    seen: set[str] = set()
    while unseen := sys.modules.keys() - seen:
        seen |= unseen
        for module in [sys.modules[name] for name in sorted(unseen)]:
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if type(value).__name__ == "lazy_import":
                    # Some are of modules that WASI lacks.
                    with contextlib.suppress(ImportError):
                        getattr(module, name)


def _keep_sources_for_tracebacks(folder: Path) -> None:
    for module in list(sys.modules.values()):
        file = getattr(module, "__file__", None)
        if file and Path(file).is_relative_to(folder):
            # An entry without a modification time is never checked against the disk.
            linecache.cache[file] = (0, None, linecache.getlines(file), file)


def _rehearse() -> None:
    """Runs the SDK's own paths on a throwaway route, which fills the interpreter's caches."""

    @provider.resource("rehearsal://{case}", access=lambda: True)
    def rehearsal(case: int) -> object:
        return ("text", b"blob", {"key": ["value", 1]})[case]

    def request(case: int) -> Request:
        return Request("rehearsal://", "rehearsal", [Variable("case", str(case))])

    resources = Resources()
    for turn in range(_REHEARSALS):
        resources.check_access(request(turn % 3))
        resources.get_resource_content(request(turn % 3))
    with contextlib.suppress(Err):
        resources.get_resource_content(request(3))  # Formatting a traceback imports modules.
    del _routes.templates["rehearsal"]


_register_exports()
_load_what_is_imported_on_first_use()
_rehearse()
_keep_sources_for_tracebacks(Path(importlib.import_module("provider").__file__ or "").parent)
_resolve_lazy_imports()
# A collection would write to every object, and each page written to is copied for that instance.
gc.collect()
gc.freeze()
