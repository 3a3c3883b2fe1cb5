"""A task is one request to a worker: a prompt, the material to work on, and the shape of the reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ..core.schema import Shape, json_schema
from ..core.text import digest
from ..core.types import Json

Answer = TypeVar("Answer", bound=Shape)


@dataclass
class Task(Generic[Answer]):
    role: str
    model: str
    system: str
    prompt: str
    shape: type[Answer]
    about: str = ""  # what it reads, for the cost table
    rules: Callable[[], Json] = dict  # answers it when there is no model
    max_tokens: int = 16_000
    keys: Sequence[str] = ()  # of the passages that it is for, which name it from run to run

    @property
    def schema(self) -> Json:
        return json_schema(self.shape)

    def empty_reply(self) -> Json:
        return {name: [] for name in self.schema["properties"]}

    @cached_property
    def id(self) -> str:
        return digest(self.model, self.system, self.prompt, str(self.schema), size=24)

    @cached_property
    def size(self) -> int:
        """Bytes the model reads."""
        return len(f"{self.system}{self.prompt}{self.schema}".encode())
