"""Confines a command with macOS's Seatbelt, through `sandbox-exec` and a generated profile."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from arena.core.result import Network
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch
from arena.workspace.sandbox.access import Rules

PROGRAM = "/usr/bin/sandbox-exec"

# No service that starts a program for its caller is listed, since that would run unconfined.
_ALWAYS = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data file-ioctl
  (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|fd/[0-9]+)$"))"""
_OFFLINE = """\
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_ONLINE = """\
(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""
_READ = "file-read-data file-read-xattr file-map-executable"
_WRITE = "file-write* network-bind network-outbound"
_VERDICTS = {"deny": ("deny", "deny"), "read": ("allow", "deny"), "write": ("allow", "allow")}


@dataclass(frozen=True)
class Seatbelt:
    name: ClassVar[str] = "seatbelt"
    can_mount: ClassVar[bool] = False
    offline: ClassVar[Network] = "loopback"

    layers: bool = False

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        rules = Rules.of(mounts)
        words = [PROGRAM, "-p", profile(rules, network), *argv]
        return rules.launch(words, cwd, env, landlock=False)


def profile(rules: Rules, network: bool) -> str:
    """Write the profile. Of two rules for one operation, the later wins."""
    lines = [_ALWAYS, _ONLINE if network else _OFFLINE]
    for path, access in rules.paths.items():
        for verdict, operations in zip(_VERDICTS[access], (_READ, _WRITE), strict=True):
            lines.append(f"({verdict} {operations} (subpath {_quoted(path)}))")
    # Rules go by path, so renaming a folder would take all that it holds out from under them.
    above = {folder for path in rules.paths for folder in path.parents}
    lines += [f"(deny file-write-unlink (literal {_quoted(path)}))" for path in sorted(above)]
    return "\n".join(lines)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
