"""Gives `setup` the user's way to the package registries, and tells when that way failed."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from arena.workspace.confinement.credentials import is_secret
from arena.workspace.environment.user_home import without_credentials

_VARIABLES = """
    *_PROXY SSL_CERT_* *_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_* UV_* POETRY_* PDM_*
    NPM_CONFIG_* PNPM_CONFIG_* YARN_* COREPACK_* CARGO_HTTP_* CARGO_NET_* CARGO_REGISTRIES_*
    GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB BUNDLE_MIRROR__* MVNW_REPOURL
""".split()
# These aim a tool at a folder of the user's, and `setup` writes only its own.
_PLACES = """
    *CACHE* *_DIR *_FOLDER *_HOME *PREFIX *_TARGET PIP_USER UV_SYSTEM_PYTHON UV_PROJECT*
    *_USERCONFIG NPM_CONFIG_LOCAL_* POETRY_VIRTUALENVS_*
""".split()
# Each holds downloads that no check needs, so all of a project's builds share it.
CACHES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
}
NETWORK_FAULT = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
    r"|Could(?: not|n't) resolve (host|proxy)|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ETIMEDOUT)\b"
    r"|dial tcp.*(lookup|unreachable)|UnknownHostException|nodename nor servname|dns error"
    r"|\bgetaddrinfo\b|Unknown host",
    re.IGNORECASE,
)
REFUSED = re.compile(r"Connection refused|ECONNREFUSED|ConnectionRefused", re.IGNORECASE)
_BUSY = re.compile(r"\bE50[234]\b|50[234] (Server Error|Bad Gateway|Service Unav)|Read timed out")
_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|\bgit@)([\w.-]+)")


def variables() -> dict[str, str]:
    """Give mirrors, proxies and certificates. A password needs `allow_env`, as for a check."""

    def is_wanted(name: str) -> bool:
        is_place = name != "SSL_CERT_DIR" and any(fnmatchcase(name, one) for one in _PLACES)
        return not is_place and any(fnmatchcase(name, one) for one in _VARIABLES)

    found = {
        name: os.fsdecode(without_credentials(os.fsencode(value)))
        for name, value in os.environ.items()
        if is_wanted(name.upper())
    }
    return {name: value for name, value in found.items() if not is_secret(name, value)}


def paths_in(*texts: str) -> list[Path]:
    """List the absolute paths in settings, such as a certificate or a folder of wheels."""
    pattern = r"(?:(?<=file://)|(?<![^\s=\"'>,]))/[^\s\"'<;&|,)]+"
    paths = [Path(name) for text in texts for name in re.findall(pattern, text)]
    # The pages of a Python index link to files that lie beside it.
    return paths + [path.parent for path in paths if path.name == "simple"]


def is_unreachable(output: str, old_manifests: str, new_manifests: str) -> bool:
    """Tell whether a registry could not be reached. A host that the change names is its own."""
    added = set(_HOST.findall(new_manifests)) - set(_HOST.findall(old_manifests))
    is_down = any(pattern.search(output) for pattern in (NETWORK_FAULT, REFUSED, _BUSY))
    return is_down and not any(host in output for host in added)
