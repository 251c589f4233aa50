"""Turns a trace into a commit's faults, each with its possible answers and their evidence."""

from collections.abc import Sequence
from dataclasses import replace

from arena.contest.candidate import Option
from arena.contest.records import Found, Proposal
from arena.core.text import one_line
from arena.trace import source
from arena.trace.cwe import NO_SIGNAL
from arena.trace.records import Fault, Location, Origin, Trace, Weakness

_MOST = (4, 5, 4)
# A part of a fix is a fault of its own if it is this much of the fix and has another origin.
_OWN_SHARE = 0.15
# With this much belief in origins after the baseline, the lines there are probably still sound.
_LATER = 0.6


def faults_of(trace: Trace, proposals: Sequence[Proposal]) -> tuple[Found, ...]:
    separate = _separate(trace)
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
    return tuple(_trimmed(one) for one in found)


def _separate(trace: Trace) -> list[tuple[int, Fault]]:
    origins = {origin.commit for origin in trace.introduced[:1]}
    found = []
    for part, fault in enumerate(trace.faults, 2):
        if not (fault.introduced and fault.introduced[0].verified and fault.locations):
            continue
        large = sum(place.weight for place in fault.locations) >= _OWN_SHARE
        if large and fault.introduced[0].commit not in origins:
            origins.add(fault.introduced[0].commit)
            found.append((part, fault))
    return found[1:] if len(found) == len(trace.faults) else found


def _found(part: int, fault: Fault) -> Found:
    present = [place for place in fault.locations if place.at_baseline]
    # The fix's tests and documents are in the baseline even where its code is not.
    best = max((source.path_weight(place.before_fix.file) for place in fault.locations), default=1)
    present = [place for place in present if source.path_weight(place.before_fix.file) == best]
    if not present:
        why = "the baseline lacks the code that it changes, or holds the fix already"
        return Found(part=part, grounds="not-in-baseline", problem=why)
    total = sum(place.weight for place in present) or 1.0
    later = [origin for origin in fault.introduced if origin.in_baseline is False]
    doubt = sum(origin.confidence for origin in later) >= _LATER
    return Found(
        part=part,
        share=round(min(total, 1.0), 4),
        functions=tuple(dict.fromkeys(p.function for p in present[:4] if p.function)),
        options=(
            tuple(_line(place, total) for place in present),
            tuple(_origin(origin) for origin in fault.introduced if origin.in_baseline),
            tuple(map(_class, fault.cwe)),
        ),
        problem=f"it seems to start at {later[0].commit[:12]}, after the baseline" if doubt else "",
    )


def _line(place: Location, total: float) -> Option:
    spot, then = place.at_baseline or place.before_fix, place.before_fix
    verb = "changes" if place.kind == "changed" else "guards"
    evidence = f"the fix {verb} `{one_line(spot.text, 120)}`, at {then.file}:{then.line} by then"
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
    lines, origins, classes = (own[:most] for own, most in zip(found.options, _MOST, strict=True))
    # A large fix spreads its weight thin, which does not make its best lines less sure.
    total = sum(option.confidence for option in lines) or 1.0
    lines = tuple(replace(o, confidence=round(o.confidence / total, 4)) for o in lines)
    return replace(found, options=(lines, origins, classes))
