"""A user's project and home as one release left them, packed into a folder of `stored/`.

Git cannot hold a repository inside another, so all but the files of most interest is in an archive.
"""

import json
import shutil
import tarfile
from pathlib import Path

STORED = Path(__file__).parent / "stored"
# Where the files stood when they were made.
ORIGIN = Path("/tmp/fixture")
ARCHIVE, MANIFEST = "rest.tar.gz", "manifest.json"


def names():
    return sorted(path.name for path in STORED.iterdir())


def pack(name, plain, facts):
    """`plain` maps a file's name in the fixture to its path under ORIGIN."""

    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        is_left_out = entry.name in ("home/cache", *plain.values())
        is_left_out = is_left_out or entry.name.endswith((".db-wal", ".db-shm"))
        return None if is_left_out else entry

    (folder := STORED / name).mkdir()
    for file, path in plain.items():
        shutil.copyfile(ORIGIN / path, folder / file)
    with tarfile.open(folder / ARCHIVE, "w:gz") as archive:
        for path in sorted(ORIGIN.iterdir()):
            archive.add(path, path.name, filter=anonymous)
    text = json.dumps({"files": plain, **facts}, indent=1, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def unpack(name, folder):
    """Lay it out under `folder`, and give its manifest, with the project's path moved there too."""

    def moved(file):
        text = file.read_text(encoding="utf-8")
        return text.replace(str(ORIGIN / "project"), str(folder / "project"))

    manifest = json.loads(moved(STORED / name / MANIFEST))
    shutil.unpack_archive(STORED / name / ARCHIVE, folder, **_safely())
    for file, path in manifest["files"].items():
        shutil.copyfile(STORED / name / file, folder / path)
    settings = folder / "home/arena.toml"
    settings.write_text(moved(settings))
    return manifest


def _safely():
    # Python 3.11 has the filter from its fourth patch release on.
    return {"filter": "data"} if hasattr(tarfile, "data_filter") else {}
