"""Finds the side effects that tests leave behind, in memory and outside the process.

A false alarm only costs the gate one full run of the check, so any doubt counts as an effect.
"""

from __future__ import annotations

import contextvars
import gc
import operator
import os
import re
import sys
import threading
from types import FunctionType, ModuleType
from typing import Any

hook: Any = __import__("_arena_hook")

_MOST_OBJECTS = 500_000
_ATOMS = (str, bytes, int, float, bool, type(None))
_BUFFERS = ("bytearray", "array", "ndarray")
# These change whenever any test runs, and no test's outcome depends on them.
_BOOKKEEPING = frozenset(
    "__warningregistry__ __slotnames__ __annotations__ _classSetupFailed _class_cleanups "
    "tearDown_exceptions".split()
)
_MACHINERY = frozenset("_abc _pytest _frozen_importlib logging pluggy typing weakref".split())
_LEAVES_THE_PROCESS = re.compile(
    r"subprocess\.|os\.(system|exec|fork|posix_spawn|spawn|kill)|socket\.(connect|bind|sendto)"
    r"|ctypes\.|sys\.(addaudithook|setprofile)"
)
# The events that change a file, with the positions of their paths.
_WRITES = {"os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,), "sqlite3.connect": (0,)}
_WRITES.update(dict.fromkeys("os.remove os.rmdir os.mkdir os.chmod os.truncate".split(), (0,)))
_WRITES["shutil.rmtree"] = (0,)
_PRIVATE_FOLDER = re.compile(r"/pytest-of-[^/]+(/|$)|^/dev/null$")
# These keep state in a database or a server, over a connection that may be open already.
_CLIENTS = "django.db sqlalchemy psycopg psycopg2 MySQLdb pyodbc pymongo redis grpc zmq".split()
_CONNECTIONS = ("sqlite3", "socket", "ssl")
_listening: list[Effects] = []


class Effects:
    """Remembers the state of the process, and hears what it does to the world from now on."""

    def __init__(self, shared: Any) -> None:
        self._shared, self._held = shared, list(shared)
        self._modules = dict(sys.modules)
        spaces = {name: vars(m) for name, m in self._modules.items() if _is_module(m)}
        self._own = {name for name, space in spaces.items() if _is_in_project(space)}
        self._library = [b for n in spaces if n not in self._own for b in _bindings(n, spaces[n])]
        self._objects = self._reachable([*(spaces[name] for name in self._own), *self._held])
        self._buffers = self._buffer_hashes()
        self._settings = _process_settings()
        kinds = {type(item).__module__ for item, _ in self._objects}
        self._event = "a connection" if kinds.intersection(_CONNECTIONS) else ""
        # Each path that was written, and whether it existed before.
        self._paths: dict[str, bool] = {}
        _listening[:] = [self]

    def hear(self, event: str, arguments: Any) -> None:
        if _LEAVES_THE_PROCESS.match(event):
            self._event = event
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        for position in (0,) if is_write else _WRITES.get(event, ()):
            if isinstance(arguments[position], (str, bytes, os.PathLike)):
                path = os.path.realpath(os.fsdecode(arguments[position]))
                self._paths.setdefault(path, os.path.lexists(path))

    def outside(self) -> str:
        """Stop listening, and name a file or an act that may outlast the process."""
        _listening.clear()
        if any(name in sys.modules for name in _CLIENTS):
            return "a database"
        lasting = (p for p, existed in self._paths.items() if existed or os.path.lexists(p))
        return self._event or next((path for path in lasting if not _is_private(path)), "")

    def in_memory(self) -> str:
        for name, module in list(sys.modules.items()):
            if name not in self._modules and not _is_untouched_library(module):
                return f"the import of {name}"
        if any(sys.modules.get(name) is not old for name, old in self._modules.items()):
            return "sys.modules"
        for space, name, value in self._library:
            if space.get(name) is not value:
                return f"a library's {name}"
        for item, parts in self._objects:
            if not _are_same(parts, _parts(item)):
                return f"a {type(item).__name__}"
        if self._buffers != self._buffer_hashes():
            return "an array"
        if len(self._shared) != len(self._held):
            return "a shared fixture"
        return "" if self._settings == _process_settings() else "a setting of the process"

    def _buffer_hashes(self) -> list[int]:
        arrays = (x for x, _ in self._objects if type(x).__name__ in _BUFFERS)
        return [hash(memoryview(array).tobytes()) for array in arrays]

    def _reachable(self, waiting: list[Any]) -> list[tuple[Any, list[Any]]]:
        """List the objects that the project's modules lead to, each with what it refers to."""
        found: dict[int, tuple[Any, list[Any]]] = {}
        while waiting:
            item = waiting.pop()
            if id(item) not in found and self._can_matter(item):
                found[id(item)] = (item, _parts(item))
                waiting += found[id(item)][1]
            if len(found) > _MOST_OBJECTS:
                raise MemoryError
        return list(found.values())

    def _can_matter(self, item: Any) -> bool:
        kind = type(item)
        if kind in _ATOMS or _is_module(item):
            return False
        if issubclass(kind, type):
            return item.__module__ in self._own
        return str(kind.__module__).partition(".")[0] not in _MACHINERY


def _is_private(path: str) -> bool:
    """Recognise Arena's reports, and the folder that pytest gives to one test alone."""
    if path.startswith(f"{hook.SCRATCH}/reports/"):
        return True
    return bool(_PRIVATE_FOLDER.search(path)) and not path.startswith(hook.ROOT)


def _parts(item: Any) -> list[Any]:
    kind = type(item)
    if kind is dict:
        pairs = (p for p in item.items() if type(p[0]) is not str or p[0] not in _BOOKKEEPING)
        return [part for pair in pairs for part in pair]
    if kind is FunctionType:
        # Its globals are left out: they are listed already, or are a library's.
        return [item.__code__, item.__defaults__, item.__kwdefaults__, item.__closure__, vars(item)]
    return gc.get_referents(item)


def _are_same(before: list[Any], after: list[Any]) -> bool:
    return len(before) == len(after) and all(map(operator.is_, before, after))


def _is_module(item: Any) -> bool:
    return issubclass(type(item), ModuleType)


def _is_in_project(space: Any) -> bool:
    return bool(hook.in_project(space.get("__file__")))


def _bindings(module: str, space: Any) -> Any:
    """List what could be patched in a library: its functions, constants and methods."""
    if module.partition(".")[0] in ("_pytest", "pluggy"):
        return
    for name, value in list(space.items()):
        is_constant = type(value) in _ATOMS and value is not None and not name.startswith("_")
        if callable(value) or is_constant or _is_module(value):
            yield space, name, value
        if issubclass(type(value), type) and vars(value).get("__module__") == module:
            members = vars(value)
            methods = (m for m in members.items() if hasattr(type(m[1]), "__get__"))
            yield from ((members, *method) for method in methods)


def _is_untouched_library(module: Any) -> bool:
    if not _is_module(module) or _is_in_project(vars(module)) or not vars(module).get("__spec__"):
        return False
    functions = (value for value in vars(module).values() if type(value) is FunctionType)
    return not any(hook.in_project(function.__code__.co_filename) for function in functions)


def _process_settings() -> Any:
    variables = {name: os.environ[name] for name in os.environ if name != "PYTEST_CURRENT_TEST"}
    context = {key: id(value) for key, value in contextvars.copy_context().items()}
    imports = (list(sys.path), list(sys.meta_path))
    limits = (sys.getrecursionlimit(), threading.active_count())
    return (variables, context, imports, limits, os.getcwd())  # noqa: PTH109


def _audit(event: str, arguments: Any) -> None:
    for effects in _listening:
        effects.hear(event, arguments)


# Python 3.7 lacks this, so the import fails there and no test counts as watched.
sys.addaudithook(_audit)
