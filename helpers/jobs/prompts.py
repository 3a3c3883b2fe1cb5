"""What workers are told. The files in `prompts/` are read each time, so an edit takes effect at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import UsageError

FOLDER = Path(__file__).parent.parent / "prompts"


@dataclass
class Prompts:
    replaced: dict[str, str] = field(default_factory=dict)  # texts that stand in for the files of these names
    instructions: str = ""

    def __post_init__(self) -> None:
        names = sorted(file.stem for file in FOLDER.glob("*.md"))
        if not isinstance(self.replaced, Mapping):
            raise UsageError('prompts are given by name, as in {"analyzer": "You keep ..."}')
        for name, text in self.replaced.items():
            if name not in names:
                raise UsageError(f"there is no prompt {name!r}; choose from {', '.join(names)}")
            if not isinstance(text, str) or not text.strip():
                raise UsageError(f"the prompt {name!r} must be replaced by some text")

    def system(self, *names: str) -> str:
        """These prompts joined, followed by the owner's instructions."""
        texts = [self.replaced.get(name) or prompt(name) for name in names]
        if self.instructions:
            texts.append(f"The owner of this memory adds:\n{self.instructions}\n")
        return "\n".join(texts)


def prompt(name: str) -> str:
    return (FOLDER / f"{name}.md").read_text(encoding="utf-8-sig")
