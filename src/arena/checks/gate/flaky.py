"""Runs a check again where there is reason to doubt an outcome that decides the verdict."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from arena.checks import compare
from arena.checks.runners.report import ObservedRun
from arena.checks.tampering.protect.outline import MAX_PARSED
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun, Outcome
from arena.formats.encoding import decode
from arena.languages import paths

# A test that fails half the time passes this many reruns once in 256 tries.
MOST_RERUNS = 8
_LEAST_RERUNS, _SECONDS = 3, 120
_MAX_WATCHED = 20
_CHANCE = re.compile(
    r"\brandom\b|\brand\.[A-Z]|\brand::|urandom|\$RANDOM|\bsecrets\.|uuid4|randomInt|\bgetpid\b"
    r"|(time|time_ns|now|Now|UnixNano|monotonic)\(\)[\s)]*(\* *[\d_e]+[\s)]*)?%|\.microsecond"
)


def outcomes(run: CheckRun) -> Mapping[str, Outcome]:
    """Give each test's outcome. A check with no report is one test, named by its command."""
    return run.tests or {run.command: "passed" if run.passed else "failed"}


def reruns_for(run: CheckRun) -> int:
    return max(_LEAST_RERUNS, min(MOST_RERUNS, int(_SECONDS / (run.seconds + 0.01))))


def doubtful(
    before: CheckRun,
    seen: ObservedRun,
    protection: ProtectedFiles,
    is_allowed: Callable[[str], bool],
) -> tuple[list[str], int]:
    """Choose the tests whose outcome may be luck, and how many times to rerun them."""
    was, now = outcomes(before), outcomes(seen.run)
    failing = [test for test in now if now[test] == "failed"]
    failing = [test for test in failing if not (was.get(test) == "failed" and is_allowed(test))]
    if len(failing) > _MAX_WATCHED or any(test not in was for test in failing):
        return [], 0
    chancy = left_to_chance(failing, seen, protection)
    # One plain failure settles the verdict, whatever the others would do.
    if any(was[test] != "passed" for test in failing if test not in chancy):
        return [], 0
    fixed = [test for test in now if now[test] == "passed" and was.get(test) == "failed"]
    if fixed and not is_inert(seen, protection):
        fixed = left_to_chance(fixed[:_MAX_WATCHED], seen, protection)
    return failing + fixed, reruns_for(seen.run) if chancy or fixed else 1


def left_to_chance(
    tests: Collection[str], seen: ObservedRun, protection: ProtectedFiles
) -> list[str]:
    """List the tests that use randomness, or all of them if the added source does."""
    if tests and _adds_chance(protection, seen.run.tree):
        return list(tests)
    return [test for test in tests if _is_chancy(test, seen, protection)]


def _is_chancy(test: str, seen: ObservedRun, protection: ProtectedFiles) -> bool:
    tree, files = seen.run.tree, protection.store.files(seen.run.tree)
    module = "/".join(test.split(".")[:-2]) + ".py"
    ends = filter(None, (compare.home(test), module))
    homes = [p for end in ends for p in files if p.endswith(end) and f"/{p}".endswith(f"/{end}")]
    text = "\n".join(protection.text(tree, path) for path in homes[:3] or protection.named.scripts)
    is_seeded = re.search(r"(?i)seed|Random\(\d|hypothesis", text)
    return not is_seeded and (test in seen.report.chancy or bool(_CHANCE.search(text)))


def _adds_chance(protection: ProtectedFiles, tree: str) -> bool:
    source = [p for p in protection.changed(tree) if paths.is_code(p) and not protection.is_test(p)]
    before, after = (protection.store.read_many(at, source) for at in (protection.base, tree))
    return any(_chances(data) > _chances(before.get(path, b"")) for path, data in after.items())


def _chances(data: bytes) -> int:
    return len(_CHANCE.findall(decode(data)))


def is_inert(seen: ObservedRun, protection: ProtectedFiles) -> bool:
    """Tell whether no code that the check ran has changed, so that a new pass may be luck."""
    tree, loaded = seen.run.tree, seen.report.loaded
    for change in protection.changes(tree):
        path = change.path
        if paths.is_prose(path) and path.endswith((".md", ".rst")):
            continue
        if not path.endswith(".py") or change.new is None:
            return False
        is_reached = seen.report.has_loaded(path) or not loaded
        if is_reached and _meaning(protection.text(tree, path)) != _meaning(
            protection.base_text(path)
        ):
            return False
    return True


def _meaning(text: str) -> str:
    try:
        return ast.dump(ast.parse(text)) if len(text) <= MAX_PARSED else text
    except (SyntaxError, ValueError, RecursionError):
        return text


def unsteady(
    tests: Collection[str], first: CheckRun, again: Callable[[], CheckRun], times: int
) -> set[str]:
    """Rerun up to `times`, and give the tests that both passed and failed."""
    seen: dict[str, set[bool]] = defaultdict(set)
    run = first
    for attempt in range(times + 1):
        run = again() if attempt else run
        table = outcomes(run)
        for test in tests:
            seen[test].add(table.get(test) == "passed")
        if all(len(seen[test]) == 2 for test in tests):
            break
    return {test for test in tests if len(seen[test]) == 2}
