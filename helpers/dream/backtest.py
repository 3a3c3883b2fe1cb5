"""Replays a history into a scratch store, and counts the repeats whose session would have known the remedy."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import Any

from ..core.dates import instant
from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.text import count, grouped, slug
from ..core.types import Json, Parcel, Skipped, Source, Usage
from ..core.users import KEY_GLOB
from ..engines.prices import cost_of
from ..memory.store import Store
from ..sources.files import parcels
from ..sources.transcripts import TranscriptReader
from ..workflow.intake import SourceList, Sources
from . import Dream
from .mistakes import mistakes_in
from .mistakes.calls import as_sessions, failed
from .mistakes.lessons import is_for

SHOWN = 15  # mistakes in the text report


@dataclass
class Mistake:
    project: str
    lesson: str
    sessions: int  # in which it was made
    calls: int  # that it wasted
    repeats: int  # the sessions after the first
    is_solved: bool  # two sessions agree on a remedy; otherwise `lesson` only says what failed
    covered: int = 0  # repeats whose session would have started with the remedy in its context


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
    def unsolved(self) -> int:
        return sum(mistake.repeats for mistake in self.mistakes if not mistake.is_solved)

    @property
    def wasted_calls(self) -> int:
        return sum(mistake.calls for mistake in self.mistakes)

    @property
    def cost_usd(self) -> float:
        return cost_of(self.threads)

    def json(self) -> Json:
        totals = "sessions", "repeats", "covered", "unsolved", "wasted_calls", "cost_usd"
        return {name: getattr(self, name) for name in totals} | asdict(self)

    def summary(self) -> str:
        covered = f"For {self.covered} of the {self.repeats} repeats, the session would have started with a remedy."
        return f"{covered} For {self.unsolved}, no two sessions found the same remedy." if self.unsolved else covered

    def text(self) -> str:
        days = [night.day for night in self.nights if night.day]
        period = f"from {days[0]} to {days[-1]}" if days else "which have no dates and so count as one night's"
        lines = [f"Replayed {count(self.sessions, 'session')}, {period}."]
        if not self.mistakes:
            return f"{lines[0]} No mistake was made in more than one of them."
        lines += [
            f"The agent repeated {count(len(self.mistakes), 'mistake')}, which wasted {self.wasted_calls} calls.",
            self.summary(),
        ]
        for project, own in grouped(self.mistakes, lambda mistake: mistake.project).items():
            lines += ["", project or "No project", "  sessions  calls  covered  lesson"]
            for one in own[:SHOWN]:
                covered = one.covered if one.is_solved else "unsolved"
                lines.append(f"{one.sessions:10}{one.calls:7}{covered:>9}  {one.lesson}")
            if own[SHOWN:]:
                lines.append(f"  and {len(own) - SHOWN} more, which --json lists")
        lines += ["", "A lesson takes two sessions to learn, so no first repeat is covered."]
        lines.append(f"This cost ${self.cost_usd:.2f} and wrote no notes.")
        lines.append("To keep these lessons, use `dream install`, or `dream run LOGS --store FOLDER`.")
        return "\n".join(lines)


def backtest(sources: Sources, settings: Settings | None = None, client: Any = None, **options: Any) -> Backtest:
    """Keyless unless `engine` is given here. The budget is for all the nights together. No real store is touched."""
    with TemporaryDirectory(prefix="dream-backtest-") as scratch:
        options |= {"engine": options.get("engine") or "offline", "store": scratch}
        settings = replace(Settings.of(settings, **options), store_id="", notes="", outcomes="")
        result = Backtest()
        intake = SourceList(sources, settings)
        if intake.agents:
            raise UsageError("a backtest reads files and folders, not an agent's sessions on the platform")
        files = parcels(intake.files(), replace(TranscriptReader.from_settings(settings), notes=()), {}, result.skipped)
        history = [source for parcel in files for source in parcel.sources if source.passages]
        if not history:
            reasons = "".join(f"; {one.path}: {one.reason}" for one in result.skipped[:3])
            raise DreamError(f"there are no sessions to replay{reasons}")
        dream = Dream(settings=settings, client=client)
        with closing(dream.store):
            starts = _replay(dream, history, result)
            _count(dream.store, starts, _final_names(dream, history), result)
    return result


def _replay(dream: Dream, history: list[Source], result: Backtest) -> Starts:
    """Note what each session would have been told at its start, after dreaming of those that had ended by then.

    As with the installed hooks, the free pass runs whenever a session has ended, and a model once a day.
    """
    store, project, starts = dream.store, slug(dream.settings.project), Starts()
    running: list[tuple[float, Parcel]] = []  # sessions that are not dreamed yet, and when each ends
    contexts: dict[str, list[str]] = {}  # by project, until the next dream
    for number, source in enumerate(sorted(history, key=lambda source: instant(source.passages[0].time))):
        began, path = source.passages[0].time, f"session {number}"
        is_new_day = not result.nights or result.nights[-1].day != began[:10]
        ended = [parcel for end, parcel in running if end < instant(began)]
        if ended and (is_new_day or (dream.offline and _hold_a_failure(ended))):
            running, contexts = [(end, parcel) for end, parcel in running if end >= instant(began)], {}
            if not _dream(dream, ended, result):
                return starts
        if is_new_day:
            result.nights.append(ReplayedDay(began[:10]))
        store.archive.take([Parcel(path, "begun", [replace(source, passages=source.passages[:1])])], project)
        for first, *_ in store.archive.unread([path], dream.level, dream.intake.is_excluded):
            if first.project not in contexts:
                contexts[first.project] = store.context_of(first.project).text.splitlines()
            starts[first.source] = result.nights[-1], contexts[first.project]
            result.nights[-1].sessions += 1
        if dream.offline:  # agents' prose is most of a history and slow to index, and only a model reads it
            kept = [replace(p, text="…") if p.speaker in ("agent", "relay") else p for p in source.passages]
            source = replace(source, passages=kept)
        running.append((max(instant(passage.time) for passage in source.passages), Parcel(path, "ended", [source])))
    store.archive.take([parcel for _, parcel in running], project)
    return starts


def _hold_a_failure(parcels: list[Parcel]) -> bool:
    calls = (passage for parcel in parcels for source in parcel.sources for passage in source.passages if passage.call)
    return any(map(failed, calls))


def _dream(dream: Dream, ended: list[Parcel], result: Backtest) -> bool:
    """Dream of these sessions. Returns False if the replay cannot go on, as when the budget has run out."""
    dream.store.archive.take(ended, slug(dream.settings.project))
    dream.intake.archived = [parcel.path for parcel in ended]
    try:
        report = dream.run()
    except DreamError as error:
        result.failures.append(f"the replay stopped after {result.nights[-1].day}: {error}")
        return False
    finally:
        result.threads += [] if dream.offline else dream.report.threads
    result.failures += report.failures
    dream.runner.budget -= report.cost_usd
    return True


def _final_names(dream: Dream, history: list[Source]) -> dict[str, str]:
    """What one dream of the whole history calls each project, which the replay named after its first night's folder."""
    openings = [replace(source, passages=source.passages[:1]) for source in history]
    whole = Store(dream.store.path / "names", scratch=True)
    with closing(whole):
        whole.archive.take([Parcel("sessions", "begun", openings)], slug(dream.settings.project))
        final = {source.identity: source.project for source in whole.archive.held()}
    votes = defaultdict[str, Counter[str]](Counter)
    for source in dream.store.archive.held():
        votes[source.project][final.get(source.identity, source.project)] += 1
    return {project: names.most_common()[0][0] for project, names in votes.items()}


def _count(store: Store, starts: Starts, names: dict[str, str], result: Backtest) -> None:
    """With hindsight, find every mistake that was made in several sessions, and see who would have known its remedy."""
    for project in [*store.projects(), "", KEY_GLOB]:
        found = mistakes_in(project, as_sessions(store.archive.calls(project)))
        for one in found.lessons + found.unsolved():
            _, *repeats = one.group.firsts
            sessions, calls = len(one.group.firsts), len(one.group.failures)
            mistake = Mistake(
                names.get(project, "End users"), one.text, sessions, calls, len(repeats), bool(one.advice)
            )
            for failure in repeats:
                night, context = starts.get(failure.passage.source, (result.nights[-1], []))
                night.repeats += 1
                own = (line for line in context if line.startswith(f"- `{one.group.culprit(failure).words[0]}"))
                if any(is_for(line, failure.passage) for line in own) and one.advice:
                    night.covered += 1
                    mistake.covered += 1
            if repeats:
                result.mistakes.append(mistake)
    result.mistakes.sort(key=lambda mistake: -mistake.sessions)
