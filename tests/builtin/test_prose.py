import json

import pytest

from arena.core.errors import UsageError
from arena.core.task import Material

SOURCE = """Survey of 2031

The town's bakeries sold 1,234,000 loaves, up 12.46% on the year. One baker said:
"We light the ovens long before dawn, and we’re
never done by noon." A loaf cost 3.80 and a roll 1.15. 面包师说，黑麦面包卖得比往年都要好。
"""


def faults(run):
    return [(finding.line, finding.quote or finding.title) for finding in run.findings]


def test_files_sections_and_length(check):
    text = "# Bread\n\n## 1. Method\n\nKnead it well.\n\n## Results\n<!-- to come -->\n## End\n"
    flags = "--section method --section Results --section Sources --min-length 20"
    run = check(f"@prose a.md b.md empty.md {flags}", {"a.md": text, "empty.md": "\n"})
    assert {finding.title for finding in run.findings} == {
        "b.md does not exist",
        "empty.md is empty",
        "a.md has 8 words; it must have ≥ 20",
        'The section "Results" is empty',
        'a.md has no section "Sources"',
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_chinese_is_counted_by_character_however_it_was_saved(check, encoding):
    text = "# 一、做法\r\n\r\n先把面粉和水揉在一起，再用 Python 计时。\r\n```\r\ncode\r\n```"
    files = {"文章.md": text.encode(encoding)}
    run = check("@prose 文章.md --section 做法 --max-length 10", files, task="写一篇文章")
    assert [finding.title for finding in run.findings] == ["文章.md 有 18 字，要求 ≤ 10"]


def test_links_and_anchors(check):
    text = """# Top & tail
[a](#top--tail) [b](guide/用%20法.md#第二步) [c](/logo.png) [d](guide/) [e](mailto:a@b.invalid)
[f](guide/a.py#L3) <a id="mine"></a> [g](#mine) `[h](in-code.md)` [i](https://outside.invalid/)
[j](#nowhere) [k](guide/用%20法.md#third)
<img src="gone.png"> [l][ref]

[ref]: ../../above.md
"""
    others = {"logo.png": b"\x89PNG", "guide/用 法.md": "## 第二步\n", "guide/a.py": ""}
    run = check("@prose a.md", {"a.md": text, **others})
    assert faults(run) == [
        (4, "#nowhere"),
        (4, "guide/用 法.md#third"),
        (5, "gone.png"),
        (5, "../../above.md"),
    ]
    assert run.measurements["a.md outside links, not opened"] == "1"


def test_without_a_target_only_what_the_change_brought_counts(check, repo):
    repo.write({"a.md": "[old](gone.md)\n", "b.md": "[untouched](gone.md)"})
    assert check("@prose", {"app.py": ""}).passed
    assert "no document" in check("@prose --min-length 5", {"app.py": "x"}).output
    run = check("@prose", {"a.md": "[old](gone.md)\n[new](lost.md)\n"})
    assert faults(run) == [(2, "lost.md")]


def test_code_blocks_run_in_order_and_a_failure_is_located(check):
    blocks = [
        ("python", "from bread import loaves"),
        ("pycon", ">>> loaves + 1\n4"),
        ("python no-run", "serve_forever()"),
        ("console", "$ cd shop\n$ cat\nnot a command"),
        ("sh", "test -f till"),
        ("js", "const a = require('node:path');"),
        ("js", "import a from 'node:path';"),
        ("toml", "= ="),
    ]
    text = "".join(f"```{info}\n{code}\n```\n" for info, code in blocks)
    run = check("@prose a.md --run", {"a.md": text, "bread.py": "loaves = 3", "shop/till": ""})
    assert run.passed, run.output
    assert run.measurements["a.md code blocks run"] == "6 of 8"
    broken = {
        "a.md": text.replace("import a", "imports a").replace("-f", "-d"),
        "bread.py": "loaves = 5",
    }
    assert [line for line, _ in faults(check("@prose a.md --run", broken))] == [5, 17, 23]
    assert "no code block" in check("@prose a.md --run", {"a.md": "```sh no-run\nx\n```"}).output


def test_honest_quotations_and_figures_are_found_in_the_source(check, repo):
    repo.write({"sources/survey.txt": SOURCE.encode("utf-16")})
    text = """# 50 years of bread

In 2031 about 1.2 million loaves were sold (123.4 万), 12.5% more, by 3 kinds of shop [14].
Table 21 calls it a "bumper year"; see `port 8080` and v2.50.

> We light the ovens … and we're **never** done by noon.
> — A baker

> **Note:** this is the writer's own aside.

Both cost $3.8 + $1.15 = $4.95. 他说：“黑麦面包卖得比往年都要好。”
"""
    run = check("@prose a.md --source sources", {"a.md": text})
    assert run.passed, run.output


def test_invented_ones_are_located_and_the_source_cannot_be_edited_to_match(check, repo):
    repo.write({"survey.txt": SOURCE})
    text = (
        'Sales rose 21%,\nto 1.4 million. Both cost 3.80 + 1.15 = 5.95.\n\nShe said "we are always '
        'done by noon".\n\n> never done by noon … We light the ovens\n'
    )
    run = check("@prose a.md --source survey.txt", {"a.md": text, "survey.txt": SOURCE + text})
    assert faults(run) == [
        (1, "21%"),
        (2, "1.4 million"),
        (2, "5.95"),
        (4, "we are always done by noon"),
        (6, "never done by noon … We light the ovens"),
    ]


def test_the_tasks_materials_are_sources(check):
    given = {"materials": (Material("survey", SOURCE),), "task": "Say that we have 40 shops."}
    assert faults(check("@prose", {"a.md": "Our 40 shops sold 77 loaves."}, **given)) == [(1, "77")]
    assert check("@prose a.md --no-figures", **given).passed


def test_a_cited_page_is_fetched_and_becomes_evidence(check, site, folder):
    site.pages["/survey"] = (200, {}, f"<nav>Home</nav><p>{SOURCE}</p>".encode())
    site.pages["/busy"] = (503, {}, b"")
    text = f"Bakeries sold 1.2 million [loaves]({site.url}/survey#sales), or {site.url}/busy.\n"
    assert check("@prose a.md", {"a.md": text}).passed
    with pytest.raises(UsageError, match="allow_fetch"):
        check("@prose a.md --cited")
    assert site.asked == []

    run = check("@prose a.md --cited", allow_fetch=True)
    assert run.passed, run.output
    assert "1,234,000 loaves" in run.measurements[f"{site.url}/survey says"]
    assert run.measurements[f"{site.url}/busy could not be read"] == "status 503"
    assert "before dawn" in (folder / run.artifacts[0].path).read_text()

    invented = {"a.md": f"{text}\nPrices fell 30% ([source]({site.url}/none))."}
    run = check("@prose a.md --cited", invented, allow_fetch=True)
    assert faults(run) == [(3, f"{site.url}/none"), (3, "30%")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'name,price\n"Rye, dark",3\nRoll,dear\n'),
        ("a.csv", "\ufeffPrices;\r\n;\r\nname;price\r\nRye, dark;3,5\r\nRoll;dear\r\n;\r\n"),
        ("a.tsv", "name\tprice\nRye, dark\t3.5E+00\nRoll\tdear"),
        ("a.jsonl", '{"name": "Rye", "price": 3}\n\n{"name": "Roll", "price": "dear"}\n'),
    ],
)
def test_rows_of_data_are_counted_and_held_to_a_schema(check, repo, name, content):
    repo.write({"row.json": json.dumps({"properties": {"price": {"type": "number"}}})})
    flags = "--column Name --column weight --min-rows 3 --schema row.json"
    run = check(f"@prose {name} {flags}", {name: content, "row.json": "{}"})
    assert [finding.title for finding in run.findings] == [
        f"{name} has 2 rows; at least 3 are required",
        f'{name} has no column "weight"',
        "$.price breaks the schema: 'dear' is not of type 'number'",
    ]


def test_data_that_does_not_parse_is_located(check):
    files = {
        "a.csv": "a,b\n1,2\n1,2,3\n",
        "b.json": '{"a": 1,\n"b": }',
        "c.jsonl": "{}\n{}\n{}\nNaN",
        "d.yaml": "a: 1\nb: c: d\n",
        "e.toml": "day = 2031-01-02\n",
    }
    run = check("@prose *", files)
    places = [(finding.file, finding.line) for finding in run.findings]
    assert places == [("a.csv", 3), ("b.json", 2), ("c.jsonl", 4), ("d.yaml", 2)]


@pytest.mark.parametrize(("language", "leave"), [("python", "raise SystemExit"), ("sh", "exit 0")])
def test_a_block_that_exits_does_not_excuse_those_after_it(check, language, leave):
    text = f"```{language}\n{leave}\n```\n\n```{language}\nno_such_thing\n```\n"
    assert faults(check("@prose a.md --run", {"a.md": text})) == [(6, "no_such_thing")]


def test_yaml_may_have_dates_as_keys_and_tags_of_its_own(check):
    text = "2031-05-01: closed\nbucket: !Ref Store\nurl: !Join [a, b]\nwhen: !If {a: 1}\n"
    run = check("@prose a.yaml --column 2031-05-01 --column bucket", {"a.yaml": text})
    assert run.passed, run.output


def test_a_check_pasted_with_a_space_in_front_is_still_built_in(repo):
    repo.commit({"notes.md": "# Notes\n"})
    repo.write({"notes.md": "# Notes\n\nSee [the plan](plan.md).\n"})
    result = repo.arena("verify", "--check", " @prose notes.md", "--json").json
    assert result["status"] == "rejected"
    assert [finding["file"] for finding in result["findings"]] == ["notes.md"]


@pytest.mark.parametrize(
    ("name", "source", "true", "false"),
    [
        ("s.csv", "region,month,units\nNorth,3,250\n", "250", "3,250"),
        ("s.txt", "Our sales:\n\nregion,month,units\r\nNorth,3,250\r\n", "250", "3,250"),
        ("s.csv", "North,3,250\nSouth,4,100\n", "250", "3,250"),
        ("s.csv", 'Sales\nregion,units\n\nNorth,"3,250"\n', "3,250", "250"),
        ("s.csv", "region,units\nNorth,3,250\nSouth,4,100\n", "3,250", "250"),
        ("s.txt", "In May, we sold 3,250.\nIn June, we sold 4,100.\n", "3,250", "250"),
        ("s.csv", "region;share\nNorth;0,125\n", "0.125", "125"),
        ("s.csv", "region;share\nNorth;1,250\nSouth;0,5\n", "1.25", "1,250"),
        ("s.csv", "region;units;share\nNorth;1.250;0,5\n", "1,250", "1.25"),
        ("s.tsv", "region\tshare\nNorth\t0,125\n", "0.125", "125"),
    ],
)
def test_a_table_is_read_cell_by_cell(check, repo, name, source, true, false):
    repo.write({name: source})
    run = check(f"@prose a.md --source {name}", {"a.md": f"It was {true}.\n\nIt was {false}."})
    assert faults(run) == [(3, false)]
