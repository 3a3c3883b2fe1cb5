"""Timestamps as people and programs write them, in one comparable form."""

import re
from datetime import UTC, datetime

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = rf"(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]{{,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# A whole date in running text, for `read_date`. Match it without regard to case.
WRITTEN_DATE = (
    rf"(?<!\d)(?:{_MONTH}\s+{_DAY}\s?,?\s+\d{{4}}|{_DAY}\s+(?:(?:day )?of )?{_MONTH},?\s+\d{{4}}"
    r"|\d{4}[-/._]\d\d?[-/._]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)"
)


def read_date(written: str) -> str:
    """Return a `WRITTEN_DATE` as a `moment`. Raises ValueError if it is ambiguous or impossible."""
    return moment(" ".join(written.replace("day of", "").replace("_", "-").split()))


def month_number(name: str) -> int:
    """1 to 12, from a month's English name or its first three letters."""
    return [month[:3] for month in MONTHS].index(name[:3].casefold()) + 1


def moment(value: str | float | None, latest: bool = False) -> str:
    """Any timestamp as ISO 8601. UTC becomes local time, so a morning is not filed under yesterday.

    A month or a year stands for its first day, or with `latest` for its last.
    """
    if not value:
        return ""
    try:
        if isinstance(value, str) and not re.fullmatch(r"\d{9,}(\.\d+)?", value):
            when = _parse_date(value.strip(), datetime(1, 12, 31) if latest else datetime(1, 1, 1))
        else:
            when = datetime.fromtimestamp(float(value) / (1000 if float(value) > 1e11 else 1), UTC)
        return (when.astimezone() if when.tzinfo and not when.utcoffset() else when).isoformat()
    except (OverflowError, OSError, TypeError) as error:
        raise ValueError(f"{value!r} is not a date") from error


def _parse_date(text: str, default: datetime) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil.parser import parse

        when = parse(text, default=default)
        if when.year == 1:
            raise ValueError(f"the date {text!r} has no year") from None
        if not re.match(r"\d{4}", text) and when != parse(text, default=when, dayfirst=True):
            raise ValueError(f"the date {text!r} could be day-first or month-first; write it as YYYY-MM-DD") from None
        return when


def instant(time: str) -> float:
    """A `moment` as seconds, for comparing. The undated come first."""
    if not time:
        return 0.0
    when = datetime.fromisoformat(time)
    return (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()


def today() -> str:
    return datetime.now().date().isoformat()
