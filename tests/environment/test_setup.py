"""What `setup` builds, when it is built again, and who can reach it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import SetupError
from arena.workspace.environment.user_home import without_credentials
from tests.support.bench import open_workspace

STAMP = "mkdir -p deps && date +%s%N > deps/stamp"


class Site:
    def __init__(self, repo, files, **settings):
        repo.commit({".gitignore": "deps/\n.env\nnode_modules/\n", **files})
        self.workspace, self.base = open_workspace(repo.path, **settings)

    def run(self, command, edits=None, **options):
        edits = {name: text and text.encode() for name, text in (edits or {}).items()}
        tree = self.workspace.store.compose(self.base, edits)
        with self.workspace.checkout(tree, for_agent=bool(options)) as checkout:
            return checkout.run(command, timeout=60, **options)

    def says(self, command, edits=None, **options):
        done = self.run(command, edits, **options)
        assert done.ok, done.output
        return done.output.strip()


def test_an_install_serves_every_tree_until_a_manifest_changes(repo, confined):
    files = {"uv.lock": "one", "app.py": "", "src/lib.py": ""}
    setup = f"{STAMP} && git status -s && git describe --always --dirty && cp *.lock deps"
    site = Site(repo, files, setup=setup, **confined)
    first = site.says("cat deps/stamp")
    assert site.says("cat deps/stamp", {"app.py": "x = 1", "src/new.py": "y = 1"}) == first
    assert site.says("cat deps/uv.lock", {"uv.lock": "two"}) == "two"
    assert site.says("cat deps/stamp", {"web/package.json": "{}"}) != first
    assert Site(repo, {}, setup=setup, **confined).says("cat deps/stamp") == first
    assert not (repo.path / "deps").exists()


@pytest.mark.parametrize(
    "build", ["cat src/* > deps/all", "cp -l src/* deps; cat deps/*.c >deps/all"]
)
def test_what_setup_builds_from_the_source_is_never_stale(repo, build):
    files = {"src/a.c": "a", "src/b.c": "b", "tests/t.c": ""}
    site = Site(repo, files, setup=f"{STAMP} && {build}")
    first = site.says("cat deps/stamp")
    assert site.says("cat deps/all", {"src/a.c": "A"}) == "Ab"
    assert site.says("cat deps/all", {"src/c.c": "c"}) == "abc"
    assert site.says("cat deps/all", {"src/b.c": None}) == "a"
    assert site.says("cat deps/stamp", {"tests/t.c": "t", "tests/u.c": "u"}) == first


def test_a_disk_that_keeps_no_access_times_builds_for_each_tree(repo, monkeypatch):
    monkeypatch.setattr("arena.workspace.setup.inputs._records_reads", lambda _: False)
    site = Site(repo, {"a.c": "a"}, setup=STAMP)
    first = site.says("cat deps/stamp")
    assert site.says("cat deps/stamp", {"a.c": "b"}) != first == site.says("cat deps/stamp")


def test_paths_that_setup_wrote_down_lead_to_the_candidate(repo, confined):
    setup = (
        "python -m venv --without-pip .venv && for p in .venv/lib/*/site-packages; do "
        'echo "$PWD/src" > $p/own.pth; done && mkdir deps && ln -s "$PWD/src" deps/own'
    )
    site = Site(repo, {"src/own.py": "x = 'base'"}, setup=setup, **confined)
    command = "python -c 'import own; print(own.x)' && cat deps/own/own.py"
    assert site.says(command) == "base\nx = 'base'"
    for options in ({}, {"as_agent": True}):
        assert site.says(command, {"src/own.py": "x = 'new'"}, **options) == "new\nx = 'new'"


def test_no_command_s_writes_reach_the_next(repo, confined):
    setup = "mkdir -p deps/a deps/b; echo 1 >deps/a/f; echo 2 >deps/b/f; echo 3 >made; echo 4 >~/f"
    site = Site(repo, {}, setup=setup, **confined)
    look = "ls deps; cat deps/*/f made ~/f"
    for harm in (
        "cp -p made x; echo 9 > made; touch -r x made; echo 9 > ~/f; echo 9 > deps/new",
        "mv deps/a deps/c; mv deps/b deps/a; mv deps/c deps/b",
        "rm -rf deps/* made; ln -s /etc deps/a",
    ):
        site.says(harm)
        assert site.says(look).split() == ["a", "b", "1", "2", "3", "4"]


def test_a_product_never_hides_a_file_of_the_candidate(repo):
    site = Site(repo, {}, setup="mkdir -p out && echo made > out/a")
    assert site.says("cat out/a") == "made"
    assert site.says("cat out/*", {"out/b": "written"}) == "made\nwritten"


def test_an_agent_s_work_is_kept_and_setup_s_products_are_not(repo):
    site = Site(repo, {}, setup="mkdir deps node_modules; touch deps/a.py node_modules/b x.lock")
    with site.workspace.checkout(site.base, for_agent=True) as checkout:
        assert checkout.run("test -e deps/a.py && echo 1 > x.lock", timeout=60, as_agent=True).ok
        tree = checkout.capture()
        assert checkout.left_out(tree, "") == []
    assert [change.path for change in site.workspace.store.changes(site.base, tree)] == ["x.lock"]


def test_the_user_s_packages_do_not_stand_in_for_declared_ones(repo):
    repo.write({"node_modules/left/index.js": ""})
    assert not Site(repo, {}, setup="true").run("test -e node_modules/left").ok


def test_setup_gets_the_user_s_mirrors_and_none_of_their_secrets(repo, user, confined, monkeypatch):
    (user / ".npmrc").write_text("registry=https://mirror.test/\n//mirror.test/:_authToken=hush1\n")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hush2@mirror.test/simple")
    monkeypatch.setenv("UV_PUBLISH_TOKEN", "hush3")
    repo.write({".env": "hush4"})
    setup = "mkdir deps; (env; cat ~/.npmrc .env) > deps/seen; true"
    site = Site(repo, {}, setup=setup, carry=(".env",), **confined)
    assert site.run("grep -c hush deps/seen").output == "0\n"
    assert site.says("grep -c mirror.test/ deps/seen; cat .env") == "2\nhush4"


def test_checks_read_maven_s_and_gradle_s_files_without_passwords(repo, user, monkeypatch):
    for name, text in {
        ".m2/settings.xml": "<id>mirror</id><password>hush</password>",
        ".m2/wrapper/dists/a": "wrapper",
        ".gradle/caches/a": "cached",
        ".gradle/gradle.properties": "signing.password=hush\norg.gradle.daemon=false",
    }.items():
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).write_text(text)
    for backend in ("unshare", "landlock"):
        monkeypatch.setenv("ARENA_SANDBOX", backend)
        site = Site(repo, {})
        said = site.says("cd; cat .m2/settings.xml .m2/wrapper/*/a .gradle/caches/a .gradle/gr*")
        assert said == "<id>mirror</id>wrappercached\norg.gradle.daemon=false"
        site.run("touch ~/.gradle/caches/lock")
        assert not (user / ".gradle/caches/lock").exists()


@given(
    st.sampled_from(
        [
            "//r.test/:_authToken={}",
            "_auth = {}",
            "npmAuthToken: {}",
            "  npmAuthIdent: {}",
            "index-url = https://me:{}@r.test/simple",
            'url = "https://{}@r.test"',
            "<password>\n{}\n</password>",
            "<httpHeaders><property><value>{}</value></property></httpHeaders>",
            "systemProp.http.proxyPassword={}",
            "signingKey=first\\\n{}",
            "gpr.key={}",
            'token = "{}"',
        ]
    ),
    st.from_regex(r"hush[A-Za-z0-9+=_-]{0,20}", fullmatch=True),
    st.sampled_from(["\n", "\r\n"]),
)
def test_no_credential_is_left_in_a_settings_file(form, secret, newline):
    text = f"registry=https://r.test/\n{form.format(secret)}\nlast=1\n".replace("\n", newline)
    left = without_credentials(text.encode()).decode()
    assert "hush" not in left
    assert re.match(r"registry=https://r.test/\s", left) and left.endswith(f"\nlast=1{newline}")


def test_a_candidate_s_build_leaves_nothing_for_a_later_one(repo, confined):
    if not confined["sandbox"]:
        confined = {}
    script = 'mkdir -p deps "$PIP_CACHE_DIR"; ls "$PIP_CACHE_DIR" ~/.m2/repository > deps/seen; '
    script += 'mkdir -p ~/.m2/repository; touch {"$PIP_CACHE_DIR",~/.m2/repository}/$(cat a.lock)'
    site = Site(repo, {"a.lock": "base"}, setup=script, **confined)
    for name in ("base", "poison"):
        site.says("true", {"a.lock": name})
    seen = site.says("cat deps/seen", {"a.lock": "later"})
    assert "base" in seen and "poison" not in seen


def test_a_registry_that_is_down_is_not_the_candidate_s_fault(repo):
    setup = 'grep -q . a.lock || exit 0; echo "Could not resolve host: $(tail -1 a.lock)"; exit 1'
    site = Site(repo, {"a.lock": ""}, setup=setup)
    with pytest.raises(SetupError, match="could not reach the network"):
        site.run("true", {"a.lock": "registry.test"})
    invented = site.run("true", {"a.lock": "git+https://invented.test/x\ninvented.test"})
    assert not invented.ok and "`setup` exited with 1" in invented.output


def test_old_environments_go_unless_one_is_in_use(repo, home, monkeypatch):
    monkeypatch.setattr("arena.workspace.setup.cache._KEPT", 2)
    site = Site(repo, {"a.lock": "0"}, setup="mkdir deps; cp a.lock deps")
    held = site.workspace.store.compose(site.base, {"a.lock": b"held"})
    with site.workspace.checkout(held) as checkout:
        assert checkout.run("true", timeout=60).ok
        for number in "123":
            site.says("true", {"a.lock": number})
        assert checkout.run("cat deps/a.lock", timeout=60).output == "held"
    assert sorted(file.read_text() for file in home.rglob("env-*/tree/deps/*")) == [
        "2",
        "3",
        "held",
    ]


def test_setup_fills_a_store_of_its_own_and_checks_find_the_user_s_others(repo, user, monkeypatch):
    for name in (".cargo/registry/mine", ".m2/repository/mine"):
        (user / name).mkdir(parents=True)
    monkeypatch.setenv("CARGO_HOME", str(user / ".cargo"))
    site = Site(repo, {}, setup='mkdir -p "${CARGO_HOME:-$HOME/.cargo}/registry/fetched"')
    assert site.says("ls ~/.cargo/registry/; ls ~/.m2/repository/").split() == ["fetched", "mine"]
    assert not (user / ".cargo/registry/fetched").exists()
