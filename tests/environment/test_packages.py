"""A candidate is judged with the packages that it declares, and never by an old build."""

import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.obstacles import requirements
from tests.environment.test_blame import verified
from tests.support.cast import FIX, Writer, run

CHECK = ".venv/bin/python -c 'import app'"
UV_LOCK = '[[package]]\nname = "lib"\nversion = "{}"\nsource = {{ registry = "x" }}\n'


def lib_files(version):
    about = f"Metadata-Version: 2.1\nName: lib\nVersion: {version}\n"
    info = f"lib-{version}.dist-info"
    wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    code = "old = 1\n" + ("new = 2\n" if version == "2.0" else "")
    return {"lib.py": code, f"{info}/METADATA": about, f"{info}/WHEEL": wheel, f"{info}/RECORD": ""}


def installed(repo, files, folder=".venv"):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / folder], check=True)
    packages = next(repo.path.glob(f"{folder}/lib/*/site-packages")).relative_to(repo.path)
    return repo.write({f"{packages}/{name}": text for name, text in files.items()})


def test_with_setup_a_new_package_is_installed_and_an_old_or_invented_one_fails(repo, tmp_path):
    (wheels := tmp_path / "wheels").mkdir()
    for version in ("1.0", "2.0"):
        with zipfile.ZipFile(wheels / f"lib-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in lib_files(version).items():
                wheel.writestr(name, text)
    repo.commit({"app.py": "raise SystemExit(1)", "requirements.txt": "", ".gitignore": ".venv"})
    installed(repo, lib_files("2.0"))
    setup = (
        "python -m venv --without-pip .venv && { ! test -s requirements.txt || python -m pip "
        f"--python .venv install --no-index --find-links {wheels} -r requirements.txt; }}"
    )
    pins = ("invented", "lib==1.0", "lib==2.0")
    solver = Writer(*({"app.py": "from lib import new", "requirements.txt": pin} for pin in pins))
    result = run(repo, solver, checks=["python -c 'import app'"], setup=setup)
    assert (result.status, len(solver.briefs)) == ("approved", 3)
    assert "No matching distribution found for invented" in repr(solver.briefs[1])
    assert "cannot import name" in repr(solver.briefs[2])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"uv.lock": UV_LOCK.format("1.0")}, "uv.lock asks for lib 1.0, and 2.0 is installed"),
        ({"requirements.txt": "lib\ninvented\n"}, "invented, and it is not installed"),
        ({"requirements.txt": "", "uv.lock": ""}, "no longer asks for lib, which app.py imports"),
        ({"package.json": '{"dependencies": {"pad": "^2.0.0"}}'}, "pad ^2.0.0, and 1.4.0 is"),
        ({"requirements.txt": "lib>=2\nother; sys_platform == 'win32'\n"}, None),
        ({"requirements-docs.txt": "sphinx==9", "docs/requirements.txt": "lib==1"}, None),
        ({"package.json": '{"dependencies": {"pad": "^1.2.0"}}'}, None),
    ],
)
def test_without_setup_a_change_to_the_packages_must_be_installed(repo, change, said):
    files = {"app.py": "from lib import new", "requirements.txt": "lib\n", "package.json": "{}"}
    repo.commit({**files, "uv.lock": UV_LOCK.format("2.0"), ".gitignore": ".venv\nnode_modules"})
    installed(repo, lib_files("2.0")).write(
        {"node_modules/pad/package.json": '{"version":"1.4.0"}'}
    )
    result = verified(repo.write(change), checks=[CHECK])
    if said:
        assert result.exit_status == 3 and said in result.message and "`setup`" in result.message
    else:
        assert result.status == "approved", result.message


def test_a_carried_build_is_never_judged_in_the_candidate_s_place(repo):
    source = "int main(void) {{ return {}; }}\n"
    recipe = "build/app: app.c\n\tmkdir -p build && cc -o $@ $<\n"
    repo.commit({"app.c": source.format(0), "Makefile": recipe, ".gitignore": "build\n"})
    subprocess.run(["make"], cwd=repo.path, check=True, capture_output=True)
    repo.write({"app.c": source.format(1)})
    stale = verified(repo, checks=["build/app"], carry=["build"])
    assert stale.exit_status == 3 and "the old build in build" in stale.message
    rebuilding = {"checks": ["make && build/app"], "carry": ["build"]}
    assert verified(repo, **rebuilding).exit_status == 1
    assert verified(repo.write({"app.c": "int main(void) { oops }"}), **rebuilding).exit_status == 1
    assert verified(repo.write({"app.c": source.format("1 - 1")}), **rebuilding).exit_status == 0


def test_an_installed_copy_of_the_project_is_never_judged_in_its_place(repo):
    repo.commit({"src/app/__init__.py": "", "src/app/spare.py": "", ".gitignore": ".tox\n"})
    installed(repo, {"app/__init__.py": "", "app/spare.py": ""}, ".tox/py")
    check = ".tox/py/bin/python -c 'import app'"
    repo.write({"src/app/spare.py": "x = 1"})
    assert verified(repo, checks=[f"PYTHONPATH=src {check}"], carry=[".tox"]).exit_status == 0
    repo.write({"src/app/__init__.py": "raise SystemExit(1)"})
    result = verified(repo, checks=[check], carry=[".tox"])
    assert result.exit_status == 3 and "src/app/__init__.py" in result.message


FORMATS = {
    "requirements.txt": lambda n, v: (
        f"# pins\r\n-r other.txt\r\n{n}=={v} \\\r\n --hash=sha256:0\r\n"
    ),
    "pyproject.toml": lambda n, v: f'[project]\ndependencies = ["{n}[x]=={v}"]',
    "setup.cfg": lambda n, v: f"[options]\ninstall_requires =\n  {n}=={v}  # why\n",
    "setup.py": lambda n, v: f"setup(install_requires=[\n  '{n}[x]=={v}',\n], x=['y'])",
    "poetry.lock": lambda n, v: f'[[package]]\nname = "{n}"\nversion = "{v}"',
    "pylock.toml": lambda n, v: f'[[packages]]\nname = "{n}"\nversion = "{v}"',
    "Pipfile.lock": lambda n, v: json.dumps({"default": {n: {"version": f"=={v}"}}}),
    "package.json": lambda n, v: json.dumps({"devDependencies": {n: v}}),
    "package-lock.json": lambda n, v: json.dumps(
        {"packages": {f"node_modules/{n}": {"version": v}}}
    ),
    "pnpm-lock.yaml": lambda n, v: f"packages:\n\n  {n}@{v}:\n    resolution: {{}}\n",
    "yarn.lock": lambda n, v: f'"{n}@^{v}":\n  version "{v}"\n',
}
VERSIONS = st.tuples(*[st.integers(0, 12)] * 3).map(lambda parts: ".".join(map(str, parts)))


@given(
    st.sampled_from(sorted(FORMATS)),
    st.from_regex(r"[a-z]{1,8}", fullmatch=True),
    VERSIONS,
    VERSIONS,
)
def test_every_format_gives_its_pin(file, name, pinned, other):
    (one,) = requirements.read(file, FORMATS[file](name, pinned))
    assert (one.name, one.allows(pinned), one.allows(other)) == (name, True, other == pinned)


@given(st.sampled_from(sorted(FORMATS)), st.data())
def test_a_damaged_file_is_left_to_its_own_tool(file, data):
    text = FORMATS[file]("lib", "1.2.3")
    at = data.draw(st.integers(0, len(text)))
    damaged = text[:at] + data.draw(st.text('[]{}"=:\n0 ,', max_size=3)) + text[at + 1 :]
    assert all(one.allows("1.2.3") in (True, False) for one in requirements.read(file, damaged))


def test_a_runner_that_setup_did_not_install_is_not_taken_from_the_user(median):
    setup = "python -m venv --without-pip .venv"
    result = verified(median.write(FIX), checks=["pytest -q"], setup=setup)
    assert result.exit_status == 3 and "Have `setup` install it" in result.message


def test_an_extension_that_was_installed_from_the_project_is_an_old_build(repo):
    repo.commit({"fast.c": "int x;", ".gitignore": ".venv"})
    origin = json.dumps({"url": repo.path.as_uri()})
    about = {"app-1.dist-info/direct_url.json": origin, "app-1.dist-info/RECORD": "fast.so,,"}
    installed(repo, {"app.py": "", **about}).write({"fast.c": "int y;"})
    result = verified(repo, checks=[CHECK])
    assert result.exit_status == 3 and "do not use fast.c" in result.message


def test_a_crate_that_cannot_be_fetched_names_setup(repo):
    manifest = '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
    repo.commit({"Cargo.toml": manifest, "src/lib.rs": ""})
    repo.write({"Cargo.toml": f'{manifest}not-fetched = "1"\n'})
    result = verified(repo, checks=["cargo check --offline"])
    assert result.exit_status == 3 and "`setup`" in result.message


def test_a_strict_editable_install_leads_to_the_candidate(repo):
    repo.commit({"src/app.py": "", ".gitignore": ".venv\nbuild\n"})
    (links := repo.path / "build/__editable__.app-1-py3-none-any").mkdir(parents=True)
    (links / "app.py").symlink_to(repo.path / "src/app.py")
    installed(repo, {"__editable__.app-1.pth": str(links)})
    assert verified(repo.write({"src/app.py": "x = 1"}), checks=[CHECK]).exit_status == 0
    assert verified(repo.write({"src/app.py": "1 / 0"}), checks=[CHECK]).exit_status == 1
