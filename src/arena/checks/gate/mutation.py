"""Shows by running that a rewritten test still fails wherever its old version did.

Each copy of a test has one fault planted in it: a wrong result in place of an expression that an
assertion reads. All copies run beside their originals, so the proof takes two runs of the check.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from arena.checks.tampering.protect.pairs import ANY, Pair, Piece, allows_more
from arena.core.evidence import CheckRun
from arena.languages import paths
from arena.languages.outlines import Assertion, Place
from arena.workspace.store import Store

_MOST_COPIES = 3000
_VARIABLE = re.compile(r"\0|\.?[^\W\d]")
_CONSTANTS = frozenset(
    "None null nil undefined True true False false dict list tuple set frozenset".split()
)
_MARK = re.compile(r"_planted(\d+)x")


@dataclass(frozen=True, eq=False)
class _Fault:
    assertion: Assertion
    # What is replaced, in words that tidying does not change, and by which wrong result.
    subject: tuple[str, ...]
    variant: int
    place: Place
    text: str


# The faults that each test failed on. A test whose copies did not run soundly is left out.
_Caught = dict[Piece, list[_Fault]]


def keep_their_power(
    pairs: Sequence[Pair],
    store: Store,
    old_tree: str,
    new_tree: str,
    run: Callable[[str], CheckRun],
) -> list[Pair]:
    """Give the pairs that are proven. Both trees hold the candidate's source."""
    olds: _Caught = {}
    news: _Caught = {}
    room = _MOST_COPIES
    for pair in pairs:
        if pair.new and pair.old.name and pair.new.name:
            exact = [one for one in pair.fresh if not allows_more(pair, one)]
            before, after = _faults(pair.old, pair.lost), _faults(pair.new, exact)
            size = max(len(before), len(after))
            # No run can help where the new version no longer reads what the old one did.
            if size <= room and _is_covered(pair, before, after):
                olds[pair.old], news[pair.new], room = before, after, room - size
    if not olds:
        return []
    olds, news = _try(olds, store, old_tree, run), _try(news, store, new_tree, run)
    tried = [(pair, pair.new) for pair in pairs if pair.old in olds and pair.new in news]
    return [pair for pair, new in tried if new and _is_covered(pair, olds[pair.old], news[new])]


def _is_covered(pair: Pair, before: list[_Fault], after: list[_Fault]) -> bool:
    """Tell whether each lost assertion has a fault, and each of those a counterpart."""
    if {fault.assertion for fault in before} != set(pair.lost):
        return False
    spare = list(after)
    for fault in before:
        alike = [other for other in spare if other.variant == fault.variant]
        if twin := next((other for other in alike if other.subject == fault.subject), None):
            spare.remove(twin)
        elif not any(_stands_for(other.subject, fault.subject) for other in alike):
            return False
    return True


def _stands_for(general: tuple[str, ...], particular: tuple[str, ...]) -> bool:
    """Match `f(n)`, in a loop or a table of cases, to `f(7)`."""
    if ANY not in general or ANY in particular or set(general) == {ANY}:
        return False
    pattern = " ".join(".+" if token == ANY else re.escape(token) for token in general)
    return general.count(ANY) <= 4 and bool(re.fullmatch(pattern, " ".join(particular), re.S))


def _faults(piece: Piece, assertions: Sequence[Assertion]) -> list[_Fault]:
    language = paths.language_of(piece.path)
    results = language.wrong_results if language else ()
    return [
        fault
        for assertion in assertions
        for fault in (
            _in_results(piece, assertion, results) if results else _in_literals(piece, assertion)
        )
    ]


def _in_results(piece: Piece, assertion: Assertion, results: Sequence[str]) -> Iterator[_Fault]:
    for place in assertion.operands:
        code = piece.at(place)
        subject = _subject(piece, code)
        if not _is_constant(subject):
            for variant, result in enumerate(results):
                yield _Fault(assertion, subject, variant, place, result.format(code))


def _is_constant(subject: tuple[str, ...]) -> bool:
    """Recognise an expected value. Faults in the other operand show whether it still counts."""
    names = (one for one, after in pairwise((*subject, "")) if after not in ("=", ":"))
    return not any(_VARIABLE.match(name) and name not in _CONSTANTS for name in names)


def _subject(piece: Piece, code: str) -> tuple[str, ...]:
    """Spell an expression less the module or object that a called function is taken from."""
    return tuple(piece.spelt(re.sub(r"(?<![\w.)\]])(\w+\.)+(?=\w+\()", "", code)))


def _in_literals(piece: Piece, assertion: Assertion) -> Iterator[_Fault]:
    start, end = assertion.place
    code = piece.at(assertion.place)
    named = (piece.block.names.get(word, "") for word in re.findall(r"\w+", code))
    calls = sorted(set(re.findall(r"\w+(?=\()|\|\|", " ".join([code, *named]))))
    for value in (value for value in piece.values if start <= value.place[0] < end):
        for variant, text in enumerate(_near(piece.at(value.place))):
            yield _Fault(assertion, (value.text, *calls), variant, value.place, text)


def _near(literal: str) -> list[str]:
    if literal.isascii() and literal.isdigit() and len(literal) < 19:
        return [str(number) for number in (int(literal) + 1, int(literal) - 1) if number >= 0]
    if re.fullmatch(r"\d+\.\d+", literal):
        return [f"({literal} + 1e-6)", f"({literal} - 1e-6)"]
    if re.fullmatch(r'"[^\\]+"', literal):
        return [f'{literal[:-1]}!"', f'{literal[:-2]}"', f'"{literal[2:]}']
    return {"true": ["false"], "false": ["true"], '""': ['"!"']}.get(literal, [])


def _try(faults: _Caught, store: Store, tree: str, run: Callable[[str], CheckRun]) -> _Caught:
    # The last copy of each test has no fault. If it fails, repetition alone breaks the test.
    copies = [(piece, fault) for piece in faults for fault in (*faults[piece], None)]
    texts: dict[Piece, list[bytes]] = defaultdict(list)
    for number, (piece, fault) in enumerate(copies):
        texts[piece].append(_copy(piece, fault, number))
    files: dict[str, bytes] = {}
    for piece in sorted(texts, key=lambda piece: -piece.block.place[1]):
        data, end = files.get(piece.path, piece.data), piece.block.place[1]
        files[piece.path] = b"\n\n".join([data[:end], *texts[piece]]) + data[end:]
    outcomes = defaultdict(set)
    for test, outcome in run(store.compose(tree, files)).tests.items():
        if mark := _MARK.search(test):
            outcomes[int(mark[1])].add(outcome)
    sound = (p for n, (p, fault) in enumerate(copies) if not fault and outcomes[n] == {"passed"})
    caught: _Caught = {piece: [] for piece in sound}
    for number, (piece, fault) in enumerate(copies):
        if fault and piece in caught and "failed" in outcomes[number]:
            caught[piece].append(fault)
    return caught


def _copy(piece: Piece, fault: _Fault | None, number: int) -> bytes:
    (start, end), data = piece.block.place, piece.data
    text = data[start:end]
    if fault:
        text = data[start : fault.place[0]] + fault.text.encode() + data[fault.place[1] : end]
    name = re.escape(piece.name.encode(errors="replace"))
    declared = rb"((?:\b(?:def|fn|func|void) +|['\"`])%b)(?!\w)" % name
    return re.sub(declared, rb"\1_planted%dx" % number, text, count=1)
