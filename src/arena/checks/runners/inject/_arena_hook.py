"""Starts in every Python process of a check, and starts a runner's reporter if the runner loads.

It runs on the project's interpreter, which may be as old as 3.7.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
SCRATCH = HERE.rpartition("/")[0]
# Set while a runner reports, so that the runners which its tests start stay silent.
BUSY = "ARENA_REPORTING"
ROOT = os.environ.get("ARENA_CHECKOUT", "") + "/"
_ORIGIN = os.environ.get("ARENA_ORIGIN", "")
_open, _write, _close, _open_text = os.open, os.write, os.close, open


def emit(**record: Any) -> None:
    """Append one record. It opens the file anew, since tests may close descriptors."""
    try:
        line = _json(record) + "\n"
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        file = _open(f"{SCRATCH}/reports/{_NAME}.jsonl", flags, 0o600)
        _write(file, line.encode("utf-8", "replace"))
        _close(file)
    except OSError:
        pass


_NAME = os.urandom(8).hex()
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), ord('"'), ord("\\"))}


def _json(value: Any) -> str:
    """Encode a value without `json`, which the project may shadow or patch."""
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{_json(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, str):
        return '"' + value.translate(_ESCAPES) + '"'
    return "null" if value is None else str(value).lower()


def read(path: str) -> str:
    with _open_text(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def in_project(path: Any, root: str = ROOT) -> str | None:
    """Give the path from the project's top, unless it lies outside or belongs to a library."""
    if not isinstance(path, str) or path.startswith("<") or "-packages/" in path:
        return None
    whole = os.path.abspath(path)  # noqa: PTH100
    return whole[len(root) :] if whole.startswith(root) else None


def last_place(traceback: Any) -> dict[str, Any]:
    """Find the innermost line of the project that an exception passed through."""
    place: dict[str, Any] = {}
    while traceback is not None:
        file = in_project(traceback.tb_frame.f_code.co_filename)
        if file:
            place = {"file": file, "line": traceback.tb_lineno}
        traceback = traceback.tb_next
    return place


def chance() -> Any:
    """Give the state of the shared random generator, which changes with every draw."""
    generator = getattr(sys.modules.get("random"), "_inst", None)
    return generator.getstate() if generator else None


_READ: list[Any] = []


def _note_sources() -> None:
    """Record each source file that is loaded, since some never enter `sys.modules`."""
    loader: Any = __import__("_frozen_importlib_external").SourceFileLoader
    read = loader.get_data

    def get_data(self: Any, path: Any) -> Any:
        _READ.append(self.path)
        return read(self, path)

    loader.get_data = get_data


def files() -> list[Any]:
    found = [*sys.argv[:1], *_READ]
    for module in list(sys.modules.values()):
        try:
            # Lazy modules do work when asked for an attribute.
            found.append(object.__getattribute__(module, "__dict__").get("__file__"))
        except AttributeError:
            continue
    return found


def loaded(paths: list[Any]) -> list[str]:
    return [file for file in set(map(in_project, paths)) if file and file.endswith(".py")]


def _emit_reach() -> None:
    paths = files()
    # tox and nox install a copy of the project, and the tests import that.
    copies = [p for p in paths if isinstance(p, str) and ("/.tox/" in p or "/.nox/" in p)]
    own = loaded(paths) + [p.rpartition("-packages")[2] for p in set(copies) if "-packages/" in p]
    others = [file for file in paths if _ORIGIN and not in_project(file)]
    strayed = [file for file in (in_project(path, _ORIGIN + "/") for path in others) if file]
    if own or strayed:
        emit(loaded=own, strayed=strayed)


_WAITING: dict[str, Any] = {}


def after_import(name: str, join: Any) -> None:
    if name in sys.modules:
        join(sys.modules[name])
    else:
        _WAITING[name] = join


class _AfterImport:
    """Calls the function given to `after_import` on its module, as soon as that has loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _WAITING:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        load, join = spec.loader.exec_module, _WAITING.pop(name)

        def load_and_join(module: Any) -> None:
            load(module)
            join(module)

        spec.loader.exec_module = load_and_join
        return spec

    def invalidate_caches(self) -> None:
        """Do nothing: a finder must have this method, and nothing is cached."""


def install() -> None:
    import atexit

    atexit.register(_emit_reach)
    _note_sources()
    sys.meta_path.insert(0, _AfterImport())
    __import__("_arena_path").install()
    if BUSY not in os.environ:
        __import__("_arena_script").watch()
    _load_shadowed()


def _load_shadowed() -> None:
    """Load the installation's own `sitecustomize`, which Arena's hides."""
    from importlib.machinery import PathFinder

    spec: Any = PathFinder.find_spec("sitecustomize", [p for p in sys.path if p != HERE])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)
