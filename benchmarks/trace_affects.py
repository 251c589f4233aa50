"""How often `trace --affects` agrees with the version ranges in curl's advisories.

    python -m benchmarks.trace_affects CASES.jsonl CLONES [--schema SCHEMA.json]

CLONES holds curl/curl and curl/curl-www. With OSV's schema, each record is validated too.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jsonschema

from arena.settings import Home
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.trace import trace, with_origins
from arena.trace.versions.osv import record
from arena.trace.versions.states import affects, revisions
from benchmarks.shares import share
from training.trace.cases import find_clone, read_cases

Version = tuple[int, ...]


@dataclass(frozen=True)
class Answer:
    advisory: str
    expected: str
    given: str


def version(text: str) -> Version:
    return (*map(int, re.findall(r"\d+", text)), 0)[:3]


def advisory_ranges(website: Repository) -> dict[str, tuple[Version, Version]]:
    """The first and last vulnerable version of each advisory."""
    table = website.file("HEAD", "docs/vuln.pm") or ""
    rows = re.findall(r'"(CVE-[\d-]+)\.html\|([\d.]+)\|([\d.]+)\|', table)
    return {id: (version(first), version(last)) for id, first, last in rows}


def answers(
    repo: Repository, found: Trace, tags: dict[str, str], id: str, span: tuple[Version, Version]
) -> list[Answer]:
    def expected(release: Version) -> str:
        return "unaffected" if release < span[0] else "fixed" if release > span[1] else "affected"

    return [Answer(id, expected(version(one.rev)), one.state) for one in affects(repo, found, tags)]


def report(title: str, given: list[Answer]) -> None:
    print(title)
    share("releases right", [one.given == one.expected for one in given])
    share(
        "affected ones right",
        [one.given == "affected" for one in given if one.expected == "affected"],
    )
    wrong = Counter(one.advisory for one in given if one.given != one.expected)
    share("advisories wholly right", [id not in wrong for id in {one.advisory for one in given}])
    kinds = Counter((one.expected, one.given) for one in given if one.given != one.expected)
    for (expected, said), count in kinds.most_common():
        print(f"  {expected}, called {said}: {count}")
    print("  most wrong:", ", ".join(f"{id} ({count})" for id, count in wrong.most_common(8)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON lines: id, repo, fix, introduced, source")
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository")
    parser.add_argument("--schema", type=Path, help="OSV's validation/schema.json")
    options = parser.parse_args()
    schema = json.loads(options.schema.read_bytes()) if options.schema else None
    known, alone, valid = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), Path(folder), Path(folder))
        repo = Repository(find_clone(options.clones, "curl/curl"), home)
        spans = advisory_ranges(Repository(find_clone(options.clones, "curl/curl-www"), home))
        tags = revisions(repo, ["curl-*"])
        tags = {name: tags[name] for name in tags if re.fullmatch(r"curl-[\d_]+", name)}
        for case in (case for case in read_cases(options.cases) if case.id in spans):
            found = trace(repo, case.fix, blind=True)
            told = with_origins(repo, found, case.introduced)
            alone += answers(repo, found, tags, case.id, spans[case.id])
            known += answers(repo, told, tags, case.id, spans[case.id])
            if schema:
                valid.append(jsonschema.Draft202012Validator(schema).is_valid(record(repo, found)))
    report(f"given the origin and the fix, on {len(tags)} releases", known)
    report("from the fix alone, blind", alone)
    share("OSV records valid", valid)


if __name__ == "__main__":
    main()
