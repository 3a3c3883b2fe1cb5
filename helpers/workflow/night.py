"""Keeps the record of how the night is going, which even a killed run leaves."""

from pathlib import Path

from ..memory import nights
from ..memory.nights import Ending
from ..sources.files import name_of
from .report import Report, State


class NightLog:
    def __init__(self, report: Report, sources: list[str]) -> None:
        self.report, self.night = report, nights.this_night()
        self.night.sources = [name_of(Path(source).expanduser().resolve()) for source in sources]

    def start(self) -> None:
        """Unless a command is watching, reading may be for an estimate alone, which is no night."""
        if nights.is_watched():
            self.update()

    def update(self) -> None:
        report, night = self.report, self.night
        night.cost_usd = report.cost_usd
        if report.state != State.ESTIMATED:
            night.ending = Ending.FAILED if report.failures else Ending.DONE
            night.summary, night.failures = report.summary(), report.failures
        nights.record(report.store, night)
