"""Turns a trace into a commit's faults, each with its possible answers and their evidence."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from arena.contest.candidate import Option, file_of
from arena.contest.chances import is_near
from arena.contest.records import Found, Proposal
from arena.core.text import one_line
from arena.trace import source
from arena.trace.cwe import NO_SIGNAL
from arena.trace.records import Fault, Location, Origin, Trace, Weakness

_MOST_LINES, _MOST_OF_A_FILE, _MOST_ANSWERS = 12, 4, 10
# A part of a fix is a fault of its own if it is this much of the fix and has another origin.
_OWN_SHARE = 0.15
# With no more belief than this in an origin before the baseline, its lines prove nothing; with
# no more than the second, they are not worth a spare attempt either.
DOUBTFUL, _ABSENT = 0.4, 0.1


def faults_of(
    trace: Trace, proposals: Sequence[Proposal], known: Collection[int] = ()
) -> tuple[Found, ...]:
    """Split a trace into faults. The parts in `known` are candidates already, and stay apart."""
    separate = _separate(trace, known)
    elsewhere = {place for _, fault in separate for place in fault.locations}
    rest = [fault for fault in trace.faults if all(fault is not other for _, other in separate)]
    main = Fault(
        tuple(place for place in trace.locations if place not in elsewhere),
        trace.introduced,
        rest[0].cwe if separate and len(rest) == 1 else trace.cwe,
    )
    found = [_found(part, fault) for part, fault in [(1, main), *separate]]
    for proposal in proposals:
        lines = [{option.value for option in one.options[0]} for one in found]
        at = next((at for at, own in enumerate(lines) if proposal.answers[0] in own), 0)
        found[at] = _with_proposal(found[at], proposal)
        if not proposal.answers[0]:
            found[1:] = [_with_proposal(one, proposal) for one in found[1:]]
    return tuple(_trimmed(one) for one in found)


def _separate(trace: Trace, known: Collection[int]) -> list[tuple[int, Fault]]:
    origins = {origin.commit for origin in trace.introduced[:1]}
    found = []
    for part, fault in enumerate(trace.faults, 2):
        own = {origin.commit for origin in fault.introduced[:1] if origin.verified} - origins
        large = sum(place.weight for place in fault.locations) >= _OWN_SHARE
        if part in known or (large and own):
            origins |= own
            found.append((part, fault))
    if found and len(found) == len(trace.faults):
        found.remove(min(found, key=lambda pair: pair[0] in known))
    return found


def presence(origins: Sequence[Origin]) -> float:
    """Give the belief that a fault began before the baseline."""
    later = sum(origin.confidence for origin in origins if origin.in_baseline is False)
    return round(max(1 - later, 0.0), 4)


def _found(part: int, fault: Fault) -> Found:
    present = [place for place in fault.locations if place.at_baseline]
    # The fix's tests and documents are in the baseline even where its code is not.
    best = max((source.path_weight(place.before_fix.file) for place in fault.locations), default=1)
    present = [place for place in present if source.path_weight(place.before_fix.file) == best]
    belief = presence(fault.introduced)
    origins = tuple(_origin(origin) for origin in fault.introduced if origin.in_baseline)
    classes = tuple(map(_class, fault.cwe))
    if not present:
        why = "the baseline lacks the code that it changes, or holds the fix already"
        return Found(
            part=part,
            presence=belief,
            options=((), origins, classes),
            grounds="not-in-baseline",
            problem=why,
        )
    total = sum(place.weight for place in present) or 1.0
    later = [origin for origin in fault.introduced if origin.in_baseline is False]
    doubt = f"it seems to start at {later[0].commit[:12]}, after the baseline" if later else ""
    lines = [_line(place, total) for place in present]
    # Whoever names a line of the baseline has seen the fault there.
    belief = 1.0 if present[0].kind == "named" else belief
    if belief <= DOUBTFUL:
        lines = [replace(o, evidence=f"{doubt}; {o.evidence}", proven=False) for o in lines]
    return Found(
        part=part,
        share=round(min(total, 1.0), 4),
        presence=belief,
        functions=tuple(dict.fromkeys(p.function for p in present[:4] if p.function)),
        options=(tuple(lines), origins, classes),
        problem=doubt if belief <= _ABSENT else "",
    )


def _line(place: Location, total: float) -> Option:
    spot, then = place.at_baseline or place.before_fix, place.before_fix
    verb = "changes" if place.kind == "changed" else "guards"
    evidence = f"the fix {verb} `{one_line(spot.text, 120)}`, at {then.file}:{then.line} by then"
    if place.kind == "named":
        evidence = f"`{one_line(spot.text, 120)}` was named, and git ties it to the fix"
    return Option(f"{spot.file}:{spot.line}", round(place.weight / total, 4), evidence, True)


def _origin(origin: Origin) -> Option:
    risk = "the risk is in it and not in its parent"
    if not origin.verified:
        risk = "its parent may hold the risk" if origin.risk_present else "it shows no risk"
    patch = f"; patch id {origin.patch_id[:12]}" if origin.patch_id else ""
    evidence = f"{risk}; {one_line(origin.why, 400)}{patch}"
    return Option(origin.commit, origin.confidence, evidence, origin.verified)


def _class(weakness: Weakness) -> Option:
    evidence = f"{one_line(weakness.name, 80)}: {one_line(weakness.why, 300)}"
    # The classifier's last resort is tied to nothing that the fix does, even if a model chose it.
    return Option(weakness.id, weakness.confidence, evidence, NO_SIGNAL not in weakness.why)


def _with_proposal(found: Found, proposal: Proposal) -> Found:
    """Put a suggested answer first if git supports it. Otherwise list it as unproven."""

    def favoured(options: tuple[Option, ...], value: str) -> tuple[Option, ...]:
        if not value:
            return options
        rest = tuple(option for option in options if option.value != value)
        known = next((option for option in options if option.value == value), None)
        if known and known.proven:
            lead = min(max(option.confidence for option in options) + 0.1, 1.0)
            said = f"{known.evidence}; suggested by {proposal.by}"
            return (replace(known, confidence=lead, evidence=said), *rest)
        said = f"suggested by {proposal.by}, and git does not show it"
        return (*rest[:2], known or Option(value, 0.0, said, False), *rest[2:])

    lines, origins, classes = map(favoured, found.options, proposal.answers)
    return replace(found, options=(lines, origins, classes))


def _trimmed(found: Found) -> Found:
    lines, origins, classes = found.options
    lines = _spread(lines)
    # A large fix spreads its weight thin, which does not make its best lines less sure.
    total = sum(option.confidence for option in lines) or 1.0
    lines = tuple(replace(o, confidence=round(o.confidence / total, 4)) for o in lines)
    return replace(found, options=(lines, origins[:_MOST_ANSWERS], classes[:_MOST_ANSWERS]))


def _spread(lines: tuple[Option, ...]) -> tuple[Option, ...]:
    """Keep each file's best line, then lines elsewhere in it, then the neighbours of those."""

    def crowding(at: int) -> tuple[bool, bool]:
        value = lines[at].value
        before = [o.value for o in lines[:at] if file_of(o.value) == file_of(value)]
        return bool(before), any(is_near(value, other) for other in before)

    kept: list[int] = []
    for at in sorted(range(min(len(lines), 300)), key=crowding):
        alike = sum(file_of(lines[one].value) == file_of(lines[at].value) for one in kept)
        if alike < _MOST_OF_A_FILE and len(kept) < _MOST_LINES:
            kept.append(at)
    return tuple(lines[at] for at in sorted(kept))
