"""Fills Go's build cache once, or every check would compile the standard library again."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

_MODULE = {
    "go.mod": "module warm\n",
    "warm_test.go": 'package warm\n\nimport "testing"\n\nfunc TestWarm(t *testing.T) {}\n',
}


def go_cache(env: Mapping[str, str]) -> None:
    """Test an empty module of Arena's own. None of the project's code runs outside the sandbox."""
    go = shutil.which("go", path=env.get("PATH"))
    if go is None or (Path.home() / ".cache/go-build").is_dir():
        return
    quietly = contextlib.suppress(OSError, subprocess.SubprocessError)
    with quietly, tempfile.TemporaryDirectory() as folder:
        for name, text in _MODULE.items():
            Path(folder, name).write_text(text)
        offline = {**env, "GOTOOLCHAIN": "local", "GOPROXY": "off", "GOWORK": "off"}
        subprocess.run([go, "test"], cwd=folder, env=offline, capture_output=True, timeout=300)
