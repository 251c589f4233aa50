"""`arena serve` with a token that is known beforehand, for the page check."""

import os
import sys
from pathlib import Path

from arena.engine.storage.run_store import RunStore
from arena.web import server

if __name__ == "__main__":
    project, token = sys.argv[1:]
    server.serve(RunStore.open(Path(project)), server.listen(int(os.environ["PORT"])), token)
