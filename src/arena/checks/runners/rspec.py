"""Reports RSpec's examples through `inject/_arena_rspec.rb`."""

from arena.checks.runners.interpreters import RUBY
from arena.checks.runners.runner import Runner


class RSpec(Runner):
    interpreter = RUBY
    startup = 'require_relative "_arena_rspec"'
    settings = r"\.rspec(-local)?|[Rr]akefile(\.rb)?"
