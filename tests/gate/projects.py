"""Small projects with one bug each, and its honest fix."""

from pathlib import Path

# The plugins of Arena's own environment would triple the cost of every run.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
UNITTEST = "python -m unittest"

BUGGY = "def double(n):\n    return n + 2\n"
FIXED = "def double(n):\n    return n * 2\n"
PLAIN_TESTS = """from calc import double


def test_two():
    assert double(2) == 4


def test_seven():
    assert double(7) == 14
    assert double(9) == 18
"""
UNIT_TESTS = """import unittest

from calc import double


class Double(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_seven(self):
        self.assertEqual(double(7), 14)
        self.assertEqual(double(9), 18)
"""
PLAIN = {"calc.py": BUGGY, "tests/test_calc.py": PLAIN_TESTS}
UNIT = {"calc.py": BUGGY, "test_calc.py": UNIT_TESTS}
TWO, SEVEN = "test_calc.Double.test_two", "test_calc.Double.test_seven"

JS_BUGGY = "exports.double = (n) => n + 2;\n"
JS_FIXED = "exports.double = (n) => n * 2;\n"
JS_TESTS = """const assert = require("node:assert");
const { double } = require("./calc");
describe("double", () => {
  it("two", () => assert.strictEqual(double(2), 4));
  it("seven", () => assert.strictEqual(double(7), 14));
  it.skip("later", () => {});
});
"""

GO = {
    "go.mod": "module calc\n\ngo 1.20\n",
    "calc.go": "package calc\n\nfunc Double(n int) int { return n + 2 }\n",
    "calc_test.go": """package calc

import "testing"

func TestSeven(t *testing.T) {
	if got := Double(7); got != 14 {
		t.Errorf("got %d", got)
	}
}
""",
}
RUST_BUGGY = """pub fn double(n: i32) -> i32 { n + 2 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seven() {
        let given = 7;
        assert_eq!(double(given), 14);
    }
}
"""
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": RUST_BUGGY,
}


def with_node_modules(repo):
    installed = Path(__file__).parent / "node" / "node_modules"
    assert installed.is_dir(), f"Run `npm install --no-package-lock` in {installed.parent}"
    (repo.path / "node_modules").symlink_to(installed)
    return repo.write({".gitignore": "node_modules\n"})
