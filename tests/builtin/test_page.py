import struct

import pytest

from arena.core.errors import SetupError
from arena.core.evidence import CheckRun
from tests.gate.judge import Bench


def page(body, css=""):
    return (
        '<!doctype html>\n<html lang="en">\n<title>Shop</title>\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<style>{css}</style>\n<main>\n{body}\n</main>\n</html>\n"
    )


LONG = "Fresh bread is baked here every morning before the town wakes up. " * 4
FINE = page("<h1>Bakery</h1><p>Open daily.</p>")
DELIBERATE = page(
    f"""<header>Bakery menu</header><a class="skip" href="#end">Skip to the end</a>
    <h1>A tight heading that wraps<br>over <em>several</em> lines</h1>
    <span class="unseen">{LONG}</span><p class="dots">{LONG}</p><p class="clamp">{LONG}</p>
    <pre tabindex="0">{LONG}</pre><div class="list" tabindex="0">{LONG * 3}</div>
    <details><summary>More</summary>Loose text<p>{LONG}</p></details>
    <div class="shut"><p>{LONG}</p></div><p>After the list</p>
    <div class="rail"><div><p>First offer</p><p>Second offer</p></div></div>
    <div class="stack"><p>Under the top card</p><p>On the top card</p></div>
    <p id="end">{LONG * 4}</p><footer>We use no cookies at all on this site</footer>
    <img alt="" src="http://cdn.invalid/a.png"><link rel="icon" href="favicon.ico">
    <script src="http://cdn.invalid/chart.js"></script><script>Chart.draw()</script>""",
    """header { position: sticky; top: 0; background: #fff } h1 { line-height: .95 }
    footer { position: fixed; bottom: 0; background: #fff; padding: 30px 0 }
    .skip { position: absolute; left: -9999px }
    .unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0) }
    .dots { white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
    .clamp { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2;
      overflow: hidden }
    pre { overflow-x: auto } .list { height: 50px; overflow-y: auto }
    .shut { max-height: 0; overflow: hidden }
    .rail { overflow: hidden } .rail div { display: flex } .rail p { flex: 0 0 100% }
    .stack { position: relative; height: 60px }
    .stack p { position: absolute; inset: 0; margin: 0; background: #fff }""",
)
FAULTY = page(
    f"""<p class="cut">{LONG}</p>
    <p>Opening hours</p><p class="up">Prices and offers</p>
    <p>Hidden by a box</p><div class="lid"></div>
    <img src="gone.png">
    <script src="app.js"></script>""",
    """.cut { height: 28px; overflow: hidden } .up { margin-top: -34px }
    .lid { position: relative; top: -36px; height: 24px; background: navy }""",
)
SLIDES = page(
    f"""<section class="slide on"><h1>Welcome</h1></section>
    <section class="slide"><h1>Too much</h1><p>{LONG * 12}</p></section>
    <section class="slide"><h1>Thanks</h1></section>
    <script>onkeydown = () => {{
      const now = document.querySelector('.on'), next = now.nextElementSibling;
      if (next.matches('.slide')) {{ now.classList.remove('on'); next.classList.add('on') }}
    }}</script>""",
    """.slide { position: absolute; inset: 0; overflow: hidden; opacity: 0; transition: 1s }
    .on { opacity: 1; z-index: 1 }""",
)
ARTICLE = f"""---
title: 面包
---
# 面包的做法

{LONG} See [the shop](https://shop.invalid/{"long" * 30}).

| {" | ".join(["temperature"] * 9)} |
|{"---|" * 9}
| {" | ".join(["220"] * 9)} |

```python
print("{LONG}")
```
"""


def titles(run, name):
    return "\n".join(f.title for f in run.findings if f.title.startswith(name))


def test_each_kind_of_fault_is_found_and_deliberate_layout_is_left_alone(check, folder):
    files = {
        "deliberate.html": DELIBERATE,
        "faulty.html": FAULTY,
        "app.js": "// The page cannot switch the audit off.\nwindow.axe = {};\nbake();\n",
        "blank.html": page(""),
        "slides.html": SLIDES,
        "文章 一.md": ARTICLE.encode("utf-16"),
    }
    run = check("@page *.html *.md --widths mobile", files)

    assert titles(run, "deliberate") == titles(run, "文章") == ""
    assert "cdn.invalid/chart.js" in run.output
    faulty = titles(run, "faulty")
    for expected in ("clipped by p.cut", "Prices and offers", "div.lid", "gone.png", "image-alt"):
        assert expected in faulty
    places = {(f.file, f.line) for f in run.findings}
    assert {("app.js", 3), ("faulty.html", 8), ("faulty.html", 11)} <= places
    assert "is blank" in titles(run, "blank")
    assert "clipped by section.slide" in titles(run, "slides")
    assert "overlap" not in titles(run, "slides")
    assert "slides.html mobile slide 3" in [artifact.name for artifact in run.artifacts]
    for artifact in run.artifacts:
        assert struct.unpack(">I", (folder / artifact.path).read_bytes()[16:20]) == (375,)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "unshare"])
def test_a_server_is_started_in_the_sandbox(check, monkeypatch, sandbox):
    monkeypatch.setenv("ARENA_SANDBOX", sandbox)
    files = {"site/index.html": FINE, "playwright.py": "raise SystemExit('shadowed')"}
    serve = "--serve 'python -m http.server 8123 -d site'"
    run = check(f"@page http://localhost:8123/ {serve} --widths desktop", files)
    assert run.passed, run.output
    assert [artifact.name for artifact in run.artifacts] == ["/ desktop"]


def test_a_changed_style_gets_new_screenshots_of_the_pages_that_use_it(check, repo, folder):
    linked = page('<link rel="stylesheet" href="/look.css"><h1>Bakery</h1>')
    repo.write({"site/index.html": linked, "site/look.css": "", "base.html": "{% block a %}"})
    before = check("@page --widths mobile")
    after = check(
        "@page --widths mobile", {"site/look.css": "h1 { width: 900px }"}, task="改一下样式"
    )

    assert before.passed, before.output
    assert before.tree != after.tree
    assert "横向滚动" in after.findings[0].title
    old, new = ((folder / run.artifacts[0].path).read_bytes() for run in (before, after))
    assert old.startswith(b"\x89PNG") and new.startswith(b"\x89PNG")
    assert [artifact.name for artifact in after.artifacts] == ["site/index.html mobile"]


def test_nothing_to_look_at_is_a_plain_failure(check, repo):
    repo.write({"app.py": ""})
    (repo.path / "link.html").symlink_to(repo.path.parent / "outside.html")
    (repo.path.parent / "outside.html").write_text(FINE)
    assert "index.html does not exist" in check("@page index.html").output
    assert "link.html does not exist" in check("@page link.html").output


def test_without_a_target_it_passes_where_there_is_no_page_and_needs_no_browser(check, repo):
    repo.write({"README.md": "![](gone.png)", "tests/broken.html": FAULTY, "base.html": "{% a %}"})
    run = check("@page", {"app.py": "x = 1"}, browser="/no/such/browser")
    assert run.passed
    assert (run.artifacts, run.measurements) == ((), {"examined": "nothing"})


def test_removing_the_last_page_does_not_mend_it(check, repo):
    repo.write({"index.html": FAULTY})
    assert "index.html does not exist" in check("@page", {"index.html": None}).output


def test_a_page_broken_only_on_a_phone_is_rejected_then_approved_once_mended(repo):
    repo.commit({"index.html": FINE})
    bench = Bench.open(repo, "@page", task="Add the opening hours.")
    baseline = bench.gate.baseline()
    hours = "<h1>Bakery</h1><p>Open from six until noon.</p>"
    wide, fitting = (
        bench.gate.examine(bench.tree({"index.html": page(hours, css)}), baseline, label=label)
        for label, css in (("wide", "p { width: 700px }"), ("fitting", "p { max-width: 700px }"))
    )

    assert not wide.passed
    [finding] = wide.findings
    assert finding.title.startswith("index.html (mobile): p overflows")
    assert (finding.file, finding.line) == ("index.html", 7)
    assert fitting.passed
    names = [artifact.name for artifact in fitting.checks[0].artifacts]
    assert names == ["index.html desktop", "index.html mobile"]


def test_a_page_that_was_broken_is_looked_at_whatever_else_changed(check, repo):
    repo.write({"index.html": page("<p>Open daily.</p>", "p { width: 700px }")})
    failed = CheckRun(command="@page", tree="base", passed=False)
    change = {"notes.md": "# Notes\n\nAll is well."}
    assert "index.html (mobile)" in check("@page --widths mobile", change, before=failed).output
    assert check("@page --widths desktop").passed


def test_a_server_that_does_not_start_shows_why(check):
    run = check("@page --serve 'echo no database; exit 4'")
    assert "status 4" in run.findings[0].title
    assert "no database" in run.output


def test_a_missing_browser_names_the_remedy(check):
    with pytest.raises(SetupError, match="Install Chromium"):
        check("@page index.html", {"index.html": FINE}, browser="/no/such/browser")
