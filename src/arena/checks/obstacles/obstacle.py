"""Describes what keeps a check from working here, and tells when removing it is the task."""

import json
import re
from dataclasses import dataclass

from arena.core.errors import SetupError
from arena.settings.schema import USER_ONLY

# Words by which a task asks that the code, or its tests, do without something.
_DOING_WITHOUT = re.compile(
    r"(?i)\b(without|missing|absent|unset|not set|undefined|defaults?|optional|depends?|needs?"
    r"|requires?|skip\w*|crash\w*|raises?|no longer)\b|缺少|缺失|没有|未设置|默认|依赖|跳过|崩溃"
)
# Words that say so of a server or the network by themselves.
OUTAGE = (
    r"\b(is down|are down|outage|unreachable|unavailable|refused|offline|network|not running|dns"
    r"|fall(s|ing)? ?back|mock\w*|fake|stub|hermetic|(re)?connect\w*|listen\w*)\b"
    r"|Connection\w*Error|连接|不可用|宕机|离线|网络|回退|降级"
)


@dataclass(frozen=True)
class Obstacle:
    cause: str
    # The setting that would remove it, and what to give that, where they are known.
    setting: str = ""
    value: str = ""
    advice: str = ""
    # Patterns for a task that is about it: one that says so alone, and one for its name, which
    # says so beside a word such as "without".
    topic: str = ""
    name: str = ""

    @property
    def remedy(self) -> str:
        where = "your own arena.toml"
        where = where if self.setting in USER_ONLY else f"{where} or the project's committed one"
        ways = [f"Set `{self.assignment}` in {where}"] if self.setting else []
        return ". ".join([*ways, *filter(None, [self.advice])])

    @property
    def assignment(self) -> str:
        if self.setting == "allow_network":
            return "allow_network = true"
        value = self.value if self.setting == "setup" else [self.value]
        return (
            f"{self.setting} = {json.dumps(value, ensure_ascii=False)}"
            if self.value
            else self.setting
        )

    def is_the_task(self, text: str) -> bool:
        """Tell whether the task asks to remove this obstacle, which is then the solver's work."""
        is_named = self.name and re.search(self.name, text, re.IGNORECASE)
        is_topic = self.topic and re.search(self.topic, text, re.IGNORECASE)
        return bool(is_topic or (is_named and _DOING_WITHOUT.search(text)))

    def error(self) -> SetupError:
        return SetupError(self.cause, self.remedy)
