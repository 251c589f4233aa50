"""The catalogue of messages that exist in both English and Chinese.

The key `gate.ran_no_test` names the entry `ran_no_test` in gate.toml. Fields in braces are filled
with `str.format`. A file is read when its first message is needed.
"""

from functools import cache
from typing import Literal

Language = Literal["en", "zh"]


def message(language: Language, key: str, /, **fields: object) -> str:
    area, _, name = key.partition(".")
    return entries(area)[name][language].format(**fields)


def exists(key: str) -> bool:
    area, _, name = key.partition(".")
    return name in entries(area)


@cache
def entries(area: str) -> dict[str, dict[str, str]]:
    import tomllib
    from pathlib import Path

    return tomllib.loads(Path(__file__).with_name(f"{area}.toml").read_text(encoding="utf-8"))
