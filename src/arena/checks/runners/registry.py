"""Lists the runners. To add one, write its module and name it here."""

from arena.checks.runners import (
    cargo,
    ctest,
    go,
    jest,
    junit,
    minitest,
    mocha,
    nextest,
    node,
    pytest,
    rspec,
    tap,
    unittest,
    vitest,
)
from arena.checks.runners.runner import Runner

# Of the fallbacks, the first that finds a report is used.
RUNNERS: tuple[Runner, ...] = (
    pytest.Pytest(),
    unittest.Unittest(),
    node.NodeTest(),
    jest.Jest(),
    vitest.Vitest(),
    mocha.Mocha(),
    minitest.Minitest(),
    rspec.RSpec(),
    go.Go(),
    cargo.Cargo(),
    nextest.Nextest(),
    junit.JUnit(),
    ctest.CTest(),
    tap.Tap(),
)
