"""Each peer program in a virtual environment of its own, made on first use."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent.parent / ".tools" / "peers"
AIDER = ("aider-chat==0.86.2",)
# Without these, aider reports its use, asks for updates and downloads a price list.
AIDER_QUIET = (
    "--no-analytics",
    "--no-check-update",
    # It would fetch each address in a task, and install a browser for that.
    "--no-detect-urls",
    "--no-show-release-notes",
    "--no-show-model-warnings",
)
QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    # Told to answer yes, aider opens its manual in a browser after each reply that was cut off.
    "BROWSER": "true",
}


def installed(name: str, packages: tuple[str, ...]) -> Path:
    """The folder that holds the environment's programs."""
    place = FOLDER / name
    stamp = place / ".installed"
    if not stamp.exists() or stamp.read_text() != " ".join(packages):
        print(f"Installing {' '.join(packages)} in {place}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", place], check=True)
        subprocess.run([place / "bin" / "pip", "install", "-qq", *packages], check=True)
        stamp.write_text(" ".join(packages))
    return place / "bin"


def bare(home: Path) -> dict[str, str]:
    """An environment with none of the user's keys, settings or proxies."""
    home.mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **QUIET}
