"""Reads Arena's own role files, and resolves their inheritance and placeholders.

A cloned project may supply them, so a placeholder is a bare name and nothing is evaluated.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from arena.core.errors import UsageError
from arena.core.text import one_line, printable
from arena.formats.encoding import decode_saved, plain
from arena.messages import Language
from arena.roles import sections
from arena.roles.header import Header, read_header
from arena.roles.role import EVIDENCE, SEATS, TOOLS, Role, narrowed

_FIELDS = (
    *("role_id", "name", "name_zh", "extends", "version", "description"),
    *("duties", "checklist", "needs", "tools", "placeholders"),
)
_PLACEHOLDER = re.compile(r"(\\?)(?<!\$)(\{\{ *([^\W\d][\w-]*) *\}\})")
_LANGUAGES = {"en": "English", "zh": "Chinese"}
_MAX_BYTES = 200_000
_MAX_VALUE = 1_000


@dataclass(frozen=True)
class RoleFile:
    id: str
    origin: str
    header: Header


# A run loads its library more than once, and the same bytes always give the same role.
@lru_cache(maxsize=128)
def read_role(data: bytes, source: str, origin: str) -> RoleFile:
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{source}:1: a role file may hold 200 kB", "Shorten it")
    # Arena's own files are UTF-8, so their encoding need not be found.
    text = plain(data.decode()) if origin == "built-in" else decode_saved(data, source)
    header = read_header(text.replace("\xa0", " "), source, verbatim=("name", "description"))
    header.refuse_misspelt(_FIELDS)
    role_id = header.text("role_id") or PurePosixPath(source).stem
    if not re.fullmatch(r"\w[\w .-]*", role_id):
        raise header.error(
            "role_id", f"{role_id!r} cannot be a role's id", "Use letters, digits and hyphens"
        )
    return RoleFile(normal_id(role_id), origin, header)


def normal_id(name: str) -> str:
    return re.sub(r"[\s_]+", "-", unicodedata.normalize("NFKC", name).strip().lower())


def inherit(chain: Sequence[RoleFile]) -> Role:
    """Merge a chain of files, from the role itself up to the base, into one role."""
    own = chain[0]
    headers = [file.header for file in chain]
    # An override that extends the role it replaces keeps that role's name and version.
    same = [file.header for file in chain if file.id == own.id]
    named = next((header for header in same if header.text("name")), same[-1])
    tools = None
    for header in reversed(headers):
        if "tools" in header.nodes:
            tools = narrowed(tools, header.choices("tools", TOOLS))
    return Role(
        id=own.id,
        name=one_line(named.text("name", own.id)),
        name_zh=one_line(named.text("name_zh")),
        version=next((h for h in same if "version" in h.nodes), own.header).number("version", 1),
        seat=next((seat for file in chain for seat in SEATS if file.id == seat), "solver"),
        description=next(filter(None, (h.text("description") for h in headers)), ""),
        duties=_gathered([header.items("duties") for header in headers]),
        checklist=_gathered([header.items("checklist") for header in headers]),
        needs=_gathered([header.choices("needs", EVIDENCE) for header in headers]),
        tools=tools,
        origin=own.origin,
    )


def _gathered(lists: list[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one_line(item, 1000) for items in lists for item in items))


def render(
    chain: Sequence[RoleFile], role: Role, language: Language
) -> tuple[list[str], list[str]]:
    """Return the openings and sections, the role's own first. A heading replaces its parent's."""
    values: dict[str, str] = {}
    for file in reversed(chain):
        values |= {k: v[:_MAX_VALUE] for k, v in file.header.table("placeholders").items()}
    values |= {"name": role.name, "role_id": role.id, "language": _LANGUAGES[language]}
    openings: list[str] = []
    found: list[sections.Section] = []
    for file in chain:
        opening, *rest = sections.split(printable(_filled(file.header, values)))
        openings += [opening.text] if opening.text else []
        replaced = {section.heading for section in found}
        found += [section for section in rest if section.heading not in replaced]
    return openings or [""], [section.text for section in found]


def _filled(header: Header, values: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[2]
        if match[3] not in values:
            line = header.body_line + header.body.count("\n", 0, match.start())
            raise UsageError(
                f"{header.source}:{line}: the placeholder `{match[3]}` has no value",
                f"Give it one under `placeholders:`, or write \\{match[2]} to keep the braces",
            )
        return values[match[3]]

    return _PLACEHOLDER.sub(value, header.body)
