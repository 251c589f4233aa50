"""Builds the tree that an outside reviewer works in, so that a change cannot sway its review."""

import re
import sys
from pathlib import PurePosixPath

from arena.workspace.store import EXECUTABLE, Store

# Files through which a candidate could instruct or configure the agent that reviews it.
_AGENT_FILES = re.compile(
    r"(^|/)(\.(claude|codex|gemini|agents|cursor)(/|$)|(AGENTS|CLAUDE|GEMINI)(\.\w+)?\.md$"
    r"|\.mcp\.json$|\.env$)",
    re.IGNORECASE,
)
_INTERPRETER = r"(?:python[\d.]*|\w*sh|node|ruby|perl|run|source|\.)(?: +-\w+)* +['\"]?\S*"


def reviewer_tree(store: Store, base: str, tree: str, command: str) -> str:
    """Restore the reviewer's settings, its scripts and what those import from the base."""
    scripts = _scripts(store, base, command)
    own = {PurePosixPath(store.project.folder), PurePosixPath()}
    homes = {PurePosixPath(script).parent for script in scripts} - own
    said = b"\n".join(store.read_many(base, scripts).values()).decode(errors="replace")

    def is_the_reviewers(name: str, is_new: bool) -> bool:
        path = PurePosixPath(name)
        if _AGENT_FILES.search(name) or name in scripts or not homes.isdisjoint(path.parents):
            return True
        if is_new:
            # Python looks in the working folder before its own library.
            return any(
                path.relative_to(folder).parts[0].removesuffix(".py") in sys.stdlib_module_names
                for folder in own.intersection(path.parents)
            )
        is_named = re.search(rf"\b{re.escape(path.stem)}\b", said) is not None
        return is_named and set(store.mentioning(base, path.stem)) <= {name, *scripts}

    changes = store.changes(base, tree)
    return store.compose(
        tree, {c.path: c.old for c in changes if is_the_reviewers(c.path, not c.old)}
    )


def _scripts(store: Store, base: str, command: str) -> list[str]:
    """List the project's files that the command runs. One that it merely reads is under review."""
    project, files = store.project, store.files(base)
    found = []
    for word in re.findall(r"[^\s'\";&|<>()=]+", command):
        name = word.removeprefix(f"{project.root}/").removeprefix("./")
        names = (name, f"{name.replace('.', '/')}.py")
        for path in (p for n in names for p in (n, f"{project.folder}/{n}") if p in files):
            is_run = re.search(_INTERPRETER + re.escape(word), command)
            has_shebang = (store.read(base, path) or b"").startswith(b"#!")
            found += [path] if is_run or has_shebang or files[path].mode == EXECUTABLE else []
    return found
