"""What the user asked for."""

from dataclasses import dataclass
from typing import Literal, Self

from arena.core.errors import UsageError
from arena.core.text import language_of
from arena.messages import Language, message

Tier = Literal["simple", "medium", "complex"]
# In the order of the classifier's weights.
KINDS = ("code", "data", "design", "lookup", "ops", "research", "writing")

# For these, the project's own tests run only if the change turns out to touch code.
PROSE_KINDS = ("writing", "research", "lookup")
MAX_TASK_CHARACTERS = 200_000
MAX_MATERIAL_BYTES = 2_000_000


@dataclass(frozen=True)
class Material:
    """A text that the user attached to the task."""

    name: str
    text: str


@dataclass(frozen=True)
class Task:
    text: str
    language: Language = "en"
    materials: tuple[Material, ...] = ()

    @classmethod
    def of(cls, text: str, materials: tuple[Material, ...] = ()) -> Self:
        if len(text) > MAX_TASK_CHARACTERS:
            raise UsageError(
                # Its length is unknown: a reader stops soon after the limit.
                f"The task is over the limit of {MAX_TASK_CHARACTERS:,} characters",
                "Put the bulk in a file in the project and name it in the task",
            )
        return cls(text.strip(), language_of(text), materials)

    @property
    def words(self) -> str:
        """All that the user wrote or attached."""
        return "\n".join((self.text, *(material.text for material in self.materials)))

    def say(self, key: str, /, **fields: object) -> str:
        """Give a message of the catalogue in the task's language."""
        return message(self.language, key, **fields)
