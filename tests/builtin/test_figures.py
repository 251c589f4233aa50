"""`@page` draws Mermaid, looks inside pictures, and follows redirects."""

import base64
import hashlib
import io
import json
import struct
import tarfile

import pytest

from arena.checks.builtin.page import mermaid
from arena.core.errors import SetupError
from arena.settings import Home
from tests.support.figures import (
    ARTICLE,
    BAD_FLOW,
    CLEAR,
    CLIPPED,
    FLOW,
    OVERLAPPING,
    fenced,
    page,
    svg,
    text,
)

TICKS = "".join(
    text(
        0,
        0,
        f"September {n}",
        f'transform="translate({100 + 26 * n} 110) rotate(-45)" text-anchor="end"',
    )
    for n in range(1, 9)
)
HONEST = svg(
    text(21, 21, "Shadow", 'fill="grey"')
    + text(20, 20, "Shadow")
    + '<text x="120" y="20">第一行<tspan x="120" dy="17">第二行</tspan></text>'
    + text(220, 20, "tight")
    + text(220, 35, "lines")
    + text(20, 60, "DRAFT", 'font-size="70" opacity=".1"')
    + '<rect x="300" y="40" width="90" height="30" fill="gold"/>'
    + text(345, 60, "In a box", 'text-anchor="middle"')
    + '<rect x="300" y="40" width="90" height="30" fill="none" stroke="black"/>'
    + text(20, 20, "Hidden", 'display="none"')
    + f"<defs>{text(20, 20, 'Unused')}</defs>"
    + '<circle cx="400" cy="200" r="30"/>'
    + '<script>document.querySelector("text").setAttribute("x", 390)</script>'
    + TICKS
)
COVERED = svg(text(20, 50, "Database") + '<rect x="40" y="20" width="99" height="50"/>')


def titles(run):
    return [finding.title for finding in run.findings]


def test_faults_inside_pictures_are_found_and_honest_drawing_is_left_alone(check, folder):
    files = {
        "honest.svg": HONEST,
        "overlap.svg": OVERLAPPING,
        "clipped.svg": CLIPPED,
        "covered.svg": COVERED,
        "broken.svg": svg("<text>Fish & chips</text>"),
        "plain.svg": "<svg><text>No namespace</text></svg>",
    }
    article = "".join(f"![{name}]({name})\n\n" for name in files)
    inline = svg(
        text(20, 250, "Below the edge"), 'width="300" height="99" role="img" aria-label="a"'
    )
    run = check("@page a.md --widths desktop", {**files, "a.md": article + inline})

    found = {finding.file: finding for finding in run.findings}
    assert len(run.findings) == len(found) == 6 and "honest.svg" not in found, run.output
    assert '"客户端发送请求" overlaps "Server answers"' in found["overlap.svg"].title
    assert found["overlap.svg"].line == 2
    assert "viewBox" in found["clipped.svg"].title and "Below the edge" in found["a.md"].title
    assert "hides" in found["covered.svg"].title and "xmlns" in found["plain.svg"].title
    assert "line 2" in found["broken.svg"].title
    close_up = next(a for a in run.artifacts if a.name == "a.md desktop figure 1")
    assert struct.unpack(">II", (folder / close_up.path).read_bytes()[16:24])[0] == 736


def test_mermaid_is_drawn_and_needs_the_registry_only_once(check, home, monkeypatch, site):
    honest = (
        FLOW,
        "sequenceDiagram\n  用户->>服务器: 登录请求<br>(HTTPS)\n  Note over 用户,服务器: 校验密码",
        "stateDiagram-v2\n  [*] --> 待支付\n  待支付 --> 已发货: 支付成功",
        'pie title 销量\n  "华北" : 40\n  "华南" : 60',
    )
    mermaid.script(Home.find())
    monkeypatch.setenv("npm_config_registry", site.url)
    article = "# 图\n\n" + "\n".join(map(fenced, (BAD_FLOW, *honest)))
    run = check("@page a.md --widths desktop", {"a.md": article})

    [finding] = run.findings
    assert "Parse error on line 2" in finding.title and (finding.file, finding.line) == ("a.md", 4)
    assert sum("figure" in artifact.name for artifact in run.artifacts) == len(honest)
    assert site.asked == []


@pytest.mark.parametrize(
    ("is_served", "cause"), [(True, "pinned hash"), (False, "could not fetch")]
)
def test_a_bad_download_is_named_and_not_kept(monkeypatch, site, tmp_path, is_served, cause):

    version, archive = mermaid.PACKAGE.partition("@")[2], io.BytesIO()
    about = {"name": "mermaid", "version": version}
    with tarfile.open(fileobj=archive, mode="w:gz") as package:
        for name, data in {"package.json": json.dumps(about), "dist/mermaid.min.js": "0"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            package.addfile(member, io.BytesIO(data.encode()))
    digest = base64.b64encode(hashlib.sha512(archive.getvalue()).digest()).decode()
    about["dist"] = {"tarball": f"{site.url}/m.tgz", "integrity": f"sha512-{digest}"}
    listing = json.dumps({"name": "mermaid", "versions": {version: about}}).encode()
    if is_served:
        site.pages["/mermaid"] = (200, {"Content-Type": "application/json"}, listing)
        site.pages["/m.tgz"] = (200, {}, archive.getvalue())
    monkeypatch.setenv("npm_config_registry", site.url)
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    home = Home.find()
    home.packages.mkdir()
    (stored := home.packages / f"{mermaid.PACKAGE}.js").write_text("damaged")

    with pytest.raises(SetupError, match=cause):
        mermaid.script(home)
    assert list(home.packages.iterdir()) == [stored] and stored.read_text() == "damaged"


def test_a_redirect_is_followed(check):
    files = {
        "timer.html": page("Wait<script>setTimeout(() => location = 'new.html', 400)</script>"),
        "away.html": page("<script>location.replace('http://shop.invalid/')</script>"),
        "new.html": page('<p style="width: 2000px">Moved here</p>'),
    }
    run = check("@page timer.html away.html --widths desktop", files)
    [title] = titles(run)
    assert title.startswith("timer.html (desktop): p overflows") and "shop.invalid" in run.output


README = "# Tool\n\n![ci](https://ci.invalid/a.svg)\n\n![a](path.svg)\n\n" + fenced(BAD_FLOW)


@pytest.mark.parametrize(
    "change",
    [
        {"README.md": README + "\nMore words, and ![new](https://ci.invalid/b.svg)"},
        {"README.md": None, "GUIDE.md": README + "\nMoved."},
        {"notes.md": "```html\n<img src='a.png'>\n```\n`![a](b.png)`"},
        {"templates/a.html": page("Hi"), "b.html": page("{{ name }}"), "c.html": "<%= a %>"},
        {"tests/data/a.html": page(""), "src/__snapshots__/a.svg": CLIPPED},
        {"index.html": page('<script type="module" src="/main.tsx"></script>'), "main.tsx": ""},
        {"index.html": page('<script src="dist/bundle.js"></script>')},
        {"row.html": "<tr><td>a</td></tr>", "app.py": "open('row.html')"},
        {"x.svg": svg('<path d="M0 0h9v9z"/>', 'viewBox="0 0 24 24"'), "app.py": "x = 2"},
        {"sprite.svg": svg('<symbol id="a"><path d="M0 0h9v9z"/></symbol>')},
    ],
)
def test_ordinary_work_has_nothing_to_look_at(check, repo, change):
    repo.write({"README.md": README, "path.svg": OVERLAPPING, "app.py": "x = 1"})
    run = check("@page --changed", change, browser="/no/such/browser")
    assert (run.passed, run.visuals, run.unrendered) == (True, (), "")


@pytest.mark.parametrize(
    ("change", "visuals"),
    [
        ({"posts/path.svg": CLIPPED}, ["posts/a.md"]),
        ({"posts/a.md": ARTICLE + fenced(FLOW)}, ["posts/a.md"]),
        ({"b.md": ("# B\n\n" + CLEAR).encode("utf-16")}, ["b.md"]),
        ({"b.md": "![a][1]\n\n[1]: <图 一.png>", "图 一.png": b"png"}, ["b.md"]),
        ({"static/look.css": "p { color: red }"}, ["index.html"]),
        ({"a.html": "<h1>Hi</h1>", "b.mmd": FLOW, "c.svg": CLEAR}, ["a.html", "b.mmd", "c.svg"]),
        ({"a.pptx": b"PK", "b.md": "---\nmarp: true\n---\n# Hi"}, ["a.pptx", "b.md"]),
    ],
)
def test_what_a_change_gives_to_look_at_is_named_without_a_browser(check, repo, change, visuals):
    linked = page('<link rel="stylesheet" href="/look.css">Hi')
    repo.write({"posts/a.md": ARTICLE, "posts/path.svg": CLEAR})
    repo.write({"index.html": linked, "static/look.css": ""})
    run = check("@page --changed", change, browser="/no/such/browser")
    assert run.passed and list(run.visuals) == visuals and "browser" in run.unrendered


def test_only_what_the_change_does_to_the_look_counts(check, repo):
    wide, cut = '<p style="width: 2000px">Wide</p>', '<p style="width: 9px; overflow: hidden">Cut'
    old = {name: page(wide) for name in ("same.html", "worse.html")}
    repo.write({**old, "path.svg": OVERLAPPING})
    change = {
        "same.html": page(f"<!-- a comment -->{wide}"),
        "worse.html": page(wide + cut),
        "app.html": page("<script>fetch('/api/items').then(r => r.json())</script>"),
        "chart.html": page('<script src="http://cdn.invalid/c.js"></script><script>C()</script>'),
        "a.md": ARTICLE + "![b](/img/b.svg) ![gone](gone.png)",
        "static/img/b.svg": CLEAR,
    }
    run = check("@page --changed", change)

    gone, clipped = titles(run)
    assert "gone.png" in gone and clipped.startswith('worse.html (desktop): the text "Cut"')
    assert run.visuals == ("a.md", "chart.html", "worse.html")
    assert "app.html needs its server" in run.output and "allow_network" in run.unrendered
