"""Replays a history night by night into a scratch store, and counts the repeats that it would have warned of."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.text import count, grouped, shorten, slug
from ..core.types import Json, Parcel, Skipped, Usage
from ..engines.prices import cost_of
from ..memory.store import Store
from ..sources.files import parcels
from ..sources.transcripts import TranscriptReader
from ..workflow.intake import SourceList, Sources
from . import Dream
from .mistakes.calls import as_sessions
from .mistakes.lessons import find_lessons, is_for

SHOWN = 15  # mistakes in the text report


@dataclass
class Mistake:
    project: str
    lesson: str
    sessions: int  # in which it was made
    calls: int  # that it wasted
    repeats: int  # the sessions after the first
    covered: int = 0  # repeats whose session would have started with the lesson in its context


@dataclass
class ReplayedDay:
    """The repeats in the sessions that began on one day."""

    day: str
    sessions: int = 0
    repeats: int = 0
    covered: int = 0


Starts = dict[str, tuple[ReplayedDay, list[str]]]  # each session's day, and the context it would have started with


@dataclass
class Backtest:
    nights: list[ReplayedDay] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    threads: list[Usage] = field(default_factory=list)

    @property
    def sessions(self) -> int:
        return sum(night.sessions for night in self.nights)

    @property
    def repeats(self) -> int:
        return sum(night.repeats for night in self.nights)

    @property
    def covered(self) -> int:
        return sum(night.covered for night in self.nights)

    @property
    def wasted_calls(self) -> int:
        return sum(mistake.calls for mistake in self.mistakes)

    @property
    def cost_usd(self) -> float:
        return cost_of(self.threads)

    def json(self) -> Json:
        totals = {name: getattr(self, name) for name in ("sessions", "repeats", "covered", "wasted_calls", "cost_usd")}
        return totals | asdict(self)

    def text(self) -> str:
        days = [night.day for night in self.nights if night.day]
        period = f"from {days[0]} to {days[-1]}" if days else "which have no dates and so count as one night's"
        lines = [f"Replayed {count(self.sessions, 'session')}, {period}."]
        if not self.mistakes:
            return f"{lines[0]} No mistake was made in more than one of them."
        lines += [
            f"The agent repeated {count(len(self.mistakes), 'mistake')}, which wasted {self.wasted_calls} calls.",
            f"With a dream each night, its context would have warned of {self.covered} of the {self.repeats} repeats"
            f" ({self.covered / self.repeats:.0%}).",
        ]
        for project, own in grouped(self.mistakes, lambda mistake: mistake.project).items():
            lines += ["", project or "No project", "  sessions  calls  warned  lesson"]
            lines += [f"{m.sessions:10}{m.calls:7}{m.covered:8}  {shorten(m.lesson, 240)}" for m in own[:SHOWN]]
            if own[SHOWN:]:
                lines.append(f"  and {len(own) - SHOWN} more, which --json lists")
        lines += ["", "A lesson usually takes two sessions and a night to learn, so the first repeats go unwarned."]
        lines.append(f"This cost ${self.cost_usd:.2f} and wrote no notes. To keep these lessons, use `dream run`.")
        return "\n".join(lines)


def backtest(sources: Sources, settings: Settings | None = None, client: Any = None, **options: Any) -> Backtest:
    """Keyless unless `engine` is given here. The budget is for all the nights together. No real store is touched."""
    with TemporaryDirectory(prefix="dream-backtest-") as scratch:
        options |= {"engine": options.get("engine") or "offline", "store": scratch}
        settings = replace(Settings.of(settings, **options), store_id="")
        result = Backtest()
        intake = SourceList(sources, settings)
        if intake.agents:
            raise UsageError("a backtest reads files and folders, not an agent's sessions on the platform")
        files = parcels(intake.files(), TranscriptReader.from_settings(settings), {}, result.skipped)
        history = [replace(parcel, sources=list(parcel.sources)) for parcel in files]
        dream = Dream(settings=settings, client=client)
        with closing(dream.store):
            starts = _replay(dream, history, result)
            _count(dream.store, starts, _final_names(dream, history), result)
    return result


def _replay(dream: Dream, history: list[Parcel], result: Backtest) -> Starts:
    """Dream each day's work, and note what each session would have been told before that night."""
    store, starts = dream.store, Starts()
    for day, grown in _days(history, dream.offline):
        store.archive.take(grown, slug(dream.settings.project))
        dream.intake.archived = [parcel.path for parcel in grown]
        night, contexts = ReplayedDay(day), dict[str, list[str]]()
        for first, *_ in store.archive.unread(dream.intake.archived, dream.level, dream.intake.is_excluded):
            if first.source not in starts:
                if first.project not in contexts:
                    contexts[first.project] = store.context_of(first.project).text.splitlines()
                starts[first.source] = night, contexts[first.project]
                night.sessions += 1
        result.nights.append(night)
        try:
            report = dream.run()
        except DreamError as error:  # such as the budget running out; the nights so far still count
            result.failures.append(f"the replay stopped on {day}: {error}")
            break
        finally:
            result.threads += [] if dream.offline else dream.report.threads
        result.failures += report.failures
        dream.runner.budget -= report.cost_usd
    if not starts:
        reasons = "".join(f"; {one.path}: {one.reason}" for one in result.skipped[:3])
        raise DreamError(f"there are no sessions to replay{reasons}")
    return starts


def _days(history: list[Parcel], offline: bool) -> list[tuple[str, list[Parcel]]]:
    """Each day, with the files that grew on it as they stood that night."""
    grown: dict[str, list[Parcel]] = defaultdict(list)
    for parcel in history:
        days = defaultdict(list)
        for source in parcel.sources:
            passages = source.passages
            if offline:  # agents' prose is most of a history and slow to index, and only a model reads it
                passages = [replace(p, text="…") if p.speaker in ("agent", "relay") else p for p in passages]
            for day in {passage.time[:10] for passage in passages}:
                end = next((at for at, passage in enumerate(passages) if passage.time[:10] > day), len(passages))
                days[day].append(replace(source, passages=passages[:end]))
        for day, sources in days.items():
            grown[day].append(Parcel(parcel.path, day, sources))
    return sorted(grown.items())


def _final_names(dream: Dream, history: list[Parcel]) -> dict[str, str]:
    """What one dream of the whole history calls each project, which the replay named after its first night's folder."""
    openings = [replace(one, sources=[replace(s, passages=s.passages[:1]) for s in one.sources]) for one in history]
    whole = Store(dream.store.path / "names", scratch=True)
    with closing(whole):
        whole.archive.take(openings, slug(dream.settings.project))
        final = {source.identity: source.project for source in whole.archive.held()}
    votes = defaultdict[str, Counter[str]](Counter)
    for source in dream.store.archive.held():
        votes[source.project][final.get(source.identity, source.project)] += 1
    return {project: names.most_common()[0][0] for project, names in votes.items()}


def _count(store: Store, starts: Starts, names: dict[str, str], result: Backtest) -> None:
    """With hindsight, find every mistake that was made in several sessions, and see who would have been warned."""
    for project in [*store.projects(), ""]:
        lessons, _ = find_lessons(as_sessions(store.archive.calls(project)))
        for lesson in lessons:
            _, *repeats = lesson.group.firsts
            mistake = Mistake(names[project], lesson.text, len(repeats) + 1, len(lesson.group.failures), len(repeats))
            for failure in repeats:
                night, context = starts[failure.passage.source]
                night.repeats += 1
                if any(is_for(line, failure.passage) for line in context):
                    night.covered += 1
                    mistake.covered += 1
            if repeats:
                result.mistakes.append(mistake)
    result.mistakes.sort(key=lambda mistake: -mistake.sessions)
