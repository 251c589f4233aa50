"""Finds the user's credentials: in files, behind sockets and in variables."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from arena.system.secrets import known
from arena.workspace.mounts import SYSTEM_SECRETS

_STORES = """
.ssh .gnupg .aws .azure .kube .docker .oci .pki .password-store .vault-token .terraform.d .pulumi
.netrc .git-credentials .git-credential-cache .pypirc .pgpass .pg_service.conf .my.cnf .mylogin.cnf
.s3cfg .boto .env .envrc .secrets .databrickscfg .kaggle .fly .ollama/id_ed25519
.cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials
.composer/auth.json .huggingface .cache/huggingface/token .cache/huggingface/stored_tokens
.cache/git/credential .local/share/keyrings .local/share/kwalletd .local/share/python_keyring
.local/share/uv/credentials .local/share/fish/fish_history .local/share/atuin
.bash_history .zsh_history .python_history .psql_history .mysql_history .node_repl_history
.mozilla .thunderbird snap/firefox snap/chromium .var/app
Library/Keychains Library/Cookies Library/Safari
""".split()
_STORES += [
    f"Library/Application Support/{name}" for name in ("Google", "Firefox", "BraveSoftware")
]
_IN_CONFIG = """
gcloud gh hub glab-cli git/credentials github-copilot op 1Password rclone doctl heroku netlify
stripe sops age helm containers/auth.json composer/auth.json pypoetry/auth.toml configstore
google-chrome chromium BraveSoftware microsoft-edge mozilla
""".split()
# Tools need these, so each is hidden only if it holds a secret.
_SETTINGS = """
.npmrc .yarnrc .yarnrc.yml .bunfig.toml .condarc .pip/pip.conf .config/pip/pip.conf
.config/uv/uv.toml .m2/settings.xml .gradle/gradle.properties .bundle/config .cargo/config.toml
.nuget/NuGet/NuGet.Config .gitconfig .config/git/config .curlrc .wgetrc .aider.conf.yml
.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish/config.fish
""".split()
# Whoever can connect to one of these can sign as the user, or start a program outside.
_SOCKETS = """
/run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/dbus
/run/systemd/private /run/libvirt /run/screen /run/secrets /var/snap/lxd/common/lxd/unix.socket
""".split()
_SOCKETS_IN_TMP = ("ssh-*", "tmux-*", "krb5cc_*", ".X11-unix", "vscode-*.sock")

_WORDS = r"TOKEN(?!S|IZER)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|API_?KEY|ACCESS_?KEY"
_NAME = re.compile(
    rf"{_WORDS}|WEBHOOK|COOKIE|CONNECTION_?STRING|PRIVATE_?KEY|_PWD$"
    r"|(?:^|_)(?:KEYS?|PASS|PW|PAT|AUTH|DSN|SK|JWT|BEARER|SESSION$|SALT)(?:_|$)",
    re.IGNORECASE,
)
_VALUE = re.compile(
    r"://[^\s/@]*:[^\s/@]+@|://\w{20,}@|PRIVATE KEY-----|(?i:password|pwd|token|key|sig)=[^\s$]"
    r"|(?<![\w/-])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox.-|hf_|AIza|AKIA|eyJ)[\w-]{12}"
)
_ASSIGNMENT = re.compile(
    rf"(?:{_WORDS}|_KEY|_AUTH|Authorization)\w*[\"']?\s*[=:>]\s*[\"']?[^\s\"'$<`]", re.IGNORECASE
)


def stores() -> Iterator[Path]:
    home = Path.home()
    configs = {home / ".config", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")}
    yield from map(Path, (*SYSTEM_SECRETS, *_SOCKETS, f"/run/user/{os.getuid()}"))
    yield from (path for pattern in _SOCKETS_IN_TMP for path in Path("/tmp").glob(pattern))
    yield from (home / name for name in _STORES)
    yield from (config / name for config in configs for name in _IN_CONFIG)
    yield from (home / name for name in _SETTINGS if _holds_a_secret(home / name))
    # A dotfile manager keeps the keys elsewhere, and links to them.
    yield from (path for name in (".ssh", ".aws") for path in home.glob(f"{name}/*"))
    for name, value in os.environ.items():
        if value.startswith("/dev/"):
            continue
        if name in ("KUBECONFIG", "GNUPGHOME", "DOCKER_CONFIG", "NETRC", "PGPASSFILE"):
            yield from (Path(part) for part in value.split(":") if part.startswith("/"))
        elif _NAME.search(name) and value.startswith("/") and not os.path.isdir(value):
            yield Path(value)


def is_secret(name: str, value: str) -> bool:
    """Tell whether a variable may hold a secret. A wrong yes is named when the agent fails."""
    # The agent reaches its own service through the proxy.
    if name.upper().endswith("_PROXY"):
        return False
    return bool(_NAME.search(name) or _VALUE.search(value) or known().distinctive.found_in(value))


def _holds_a_secret(file: Path) -> bool:
    try:
        text = file.read_text(errors="replace") if file.is_file() else ""
    except OSError:
        return False
    return bool(_ASSIGNMENT.search(text) or _VALUE.search(text))
