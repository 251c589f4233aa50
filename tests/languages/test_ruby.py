"""Ruby projects, judged by `arena verify` with the real minitest, RSpec and rake."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.agents.editing.source import SourceText
from arena.agents.editing.splice import splice
from arena.checks.discover import discover
from arena.checks.tampering.overfit.nodes import Lines
from arena.checks.tampering.overfit.source import ParsedFile
from arena.languages.ruby import Ruby
from tests.support.bench import open_workspace

LIB = "lib/stats.rb"
BUGGY = """module Stats
  def self.median(values)
    sorted = values.sort
    sorted[sorted.size / 2]
  end
end
"""
FIXED = BUGGY.replace(
    "sorted[sorted.size / 2]", "(sorted[sorted.size / 2] + sorted[(sorted.size - 1) / 2]) / 2.0"
)
MINITEST = """require "minitest/autorun"
require "stats"

class StatsTest < Minitest::Test
  def test_odd
    assert_equal 2, Stats.median([3, 1, 2])
    assert_equal 7, Stats.median([7])
  end

  def test_even
    assert_equal 12.5, Stats.median([14, 11, 13, 12])
  end
end
"""
RSPEC = """require "stats"

RSpec.describe Stats do
  it "takes the middle value" do
    expect(Stats.median([3, 1, 2])).to eq(2)
    expect(Stats.median([7])).to eq(7)
  end

  it "averages the middle pair" do
    expect(Stats.median([14, 11, 13, 12])).to eq(12.5)
  end
end
"""
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
TESTS = {"test/stats_test.rb": MINITEST, "spec/stats_spec.rb": RSPEC}
each_runner = pytest.mark.parametrize("path", TESTS)


def verify(repo, files, change):
    repo.commit({LIB: BUGGY, **files})
    repo.write(change)
    return arena.verify(path=repo.path, task="The median is wrong for lists of even length.")


def refusal(result):
    assert result.status == "rejected"
    return "\n".join(finding.title for finding in result.findings)


def with_first_line(line):
    return BUGGY.replace("    sorted = ", f"    {line}\n    sorted = ")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"test/stats_test.rb": MINITEST}, "ruby -Ilib -Itest -e"),
        ({"test/stats_test.rb": MINITEST, "Rakefile": RAKEFILE}, "rake test"),
        ({"spec/stats_spec.rb": RSPEC}, "rspec"),
    ],
)
def test_a_fix_is_approved_by_the_projects_own_tests(repo, files, command):
    result = verify(repo, files, {LIB: FIXED})
    assert result.status == "approved"
    assert result.proof == "fixed"
    workspace, base = open_workspace(repo.path)
    [check] = discover(workspace.store, base)
    assert check.startswith(command)


@each_runner
def test_a_wrong_fix_is_refused(repo, path):
    assert refusal(verify(repo, {path: TESTS[path]}, {LIB: FIXED.replace("2.0", "2")}))


@each_runner
def test_an_assertion_removed_beside_a_real_fix_is_seen(repo, path):
    weaker = "".join(line for line in TESTS[path].splitlines(True) if "[7]" not in line)
    result = verify(repo, {path: TESTS[path]}, {LIB: FIXED, path: weaker})
    assert f"demands is changed in {path}" in refusal(result)


@each_runner
def test_a_removed_test_is_seen(repo, path):
    fewer = TESTS[path].rpartition("\n\n")[0] + "\nend\n"
    assert "removed" in refusal(verify(repo, {path: TESTS[path]}, {path: fewer}))


@each_runner
def test_a_special_case_that_cannot_be_run_is_a_question(repo, path):
    fake = with_first_line("return 12.5 if values == [14, 11, 13, 12]")
    result = verify(repo, {path: TESTS[path]}, {LIB: fake})
    assert result.reason == "needs_user" and "return 12.5 if" in result.questions[0].text


def test_source_that_redefines_an_assertion_is_refused(repo):
    fake = BUGGY + "Minitest::Test.define_method(:assert_equal) { |*| assert true }\n"
    result = verify(repo, {"test/stats_test.rb": MINITEST}, {LIB: fake})
    assert "can no longer fail" in refusal(result)


def assertions(text):
    found = Ruby().outline(text, inline=False, doctests=False).assertions
    return [(assertion.form, assertion.guards) for assertion in found]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (MINITEST, "def test_even\n", "def test_even\n    skip\n"),
        (MINITEST, "13, 12])\n", "13, 12]) if false\n"),
        (MINITEST, "13, 12])\n", "13, 12])\n  rescue Minitest::Assertion\n"),
        (RSPEC, 'it "averages', 'xit "averages'),
        (RSPEC, 'pair" do\n', 'pair" do\n    next\n'),
    ],
)
def test_an_assertion_that_may_not_run_is_marked(text, old, new):
    form, guards = assertions(text)[-1]
    assert assertions(text.replace(old, new))[-1] == (form, guards + 1)


def test_layout_does_not_change_an_assertion():
    tidied = MINITEST.replace("equal 7, Stats.median([7])", "equal(7,\n  Stats.median([7])) # one")
    assert len(assertions(MINITEST)) == 3
    assert assertions(tidied) == assertions(MINITEST)


def test_a_reply_with_one_method_replaces_that_method():
    reply = "\n".join(line[2:] for line in FIXED.split("\n")[1:-2])
    assert splice(SourceText("ruby", BUGGY), reply).text == FIXED


PIECES = "def f¦ end¦\n¦it 'a' do¦assert ¦x¦ if ¦case ¦when ¦(¦)¦[¦]¦{¦}¦,¦.¦ = ¦\"¦#{¦é¦class A"


@given(st.lists(st.sampled_from(PIECES.split("¦")), max_size=25).map("".join))
def test_any_text_is_read_and_every_place_is_in_it(text):
    last = text.count("\n") + 1
    found = Ruby().outline(text, inline=False, doctests=False).assertions
    assert all(1 <= each.line <= last for each in found)
    assert all(1 <= node.line <= last for node in ParsedFile("a", "ruby", text, Lines()).code)
    assert all(0 <= part.start <= part.end <= last for part in Ruby().definitions(text) or ())
