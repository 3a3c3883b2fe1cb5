"""Sources that a model refused to read. They stay unread, and are not sent to the same model night after night."""

from ..core.types import Json, Passage
from ..jobs import Job
from ..memory.db.archive import MODEL
from ..memory.db.state import Slot
from ..memory.store import Store

RETRY = "it is not sent again, unless you run with --again or another model"


class Refusals:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.saved = Slot[dict[str, Json]](store.db, "refused", {})  # by the job's first new passage

    def add(self, job: Job, cause: str) -> str:
        """Set aside a job of one source. Returns the line for the report."""
        source = job.new_passages()[0].source
        entry = {"sources": [source], "keys": job.new, "model": job.task.model}  # `forget` looks for `sources`
        self.saved.set(self._standing() | {job.new[0]: entry})
        return f"{source} was not read, because {cause}; {RETRY}"

    def without(self, unread: list[list[Passage]], model: str) -> list[list[Passage]]:
        """Each source's unread passages, less those that this model has refused."""
        refused = {key for entry in self.saved.get().values() if entry["model"] == model for key in entry["keys"]}
        rest = ([passage for passage in source if passage.key not in refused] for source in unread)
        return [source for source in rest if source]

    def sources(self) -> list[str]:
        return sorted({source for entry in self._standing().values() for source in entry["sources"]})

    def _standing(self) -> dict[str, Json]:
        """The refusals whose passages no model has read since."""
        still_unread = self.store.archive.still_unread
        return {first: entry for first, entry in self.saved.get().items() if still_unread(entry["keys"], MODEL)}
