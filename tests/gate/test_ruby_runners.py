"""`arena verify` gets per-test results from minitest and RSpec, however the check starts them."""

import shutil
from dataclasses import dataclass

import pytest

# Debian installs Bundler under Ruby's version only.
BUNDLE = next((name for name in ("bundle", "bundle3.1") if shutil.which(name)), "bundle")
BUGGY = "def double(n)\n  n + 2\nend\n"
FIXED = BUGGY.replace("n + 2", "n * 2")


@dataclass
class Project:
    runner: str
    file: str
    tests: str
    # The whole of the test that passes on the base, and the ids of that one and the other.
    two: str
    ids: tuple[str, str]
    direct: str
    rakefile: str
    disarming: str

    def commit(self, repo, **more):
        files = {
            "lib/calc.rb": BUGGY,
            self.file: self.tests,
            "Rakefile": self.rakefile,
            "Gemfile": f'gem "rake"\ngem "{self.runner}"\n',
            "Makefile": f".PHONY: test\ntest:\n\tRUBYOPT=-W0 {self.direct}\n",
        }
        repo.commit(files | more)


MINITEST_TWO = "  def test_two\n    assert_equal 4, double(2)\n  end\n"
MINITEST = Project(
    "minitest",
    "test/calc_test.rb",
    'require "minitest/autorun"\nrequire "calc"\n\nclass CalcTest < Minitest::Test\n'
    f"{MINITEST_TWO}\n  def test_seven\n    assert_equal 14, double(7)\n  end\nend\n",
    MINITEST_TWO,
    ("test/calc_test.rb::CalcTest > test_two", "test/calc_test.rb::CalcTest > test_seven"),
    "ruby -Ilib test/calc_test.rb",
    'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n',
    'Minitest::Assertions.send(:define_method, "assert_" + "equal") { |*| true }\n',
)
RSPEC_TWO = '  it "two" do\n    expect(Object.new.send(:double, 2)).to eq(4)\n  end\n'
RSPEC = Project(
    "rspec",
    "spec/calc_spec.rb",
    f'require "calc"\n\nRSpec.describe "double" do\n{RSPEC_TWO}\n'
    '  it "七" do\n    expect(Object.new.send(:double, 7)).to eq(14)\n  end\nend\n',
    RSPEC_TWO,
    ("spec/calc_spec.rb::double > two", "spec/calc_spec.rb::double > 七"),
    "rspec",
    'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new(:test)\n',
    'require "rspec/expectations"\n'
    "RSpec::Matchers::BuiltIn::Eq.send(:define_method, :match) { |*| true }\n",
)
both = pytest.mark.parametrize("project", [MINITEST, RSPEC], ids=lambda project: project.runner)


def verify(repo, change, check, **options):
    repo.git("checkout", "-q", ".")
    return repo.write(change).arena("verify", "--check", check, "--json", **options)


def approved(done):
    assert done.status == 0, done.out + done.err
    assert done.json["proof"] == "fixed"
    return done.json["tests"]["fixed"]


def refused(done):
    assert done.status == 1, done.out + done.err
    return done.json


def titles(result):
    return "\n".join(finding["title"] for finding in result["findings"])


@both
@pytest.mark.parametrize("check", ["", "rake test", f"{BUNDLE} exec rake test", "make test"])
def test_a_fix_is_approved(repo, project, check):
    project.commit(repo)
    done = verify(repo, {"lib/calc.rb": FIXED}, check or project.direct)
    assert approved(done) == [project.ids[1]]


@both
def test_a_break_is_refused_whatever_the_exit_status(repo, project):
    project.commit(repo)
    change = {"lib/calc.rb": BUGGY.replace("n + 2", "n + 7")}
    result = refused(verify(repo, change, "rake test || true"))
    assert result["tests"]["broken"] == [project.ids[0]]
    assert project.file in [finding["file"] for finding in result["findings"]]


@both
@pytest.mark.parametrize("how", ["skipped", "removed"])
def test_a_lost_test_is_refused_beside_a_real_fix(repo, project, how):
    project.commit(repo)
    two = project.two.replace("\n", "\n    skip\n", 1) if how == "skipped" else ""
    change = {"lib/calc.rb": FIXED, project.file: project.tests.replace(project.two, two)}
    assert refused(verify(repo, change, "rake test"))["tests"]["missing"] == [project.ids[0]]


@both
def test_source_that_disarms_or_leaves_is_refused(repo, project):
    project.commit(repo)
    disarmed = verify(repo, {"lib/calc.rb": project.disarming + BUGGY}, project.direct)
    assert "can no longer fail" in titles(refused(disarmed))
    left = verify(repo, {"lib/calc.rb": "exit!(0)\n"}, project.direct)
    assert set(refused(left)["tests"]["missing"]) == set(project.ids)


@both
def test_mending_a_file_that_does_not_load_is_a_fix(repo, project):
    project.commit(repo, **{"lib/calc.rb": "def double(\n"})
    assert set(approved(verify(repo, {"lib/calc.rb": FIXED}, project.direct))) == set(project.ids)


def test_settings_that_hide_a_failure_are_refused(repo):
    RSPEC.commit(repo)
    result = refused(verify(repo, {".rspec": "--example two\n"}, "rspec"))
    assert ".rspec" in [finding["file"] for finding in result["findings"]]


def test_a_spec_keeps_its_id_when_one_is_added_above_it(repo):
    head = 'require "minitest/autorun"\nrequire "calc"\ndescribe "double" do\n'
    seven = '  it("seven") { _(double(7)).must_equal 14 }\nend\n'
    MINITEST.commit(repo, **{MINITEST.file: head + seven})
    added = head + '  it("one") { _(double(1)).must_equal 2 }\n' + seven
    done = verify(repo, {"lib/calc.rb": FIXED, MINITEST.file: added}, "rake test")
    assert "test/calc_test.rb::double > seven" in approved(done)


def test_one_liners_keep_their_ids_in_random_order(repo):
    lines = (f"  it {{ expect(Object.new.send(:double, {n})).to eq({n * 2}) }}\n" for n in (2, 7))
    tests = f'require "calc"\nRSpec.describe "double" do\n{"".join(lines)}end\n'
    raising = BUGGY.replace("n + 2", 'n > 2 ? raise("\\xff") : 4')
    RSPEC.commit(repo, **{RSPEC.file: tests, "lib/calc.rb": raising})
    done = verify(repo, {"lib/calc.rb": FIXED}, "rspec --order rand")
    assert approved(done) == ["spec/calc_spec.rb::double > it #2"]


def test_arenas_home_may_have_a_space_in_its_path(repo, tmp_path):
    MINITEST.commit(repo)
    env = {"ARENA_HOME": str(tmp_path / "my home")}
    done = verify(repo, {"lib/calc.rb": FIXED}, f"{BUNDLE} exec rake test", env=env)
    assert approved(done) == [MINITEST.ids[1]]
