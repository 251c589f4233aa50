from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.events import Claim, Examined, Proposed, Reviewed
from arena.core.evidence import CheckRun, Comparison, Examination, Tests
from arena.core.facts import (
    Predicted,
    Probed,
    Ruled,
    Tested,
    TestsWritten,
    UserAnswered,
    WrittenTest,
)
from arena.core.finding import Finding, raised
from arena.core.needs import Examine, Predict, Probe, Review
from arena.core.policy import Policy
from arena.core.score import rank, scores
from arena.core.verdict import decide

POLICY = Policy("base", ("check",), ("critic",), waivers=frozenset({"Fwaived"}))


def examined(number=1, tree="a", **fields):
    fields.setdefault("checks", (CheckRun(command="check", tree=tree, passed=True),))
    fields = {"base": "base", "proof": "fixed", **fields}
    return Examined(round=number, examination=Examination(tree=tree, **fields))


def reviewed(number=1, tree="a", context="bob", **fields):
    return Reviewed(
        round=number, tree=tree, reviewer="reviewer", role="critic", context=context, **fields
    )


def clean(number=1, tree="a", findings=(), **fields):
    return [
        Proposed(round=number, tree=tree, author="solver", context="ann"),
        examined(number, tree, **fields),
        reviewed(number, tree, findings=findings),
    ]


trees = st.sampled_from(["a", "a", "a", "b", "base"])
numbers = st.integers(1, 3)
people = st.sampled_from(["ann", "bob"])
findings = st.builds(
    Finding,
    id=st.sampled_from(["F1", "F2"]),
    title=st.just("t"),
    severity=st.sampled_from(["P0", "P1", "P2", "P3", "P4"]),
    standing=st.sampled_from(["dropped", "refuted", "confirmed", "opinion"]),
)
runs = st.builds(
    CheckRun, command=st.sampled_from(["check", "x"]), tree=trees, passed=st.booleans()
)
names = st.lists(st.sampled_from(["t1", "t2"]), unique=True).map(tuple)
comparisons = st.builds(
    Comparison, command=st.just("check"), failed=names, failed_before=names, allowed=names
)
faults = st.builds(
    Finding,
    id=st.sampled_from(["Fwaived", "Fother"]),
    kind=st.sampled_from(["check", "tampering"]),
    title=st.just("t"),
    severity=st.just("P0"),
    standing=st.just("confirmed"),
)
ids = st.sampled_from(["", "F1", "Fother"])
words = st.sampled_from(["yes", "no", "use 60"])
probes = st.sampled_from(["p1", "p2"])
claims = st.builds(
    Claim,
    finding=st.builds(Finding, title=st.just("t"), severity=st.just("P0"), probe=probes),
    located=st.booleans(),
)


def some(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


steps = st.one_of(
    st.builds(Proposed, round=numbers, tree=trees, author=st.just("solver"), context=people),
    st.builds(examined, numbers, trees, checks=some(runs), comparisons=st.tuples(comparisons)),
    st.builds(examined, numbers, trees, findings=some(faults)),
    st.builds(examined, numbers, trees, base=st.sampled_from(["base", "other"])),
    st.builds(reviewed, numbers, trees, people, findings=some(findings), claims=some(claims)),
    st.builds(Probed, tree=trees, probe=probes),
    st.builds(Predicted, probe=probes),
    st.builds(Ruled, tree=trees, finding=ids, probe=st.none() | probes),
    st.builds(UserAnswered, round=numbers, tree=trees, question=ids, words=words),
)
# Random steps alone would almost never be approved, so they are mixed into a sound round.
histories = st.tuples(st.lists(steps, max_size=5), st.sets(st.integers(0, 2), min_size=2)).flatmap(
    lambda pair: st.permutations(pair[0] + [clean()[n] for n in pair[1]])
)


@settings(max_examples=600)
@given(histories, trees)
def test_no_order_of_events_approves_without_evidence_and_an_independent_review(history, tree):
    if not decide(history, tree, POLICY).approved:
        return
    seen = [s.examination for s in history if isinstance(s, Examined)]
    seen = [examination for examination in seen if examination.tree == tree]
    assert tree != "base" and seen
    for examination in seen:
        assert examination.base == "base"
        assert "check" in [run.command for run in examination.checks]
        assert {(f.id, f.kind) for f in examination.findings} <= {("Fwaived", "tampering")}
        for run in examination.checks:
            assert run.tree == tree
            if not run.passed:
                (old,) = (c for c in examination.comparisons if c.command == run.command)
                assert old.failed and {*old.failed} <= {*old.failed_before} & {*old.allowed}
    # The labels "solver" and "reviewer" always differ. The contexts behind them must too.
    solvers = {s.context for s in history if isinstance(s, Proposed)}
    reviews = [s for s in history if isinstance(s, Reviewed) and s.tree == tree]
    assert any(review.context not in solvers for review in reviews)
    probed = {(s.tree, s.probe) for s in history if isinstance(s, Probed)}
    rounds = {s.round for s in history if isinstance(s, Examined) and s.examination.tree == tree}
    said = (claim for r in reviews if r.round in rounds for claim in r.claims if claim.located)
    assert all((tree, claim.finding.probe) in probed for claim in said)


@given(histories, st.randoms(use_true_random=False))
def test_the_order_of_events_never_changes_approval(history, random):
    shuffled = random.sample(history, len(history))
    assert decide(history, "a", POLICY).approved == decide(shuffled, "a", POLICY).approved


def test_a_sound_round_is_approved_and_each_part_of_it_is_needed():
    proposed, evidence, review = clean()
    assert decide([proposed, evidence, review], "a", POLICY).approved
    assert decide([proposed, review], "a", POLICY).reason == "checks_failed"
    assert decide([proposed, evidence], "a", POLICY).reason == "reviewer"
    own = reviewed(context="ann")
    assert decide([proposed, evidence, own], "a", POLICY).reason == "reviewer"


def test_only_work_that_no_solver_wrote_can_pass_with_no_review():
    proposed, evidence, _ = clean()
    policy = Policy("base", ("check",))
    assert decide([Proposed(round=1, tree="a", author="given"), evidence], "a", policy).approved
    assert decide([proposed, evidence], "a", policy).reason == "reviewer"


def test_the_verdict_asks_for_each_missing_fact_in_turn():
    finding = Finding(id="F1", severity="P1", title="t", probe="p")
    proposed, evidence, _ = clean()
    facts = [proposed]
    for need, fact in (
        (Examine(1, "a"), evidence),
        (Review(1, "a", "critic"), reviewed(claims=(Claim(finding=finding, located=True),))),
        (Probe("a", "p"), Probed(tree="a", probe="p", showing="fails")),
        (Predict("p"), Predicted(probe="p", agrees=True)),
    ):
        verdict = decide(facts, "a", POLICY)
        assert (verdict.approved, verdict.needs) == (False, (need,))
        facts.append(fact)
    verdict = decide(facts, "a", POLICY)
    assert (verdict.needs, verdict.score, verdict.findings[0].standing) == ((), 50, "confirmed")


def test_a_screenshot_of_an_earlier_tree_is_stale():
    old = CheckRun(command="check", tree="before-the-css-changed", passed=True)
    assert decide(clean(checks=(old,)), "a", POLICY).reason == "checks_failed"


def test_asking_again_until_the_reviewer_relents_does_not_help():
    fault = Finding(id="F1", severity="P1", title="t", standing="confirmed")
    assert decide(clean(1, findings=(fault,)) + clean(2), "a", POLICY).reason == "findings"


def test_two_clean_rounds_must_be_in_a_row():
    policy = Policy("base", ("check",), ("critic",), clean_rounds=2)
    assert decide(clean(1), "a", policy).needs_confirming
    assert decide(clean(1) + clean(2), "a", policy).approved
    assert not decide(clean(1) + clean(3), "a", policy).approved


def test_a_grave_opinion_counts_whatever_the_proof_unless_a_small_model_gave_it():
    def counted(proof, strict=False, small=False):
        opinions = (Finding(severity=f"P{n}", title="t") for n in range(5))
        return sum(scores(opinion, proof, strict, small) for opinion in opinions)

    assert [counted("fixed"), counted("held"), counted("none")] == [2, 2, 5]
    assert [counted("fixed", small=True), counted("held", small=True)] == [0, 2]
    assert counted("fixed", strict=True) == 5


GRAVE = Finding(id="F1", severity="P0", title="t")


@given(st.lists(steps, max_size=4), st.booleans())
def test_a_grave_finding_is_lifted_only_by_the_referee_or_the_user_for_that_tree(more, referee):
    history = [*clean(findings=(GRAVE,)), *more]
    if decide(history, "a", replace(POLICY, has_referee=referee)).approved:
        ruled = (s.finding for s in more if isinstance(s, Ruled) and s.tree == "a")
        said = (s for s in more if isinstance(s, UserAnswered) and s.tree == "a")
        assert "F1" in (*ruled, *(answer.question for answer in said if answer.words == "yes"))


@given(st.sets(st.sampled_from(["base", "a", "b"])), st.booleans())
def test_a_quoted_requirement_must_pass_on_that_very_tree(passes_on, has_run):
    test = WrittenTest(id="R", text="t", quote="q", command="c")
    history = [*clean(), TestsWritten(tree="x", requirements=(test,))]
    tested = ("base", "b", "a")[: 2 + has_run]
    history += [Tested(tree=tree, passed=("R",) * (tree in passes_on)) for tree in tested]
    verdict = decide(history, "a", replace(POLICY, has_tester=True))
    assert verdict.approved == (has_run and "a" in passes_on)


def test_candidates_rank_by_tampering_then_broken_then_failing_then_findings():
    def ranked(scoring=(), **fields):
        return rank(examined(**fields).examination, scoring)

    failing = CheckRun(command="check", tree="a", passed=False, tests={"t": "failed"})
    order = [
        ranked(),
        ranked([Finding(severity="P0", title="t")]),
        ranked([Finding(severity="P4", title="t", standing="confirmed")]),
        ranked(checks=(failing,)),
        ranked(tests=Tests(broken=("t",))),
        ranked(findings=(raised("tampering", "t", identity="t"),)),
    ]
    assert order == sorted(set(order))
