"""Checks an investigator's claims against git, and keeps those that hold."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from arena.agents.structured import as_text
from arena.core.errors import ArenaError, SetupError
from arena.core.text import one_line
from arena.trace import origins
from arena.trace.cwe import catalogue
from arena.trace.model.lines import checked_line
from arena.trace.model.quotes import Refused, is_in_fix, prove, shown
from arena.trace.model.relevance import Relevance
from arena.trace.model.tools import earlier_commit, whole_number
from arena.trace.records import Location, Origin, Spot, Trace, Weakness
from arena.trace.releases import Releases
from arena.trace.repository import Repository

T = TypeVar("T")

_OTHER_ORIGINS, _OTHER_CLASSES = 2, 3
_MOST_ANSWERS = 3


class Untied(Refused):
    """The commit does change the quoted code, but git cannot tie that code to the fix."""

    def __init__(self, origin: Origin, quote: str) -> None:
        super().__init__(
            f"{shown(quote)} shares no name with the fix that is rare",
            "Quote a line that is nearer to the fix: in a fixed function, its caller or its callee",
        )
        self.origin = origin


@dataclass(frozen=True)
class Checked:
    origin: Origin | None = None
    # Runners-up, or the origins of separate faults.
    others: tuple[Origin, ...] = ()
    # The first choice, and then the runners-up.
    classes: tuple[Weakness, ...] = ()
    line: Location | None = None
    reason: str = ""
    refusals: tuple[ArenaError, ...] = ()


class Claims:
    def __init__(self, repo: Repository, found: Trace, ruled_out: Collection[str] = ()) -> None:
        self._repo, self._found, self._ruled_out = repo, found, ruled_out
        self._relevance = Relevance(repo, found, repo.commit(found.fix))

    def check(self, answer: dict[str, Any]) -> Checked:
        refusals: list[ArenaError] = []

        def held(claim: Callable[[], T], matters: bool = True) -> T | None:
            try:
                return claim()
            except (Refused, SetupError) as error:
                refusals.extend([error] * matters)
                return None

        origin = held(partial(self._origin, answer))
        line = held(partial(self._line, answer)) if _text(answer, "path") else None
        quote, name = _text(answer, "cwe_quote"), _text(answer, "cwe")
        first = held(partial(self._class, name, quote)) if name else None
        # A runner-up that fails is not worth another step.
        named = [one for one in _items(answer, "others") if isinstance(one, dict)]
        others = [held(partial(self._origin, one), False) for one in named[:_OTHER_ORIGINS]]
        names = map(as_text, _items(answer, "other_cwes")[:_OTHER_CLASSES])
        classes = [first, *(held(partial(self._class, one, quote), False) for one in names)]
        distinct = {one.commit: one for one in (origin, *others) if one}
        return Checked(
            origin,
            tuple(distinct.values())[1:] if origin else (),
            tuple({one.id: one for one in classes if one}.values()) if first else (),
            line,
            one_line(_text(answer, "why"), 200),
            tuple(refusals),
        )

    @cached_property
    def _releases(self) -> Releases:
        found = self._found
        return Releases(self._repo, found.fix, found.baseline, found.blind)

    def _origin(self, claim: dict[str, Any]) -> Origin:
        repo, found, name = self._repo, self._found, _text(claim, "commit")
        commit = earlier_commit(repo, found, name)
        if commit is None:
            raise Refused(f"`{one_line(name, 50)}` is no ancestor of the fix", "Give its hash")
        if commit in self._ruled_out:
            raise Refused(f"{commit[:12]} is known to be wrong", "Name another commit")
        listed = next((origin for origin in found.introduced if origin.commit == commit), None)
        if listed and listed.verified:
            return listed
        if commit in repo.git.cut_at():
            raise Refused(f"this shallow clone lacks the parent of {commit[:12]}", "")
        candidate = repo.commit(commit)
        if len(candidate.parents) > 1:
            raise Refused(f"{commit[:12]} is a merge", "Name the commit that it brought in")
        proof = prove(self._relevance, candidate, _text(claim, "quote"))
        if listed is None:
            bare, patch_ids = origins.unranked(candidate, ""), repo.patch_ids([commit])
            listed = origins.completed(bare, self._releases, patch_ids, found.baseline)
        origin = replace(listed, why="; ".join(filter(None, (proof.why, listed.why))))
        if proof.tie == "none":
            raise Untied(origin, _text(claim, "quote"))
        if proof.tie == "indirect":
            return origin
        return replace(origin, risk_present=True, risk_absent_from_parent=True)

    def _line(self, claim: dict[str, Any]) -> Location:
        line = whole_number(claim.get("line"))
        spot = Spot(_text(claim, "path"), line, _text(claim, "line_quote"))
        return checked_line(self._repo, self._found, self._relevance, spot)

    def _class(self, name: str, quote: str) -> Weakness:
        number = re.match(r"(?i)(?:cwe\W?)?(\d{1,5})\b", name)
        id = f"CWE-{int(number[1])}" if number else one_line(name, 30)
        if id in self._ruled_out:
            raise Refused(f"{id} is known to be wrong", "Name another class")
        listed = next((weakness for weakness in self._found.cwe if weakness.id == id), None)
        if not listed and id not in catalogue():
            cause = f"`{id}` is not in Arena's extract of the CWE catalogue"
            numbers = ", ".join(known.removeprefix("CWE-") for known in catalogue())
            raise Refused(cause, f"Name the nearest of these: {numbers}")
        if is_in_fix(self._relevance, quote):
            return Weakness(
                id, 0.0, f"it rests on {shown(quote)} in the fix", catalogue().get(id, "")
            )
        if listed:
            return listed
        raise Refused(f"{id} is not tied to a line of the fix", "Quote one in `cwe_quote`")


class Answers:
    """Collects one investigator's answers, and keeps what any of them proved."""

    def __init__(self, claims: Claims) -> None:
        self.checked = Checked()
        self._claims = claims
        self._given = self._with_origin = 0

    def settle(self, answer: dict[str, Any]) -> bool:
        """Check an answer, and say whether it ends the investigation or is to be sent back."""
        new, old = self._claims.check(answer), self.checked
        kept = old if old.origin and not new.origin else new
        classes, line = new.classes or old.classes, new.line or old.line
        self.checked = replace(kept, classes=classes, line=line, refusals=new.refusals)
        self._given += 1
        # Once the origin stands, a class or a line is sent back only once.
        self._with_origin += self.checked.origin is not None
        return not new.refusals or self._with_origin > 1 or self._given >= _MOST_ANSWERS

    def result(self, otherwise: str) -> Checked:
        """`otherwise` is the reason to give if no answer came."""
        return self.checked if self._given else Checked(refusals=(Refused(otherwise, ""),))


def _text(claim: dict[str, Any], key: str) -> str:
    return as_text(claim.get(key)).strip()


def _items(claim: dict[str, Any], key: str) -> list[object]:
    value = claim.get(key)
    return value if isinstance(value, list) else []
