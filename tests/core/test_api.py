import pytest

import arena
from tests.support.cast import Critic


def test_a_connection_is_refused_as_a_keyword(repo):
    with pytest.raises(arena.ArenaError, match="`journal_name` belongs to the machine"):
        arena.verify(path=repo.path, journal_name="other")
    assert not (repo.path / ".arena").exists()


def test_one_file_needs_no_list(repo, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Say hello.")
    repo.commit()
    repo.write({"greeting.txt": "Hello.\n"})
    arena.verify(path=repo.path, files=str(notes), reviewer=(critic := Critic()))
    assert [material.text for material in critic.dossiers[0].task.materials] == ["Say hello."]
