"""Moves a trace's probabilities towards the claims that git has confirmed."""

from collections.abc import Sequence
from dataclasses import replace

from arena.trace.model.claims import Checked, Untied
from arena.trace.model.lines import leading
from arena.trace.origins import SHOWN, SHOWN_FOR_A_FAULT
from arena.trace.records import Fault, Origin, Trace, Weakness

# What the first choice and each runner-up get, as multiples of the trust in the investigator.
_SHARES = (1.0, 0.25, 0.15, 0.1)
_UNTIED = 0.15


def adopt(found: Trace, checked: Checked, trust: float, who: str) -> Trace:
    """Move the share `trust` of the probability to the first choices, in each part of the fix."""
    words = f" (its words: {checked.reason})" if checked.reason else ""
    chosen = [_because(checked.origin, f"the {who} chose it{words}")] if checked.origin else []
    chosen += [_because(other, f"the {who} named it too") for other in checked.others]
    classes = [replace(one, why=f"the {who} chose it; {one.why}") for one in checked.classes]

    def adopted(fault: Fault) -> Fault:
        # A part whose own origin is among those named is a separate fault, and keeps it first.
        own = [origin.commit for origin in fault.introduced[:1] if len(found.faults) > 1]
        order = sorted(chosen, key=lambda origin: origin.commit not in own)
        introduced = _with_origins(fault.introduced, order, trust)[:SHOWN_FOR_A_FAULT]
        return replace(fault, introduced=introduced, cwe=_with_classes(fault.cwe, classes, trust))

    notes = (f"Not taken from the {who}: {error.cause.rstrip('.')}." for error in checked.refusals)
    result = replace(
        found,
        introduced=_with_origins(found.introduced, chosen, trust)[:SHOWN],
        cwe=_with_classes(found.cwe, classes, trust),
        faults=tuple(map(adopted, found.faults)),
        notes=(*found.notes, *notes),
    )
    for error in checked.refusals:
        if isinstance(error, Untied):
            guess = _because(error.origin, f"the {who} suspects it{words}")
            result = replace(result, introduced=_with_runner_up(result.introduced, guess))
    return leading(result, checked.line) if checked.line else result


def _because(origin: Origin, why: str) -> Origin:
    return replace(origin, why=f"{why}; {origin.why}")


def _with_origins(
    known: Sequence[Origin], chosen: Sequence[Origin], trust: float
) -> tuple[Origin, ...]:
    origins = {origin.commit: origin for origin in (*known, *chosen)}
    chances = _blend({o.commit: o.confidence for o in known}, [o.commit for o in chosen], trust)
    return tuple(replace(origins[key], confidence=round(chance, 4)) for key, chance in chances)


def _with_runner_up(known: Sequence[Origin], guess: Origin) -> tuple[Origin, ...]:
    """Keep in view a commit that git can neither confirm nor refute. It never gains first place."""
    if not known or known[0].commit == guess.commit:
        return tuple(known)
    lead = known[0].confidence - guess.confidence
    return _with_origins(known, [guess], min(_UNTIED, lead / (2 + 2 * lead)))[:SHOWN]


def _with_classes(
    known: Sequence[Weakness], chosen: Sequence[Weakness], trust: float
) -> tuple[Weakness, ...]:
    classes = {one.id: one for one in (*known, *chosen)}
    chances = _blend({one.id: one.confidence for one in known}, [one.id for one in chosen], trust)
    return tuple(replace(classes[key], confidence=round(chance, 3)) for key, chance in chances)


def _blend(before: dict[str, float], chosen: list[str], trust: float) -> list[tuple[str, float]]:
    gains = {key: trust * share for key, share in zip(chosen, _SHARES, strict=False)}
    kept = 1 - sum(gains.values())
    after = {key: before.get(key, 0) * kept + gains.get(key, 0) for key in (*before, *gains)}
    return sorted(after.items(), key=lambda pair: -pair[1])
