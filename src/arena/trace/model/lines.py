"""Checks a faulty line that a person or a model names, and puts it first in a trace."""

from dataclasses import replace

from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.trace import source
from arena.trace.matching import Matcher
from arena.trace.model.quotes import Refused, shown
from arena.trace.model.relevance import Relevance
from arena.trace.records import Fault, Location, Spot, Trace
from arena.trace.repository import Repository, readable

_SHARE = 0.6
_BESIDE = 10


def with_line(repo: Repository, found: Trace, file: str, line: int, quote: str, by: str) -> Trace:
    """Put a line first. It counts at the baseline, if there is one. Raises `UsageError`."""
    relevance = Relevance(repo, found, repo.commit(found.fix))
    try:
        place = checked_line(repo, found, relevance, Spot(file, line, quote))
    except Refused as error:
        cause = f"The line that {by} names is not taken: {error.cause}"
        raise UsageError(cause, error.remedy) from None
    return leading(found, place)


def checked_line(repo: Repository, found: Trace, relevance: Relevance, claim: Spot) -> Location:
    """Check a line whose `text` is a quote from it. Raises `Refused`."""
    revision = found.baseline or found.parent
    lines = [readable(line) for line in repo.lines(revision, claim.file) or ()]
    spot = _quoted_spot(claim, lines, "the baseline" if found.baseline else "the fix's parent")
    beside = any(_distance(place, spot) <= _BESIDE for place in found.locations)
    if not beside and not _bears_on_fix(relevance, revision, spot):
        raise Refused(
            f"{one_line(spot.file)}:{spot.line} is in no fixed function, and shares no rare name "
            "with the fix",
            "Name a line that the fix changes or guards",
        )
    header = source.enclosing(lines, spot.line)
    function = source.function_name(lines[header - 1]) if header else ""
    if not found.baseline:
        return Location(spot, "named", function, _SHARE)
    return Location(_before_fix(repo, found, spot), "named", function, _SHARE, spot, True)


def leading(found: Trace, place: Location) -> Trace:
    """Give a line most of the weight, in the whole fix and in the part that is nearest to it."""
    spot = Spot(place.file, place.line, "")

    def rest(locations: tuple[Location, ...]) -> tuple[Location, ...]:
        others = (one for one in locations if _distance(one, spot))
        return tuple(replace(one, weight=round(one.weight * (1 - _SHARE), 4)) for one in others)

    def distance(fault: Fault) -> float:
        return min((_distance(one, spot) for one in fault.locations), default=float("inf"))

    place = replace(place, weight=round(1 - sum(one.weight for one in rest(found.locations)), 4))
    nearest = min(found.faults, key=distance, default=None)
    faults = [
        replace(fault, locations=(*[place] * (fault is nearest), *rest(fault.locations)))
        for fault in found.faults
    ]
    return replace(
        found,
        locations=(place, *rest(found.locations)),
        faults=tuple(fault for fault in faults if fault.locations),
    )


def _quoted_spot(claim: Spot, lines: list[str], where: str) -> Spot:
    name = one_line(claim.file)
    if not lines:
        raise Refused(f"{where} has no file `{name}`", "Give its path from the repository's top")
    wanted = source.squeezed(claim.text.strip().partition("\n")[0])
    if not source.tokens(wanted):
        raise Refused(f"{name}:{claim.line} comes without a quote", "Quote the code on that line")
    holding = [n for n, line in enumerate(lines, 1) if wanted in source.squeezed(line)]
    if claim.line not in holding:
        nearest = min(holding, key=lambda number: abs(number - claim.line), default=None)
        raise Refused(
            f"{name}:{claim.line} does not hold {shown(claim.text)} at {where}",
            f"The nearest line that does is {nearest}" if nearest else "Quote the line exactly",
        )
    return Spot(claim.file, claim.line, lines[claim.line - 1][:1000])


def _bears_on_fix(relevance: Relevance, revision: str, spot: Spot) -> bool:
    if relevance.is_direct(revision, spot):
        return True
    return relevance.is_rare(revision, spot.text) and bool(relevance.indirect_tie(revision, spot))


def _distance(place: Location, spot: Spot) -> float:
    is_comparable = place.file == spot.file and place.in_baseline is not False
    return abs(place.line - spot.line) if is_comparable else float("inf")


def _before_fix(repo: Repository, found: Trace, spot: Spot) -> Spot:
    """Follow a line of the baseline to the fix's parent, or else take the nearest faulty one."""
    assert found.baseline
    nearest = min(found.locations, key=lambda place: _distance(place, spot), default=None)
    path = nearest.before_fix.file if nearest and nearest.file == spot.file else spot.file
    diffs = repo.diff(found.parent, found.baseline, {path, spot.file})
    if not diffs:
        return spot
    if len(diffs) == 1 and diffs[0].old_path:
        matcher = Matcher(diffs[0])
        line = matcher.unchanged(spot.line)
        if line is not None:
            return Spot(path, line, spot.text)
        if match := matcher.former(spot.line):
            return Spot(path, match.line, readable(match.text)[:1000])
    return nearest.before_fix if nearest else spot
