"""Reports minitest's tests through `inject/_arena_minitest.rb`."""

from arena.checks.runners.interpreters import RUBY
from arena.checks.runners.runner import Runner


class Minitest(Runner):
    interpreter = RUBY
    startup = 'require_relative "_arena_minitest"'
    settings = r"[Rr]akefile(\.rb)?"
