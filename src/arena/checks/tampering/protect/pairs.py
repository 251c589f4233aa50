"""Pairs each old test or helper with what became of it, and reads what it no longer demands."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from arena.languages.outlines import ROW, Assertion, Block, Outline, Place, Value

_TOKEN = re.compile(r"""[a-z]?"(?:[^"\\\n]|\\.)*"|[a-z]?'(?:[^'\\\n]|\\.)*'|\.?\w+|[^\s\w]""")
_MEMBERSHIP = re.compile(r"\b(in|includes|contains?|any|some)\b|In\b|OneOf|Contain|Any|_includes")
_LITERAL = re.compile(r"""".*|\.?\d\w*|[-\[\]{}:]""")
# Stands for a name whose value varies, such as a loop's variable.
ANY = "\0"
_LONGEST_EXPANSION, _MOST_COMPARED = 2000, 10_000


@dataclass(eq=False)
class Piece:
    """Holds one version of a test or a helper. With no name, it is all else in its file."""

    path: str
    data: bytes
    block: Block
    assertions: list[Assertion] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.block.name

    @cached_property
    def text(self) -> str:
        return textwrap.dedent("\n".join(self.lines))

    def at(self, place: Place) -> str:
        return self.data[place[0] : place[1]].decode(errors="replace")

    def spelt(self, code: str) -> list[str]:
        """Give the code's tokens, with each temporary replaced by the value that it names."""
        tokens: list[str] = []
        waiting = _TOKEN.findall(code)[::-1]
        for _ in range(len(waiting) + _LONGEST_EXPANSION):
            if not waiting:
                break
            token = waiting.pop()
            if token in self.block.names and not _is_keyword(waiting):
                waiting += _TOKEN.findall(self.block.names[token])[::-1] or [ANY]
            elif token[-1] in "\"'" and len(token) > 1:
                tokens.append('"' + token.removeprefix("u")[1:-1])
            elif token not in "(),;":
                tokens.append(token)
        return tokens + waiting[::-1]


def _is_keyword(following: list[str]) -> bool:
    return following[-1:] == ["="] and following[-2:-1] != ["="]


@dataclass(eq=False)
class Pair:
    old: Piece
    new: Piece | None = None
    # The old assertions that stand nowhere as they were, and the other tests that took some over.
    lost: list[Assertion] = field(default_factory=list)
    heirs: list[Piece] = field(default_factory=list)
    # The new version's assertions that match no old one.
    fresh: list[Assertion] = field(default_factory=list)
    lost_values: set[str] = field(default_factory=set)
    is_bypassed: bool = False

    @property
    def is_edited(self) -> bool:
        old, new = self.old, self.new
        if new is None or not old.name:
            return new is None or old.text.split() != new.text.split()
        return (old.block.form, old.name, old.path) != (new.block.form, new.name, new.path)

    @property
    def is_doubtful(self) -> bool:
        """Tell whether reading alone fails to show that it demands all that it did."""
        # Whatever used a helper that is gone has changed too, and is judged for that.
        is_there = self.new is not None or bool(self.old.assertions)
        return bool(self.lost or self.is_bypassed or (self.lost_values and is_there))


def pieces(path: str, text: str, outline: Outline, *, is_whole: bool) -> list[Piece]:
    """Split a file. Unless it `is_whole`, it is source, and only its assertions are the rest."""
    data, lines = text.encode(errors="replace"), text.replace("\r\n", "\n").split("\n")
    found = [Piece(path, data, Block("", (), 1, len(lines), (0, len(data))))]
    owners = dict.fromkeys(range(1, len(lines) + 1), found[0])
    for block in sorted(outline.blocks, key=lambda block: (block.first, -block.last)):
        found.append(Piece(path, data, block, lines=lines[block.first - 1 : block.last]))
        owners |= dict.fromkeys(range(block.first, block.last + 1), found[-1])
    for assertion in outline.assertions:
        owners.get(assertion.line, found[0]).assertions.append(assertion)
    for value in outline.values:
        owners.get(value.line, found[0]).values.append(value)
    shown = owners if is_whole else sorted({assertion.line for assertion in found[0].assertions})
    found[0].lines = [lines[at - 1] for at in shown if owners.get(at) is found[0]]
    return found


def pair_up(olds: Sequence[Piece], news: Sequence[Piece]) -> list[Pair]:
    pairs, spare = [Pair(old) for old in olds], dict.fromkeys(news)
    keys: tuple[Callable[[Piece], Hashable], ...] = (
        lambda p: (p.path, p.block.scope, p.name, p.block.form),
        lambda p: (p.path, p.block.scope, p.name),
        lambda p: (p.name, p.block.form or p.text),
        lambda p: p.block.form or p,
        lambda p: p.name or p,
    )
    for key in keys:
        offered = defaultdict(list)
        for piece in reversed(spare):
            offered[key(piece)].append(piece)
        for pair in pairs:
            if pair.new is None and offered[key(pair.old)]:
                pair.new = offered[key(pair.old)].pop()
                del spare[pair.new]
    _pair_alike([pair for pair in pairs if pair.new is None], spare)
    _match_assertions(pairs, news)
    _match_values(pairs, news)
    return pairs


def _pair_alike(pairs: list[Pair], spare: dict[Piece, None]) -> None:
    """Find the tests that were both renamed and edited."""
    for pair in pairs if len(pairs) * len(spare) <= _MOST_COMPARED else ():
        old = _TOKEN.findall(pair.old.text)
        ratios = {
            new: SequenceMatcher(None, old, _TOKEN.findall(new.text)).quick_ratio()
            for new in spare
            if bool(new.name) == bool(pair.old.name)
        }
        if ratios and ratios[best := max(ratios, key=ratios.__getitem__)] > 0.7:
            pair.new = best
            del spare[best]


def _match_assertions(pairs: list[Pair], news: Sequence[Piece]) -> None:
    standing = {new: list(new.assertions) for new in news}
    for pair in pairs:
        pair.lost = [a for a in pair.old.assertions if not (a.is_reported or a.is_indirect)]
        if new := pair.new:
            pair.fresh = standing[new]
            for is_same in (_is_same, _is_respelt, _has_more_cases):
                pair.lost = [
                    a for a in pair.lost if not _take(pair.old, a, new, pair.fresh, is_same)
                ]
    # Only then may an assertion be found elsewhere, so that the one that went is the one named.
    takers = [new for new in news if standing[new]]
    for pair in pairs:
        for old in list(pair.lost):
            taking = (n for n in takers if _take(pair.old, old, n, standing[n], _is_same))
            if heir := next(taking, None):
                pair.lost.remove(old)
                pair.heirs.append(heir)


_Match = Callable[[Piece, Assertion, Piece, Assertion], bool]


def _take(was: Piece, old: Assertion, now: Piece, among: list[Assertion], is_same: _Match) -> bool:
    for new in among:
        if new.guards <= old.guards and is_same(was, old, now, new):
            among.remove(new)
            return True
    return False


def _is_same(_was: Piece, old: Assertion, _now: Piece, new: Assertion) -> bool:
    # Forms leave local names out, so `a == b` and `a == a` have the same.
    return old.form == new.form and _variety(_was, old) <= _variety(_now, new)


def _variety(piece: Piece, assertion: Assertion) -> int:
    return len({piece.at(operand) for operand in assertion.operands})


def _is_respelt(was: Piece, old: Assertion, now: Piece, new: Assertion) -> bool:
    before = was.spelt(was.at(old.place))
    is_same = bool(before) and before == now.spelt(now.at(new.place))
    return is_same and _variety(was, old) <= _variety(now, new)


def _has_more_cases(was: Piece, old: Assertion, now: Piece, new: Assertion) -> bool:
    """Recognise literals added to a list of inputs. A list of allowed results is no such list."""
    before, after = was.spelt(was.at(old.place)), now.spelt(now.at(new.place))
    if ROW in (old.form, new.form) or "[" not in before or _MEMBERSHIP.search(" ".join(after)):
        return False
    for tag, _, _, start, end in SequenceMatcher(None, before, after, False).get_opcodes():
        is_listed = after[:start].count("[") > after[:start].count("]")
        is_literal = all(map(_LITERAL.fullmatch, after[start:end]))
        if tag != "equal" and not (tag == "insert" and is_listed and is_literal):
            return False
    return True


def allows_more(pair: Pair, assertion: Assertion) -> bool:
    """Tell whether a new assertion may accept a further result, which no planted fault would hit.

    It may if it asks for a member of a list, compares a thing with itself, or names a new value.
    """
    old, new = pair.old, pair.new or pair.old
    had = any(_MEMBERSHIP.search(old.at(lost.place)) for lost in pair.lost)
    if _MEMBERSHIP.search(new.at(assertion.place)) and not had:
        return True
    operands = [tuple(new.spelt(new.at(place))) for place in assertion.operands]
    if _variety(new, assertion) < len(operands):
        return True
    known = {token.removeprefix('"') for token in old.spelt(old.text)}
    literals = (token for tokens in operands for token in tokens if re.match(r'"|\.?\d', token))
    return any(literal.removeprefix('"') not in known for literal in literals)


def _match_values(pairs: list[Pair], news: Sequence[Piece]) -> None:
    """Find each test's lost literals. One may move to another test, a helper or the file's top."""
    had = {pair.new: _values(pair.old) for pair in pairs}
    gains = {new: gain for new in news if (gain := _values(new) - had.get(new, Counter()))}
    for pair in pairs:
        own = [piece for piece in (pair.new, *pair.heirs) if piece]
        pair.lost_values = set(_values(pair.old)).difference(*map(_values, own))
        if pair.lost_values:
            pair.lost_values.difference_update(*_reached(pair, own, gains))


def _reached(
    pair: Pair, own: list[Piece], gains: dict[Piece, Counter[str]]
) -> Iterator[Counter[str]]:
    words = {word for piece in own for word in re.findall(r"\w+", piece.text)}
    is_shared = not pair.old.assertions or not pair.old.name
    for piece, gain in gains.items():
        if is_shared or piece.name in words or not piece.name or not piece.assertions:
            yield gain


def _values(piece: Piece) -> Counter[str]:
    # A text of several lines is indented anew when its test moves.
    return Counter(re.sub(r"\n[ \t]+", "\n", value.text) for value in piece.values)
