"""Has a model write the cause of each repeated mistake, and its general lesson. Code's line stands if that fails."""

import re
from dataclasses import replace

from ...core.evidence import Rejected
from ...core.markup import CODE
from ...core.schema import Citation, Shape
from ...core.signature import GAP
from ...core.text import block, shorten
from ...core.trust import trusted
from ...core.types import Fact, Flag, Grade, Passage
from ...engines.task import Task
from ...jobs import PASSAGE_BYTES, Job, show_passages, within
from ...workflow import Workflow
from ...workflow.check import check_all, checked
from ...workflow.findings import Findings
from ...workflow.verify import verify_apart
from .calls import Step, fits, steps_in, steps_of, worked
from .changes import ProjectLessons, cite
from .errors import REFUSAL
from .lessons import Lesson
from .remedies import is_safe

MOST_MISTAKES, CASES, FOLLOWING = 16, 3, 8
LONGEST_ADVICE = 260
_OPTION = re.compile(r"(?<!\S)-[\w-]+|\w+=\w+")
_PLACEHOLDER = re.compile(r"<[^<>]+>")


class Advice(Shape):
    mistake: int
    text: str
    evidence: list[Citation]


class Explanations(Shape):
    lessons: list[Advice]


def make_jobs(work: Workflow, projects: list[ProjectLessons]) -> list[tuple[Job, dict[int, Lesson]]]:
    """Return a job for each project with mistakes to explain, and those by number. It shows a few cases of each."""
    jobs = []
    for lessons in filter(None, map(_unexplained, projects)):
        numbered, passages, parts = dict(enumerate(lessons, 1)), dict[int, Passage](), []
        for number, lesson in numbered.items():
            cases = dict(enumerate(_cases(work, lesson, PASSAGE_BYTES // len(lessons)), len(passages) + 1))
            parts += [block(f"\n== Mistake {number}, in {len(lesson.group.firsts)} sessions:", lesson.text)]
            parts += [show_passages(cases)]
            passages |= cases
        system, about = work.prompts.system("mistakes"), f"repeated mistakes in {passages[1].project or 'general'}"
        task = Task("mistake-explainer", work.settings.analyzer_model, system, "\n".join(parts), Explanations, about)
        jobs.append((Job(task, passages), numbered))
    return jobs


def _unexplained(project: ProjectLessons) -> list[Lesson]:
    """Return the mistakes that were made again tonight, and that no model has explained yet."""
    asked = []
    for lesson in project.found + project.doubtful:
        old = project.known_for(lesson)
        is_new = any(failure.passage.key in project.new for failure in lesson.group.failures)
        if is_new and len(lesson.group.firsts) > 1 and (not old or Flag.RULE_PICKED in old.flags):
            asked.append(lesson)
    return sorted(asked, key=lambda lesson: -len(lesson.group.firsts))[:MOST_MISTAKES]


def _cases(work: Workflow, lesson: Lesson, limit: int) -> list[Passage]:
    """The latest failures, those that were put right first, each with what followed it."""
    remedied = {failure.passage.key for failure, remedy in lesson.group.remedies if remedy.proof}
    failures = sorted((failure.passage for failure in lesson.group.firsts), key=lambda one: one.key in remedied)
    shown = [lesson.remedy.passage, lesson.remedy.proof] if lesson.remedy and lesson.remedy.proof else []
    cases = [p for failure in failures[::-1][:CASES] for p in (failure, *work.store.archive.after(failure, FOLLOWING))]
    unique = {passage.key: passage for passage in [cases[0], *shown, *cases]}.values()
    kept = within((replace(p, text=shorten(p.text, 1400 if p.ok is False else 500)) for p in unique), limit)
    order = {passage.key: at for at, passage in enumerate(cases + shown)}
    return sorted(kept, key=lambda passage: order[passage.key])


def ask(work: Workflow, projects: list[ProjectLessons]) -> list[Lesson]:
    """Return the lessons for which the model's advice passed code's check and the verifier."""
    asked = make_jobs(work, projects)
    answered = work.run_each([job for job, _ in asked], lambda job: job.task, optional=True)
    numbered = {job.task.id: lessons for job, lessons in asked}
    origins: dict[str, tuple[Job, Lesson]] = {}  # by the id of the fact that is verified

    def as_fact(job: Job, item: Advice) -> Fact | None:
        if item.mistake not in numbered[job.task.id]:
            return None
        fact = checked(work, job, item.text, item.evidence)
        lesson = replace(numbered[job.task.id][item.mistake], advice=fact.text)
        _check_advice(lesson, fact.grade, job)
        # The verifier judges the whole line, so it sees a failure too.
        failure = lesson.failures[-1]
        fact = replace(fact, text=lesson.text, evidence=[*fact.evidence, cite(failure.passage, failure.line)])
        origins[fact.id] = job, replace(lesson, explained_by=fact.evidence)
        return fact

    found = Findings()
    check_all(work, [(job, reply.lessons) for job, reply in answered], as_fact, found)
    verified = verify_apart(work, found.facts)
    rejected, explained = found.rejected + verified.rejected, {}
    for fact in verified:
        job, lesson = origins[fact.id]
        try:
            if not trusted(fact):
                raise Rejected("it rests on neither the agent's work nor a person's word")
            _check_advice(lesson, fact.grade, job)  # what seemed to be a person's word may have been a paste
        except Rejected as reason:
            rejected.append((fact.text, str(reason)))
        else:
            explained[lesson.group] = lesson
    work.report.rejected_in["mistakes"] = rejected
    return list(explained.values())


def _check_advice(lesson: Lesson, grade: Grade, job: Job) -> None:
    """Every command in the advice is one that failed, or one that is known to have worked and is safe."""
    if len(lesson.advice) > LONGEST_ADVICE:
        raise Rejected(f"advice is limited to {LONGEST_ADVICE} characters")
    ran = [(step, passage) for passage in job.passages.values() for step in steps_of(passage)]
    good = [step for step, passage in ran if worked(passage, step)] + ([lesson.remedy.step] if lesson.remedy else [])
    if grade != Grade.SAID and any(not is_safe((), (word,)) for word in _OPTION.findall(CODE.sub("", lesson.advice))):
        raise Rejected("it names an option that forces or skips a check, and no person said to")
    bad = [lesson.group.culprit(failure) for failure in lesson.group.failures]
    is_guarded = grade != Grade.SAID and REFUSAL.search(lesson.group.firsts[0].line)
    programs = {step.head[0] for step, _ in ran}
    for _, code in CODE.findall(lesson.advice):
        for step in steps_in(f"$ {_PLACEHOLDER.sub(GAP, code)}"):
            if _among(step, bad):
                continue
            if grade != Grade.SAID and not is_safe((), step.words):
                raise Rejected(f"`{code}` forces, skips a check or destroys something, and no person said to")
            is_command = len(step.words) > 1 and step.head[0] in programs
            if is_command and not _among(step, good):
                raise Rejected(f"`{code}` is not known to have worked")
            if is_command and is_guarded and not _among(step, [lesson.remedy.step] if lesson.remedy else []):
                raise Rejected(f"`{code}` is a way round a guard")


def _among(form: Step, steps: list[Step]) -> bool:
    return any(fits(form.text, step) or fits(f"{form.text} {GAP}", step) for step in steps)
