"""The one reading of each batch of passages, which files facts, raises questions and describes the documents."""

from ..core.schema import Shape
from ..core.text import block, pack, shorten
from ..core.types import Passage, Source
from ..engines.task import Task
from ..jobs import HEADING_BYTES, PASSAGE_BYTES, Job, name_sources, show_passages, weight
from ..workflow import Workflow
from .descriptions import Opening
from .filed import Filed, Proposal


class Extraction(Shape):
    documents: list[Opening] = []
    facts: list[Proposal]
    questions: list[str]


def task(work: Workflow, material: str, about: str = "") -> Task[Extraction]:
    system = work.prompts.system("extractor", "filing")
    return Task("wiki-extractor", work.settings.analyzer_model, system, material, Extraction, about)


def batches(work: Workflow, unread: list[list[Passage]]) -> list[Job]:
    documents, jobs = work.store.archive.documents(), []
    parts = (part for document in unread for part in pack(document, weight, PASSAGE_BYTES))
    for batch in pack(parts, lambda part: HEADING_BYTES + sum(map(weight, part)), work.batch_bytes or PASSAGE_BYTES):
        passages = dict(enumerate((passage for part in batch for passage in part), 1))
        extracting = task(work, show_with_parties(passages, documents), name_sources(passages.values()))
        jobs.append(Job(extracting, passages, new=[passage.key for passage in passages.values()]))
    return jobs


def show_with_parties(passages: dict[int, Passage], documents: dict[str, Source]) -> str:
    """A batch from the middle of a contract says only "the Company", so the parties are named first."""
    shown = (documents[name] for name in dict.fromkeys(passage.source for passage in passages.values()))
    parties = [block(f"Parties to {d.name}:", shorten("; ".join(d.parties), 300)) for d in shown if d.parties]
    return "\n".join([*parties[:10], show_passages(passages)])


def file_replies(work: Workflow, answered: list[tuple[Job, Extraction]]) -> Filed:
    filed = Filed.start(work, [job for job, _ in answered])
    filed.describe(work, [(job, opening) for job, reply in answered for opening in reply.documents])
    filed.add(work, [(job, reply.facts) for job, reply in answered])
    for job, reply in answered:
        for question in reply.questions:
            filed.questions.add(question, job)
    work.report.rejected_in["extract"] = filed.rejected
    return filed
