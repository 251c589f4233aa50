"""The source stays in folders that can be taken in at a glance."""

from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src" / "arena"
MOST_MODULES = 25


def test_no_folder_holds_too_many_modules():
    modules = (file for file in SOURCE.rglob("*.py") if file.name != "__init__.py")
    counts = Counter(str(file.parent.relative_to(SOURCE)) for file in modules)
    assert counts["core"], "The source was not found"
    crowded = {folder: count for folder, count in counts.items() if count > MOST_MODULES}
    assert not crowded, "Split these folders by job"
