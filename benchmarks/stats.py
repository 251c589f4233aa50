"""`arena stats` over many runs, beside the same command over one.

python -m benchmarks.stats [RUNS]
"""

import sys
from functools import partial

from benchmarks.scale import bench_folder, command, heading, median, show
from benchmarks.scale_data import fill_journal, kept


def main(count: int) -> None:
    with bench_folder(None) as folder:
        costs = {}
        heading("arena stats")
        for size in (1, count):
            repo = kept(folder / f"runs-{size}", partial(fill_journal, count=size))
            assert repo.arena("stats", "--json").json["runs"] == size
            costs[size] = median([command(repo, "stats") for _ in range(5)])
            show(f"{size:,} run(s)", costs[size])
        show(f"{count:,} against 1", costs[count].over(costs[1]), "×")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
