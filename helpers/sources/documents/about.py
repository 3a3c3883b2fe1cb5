"""A document's title, date and parties: what its format records, or else what its opening plainly says."""

import re

from ...core.dates import WRITTEN_DATE, read_date
from ...core.redact import redact
from ...core.text import printable, shorten
from .extract import Extract
from .outline import plain

_DATE = rf"\b({WRITTEN_DATE})"
_AS_OF = rf"\s+(?:(?:effective )?as\s+of\s+|on\s+)?(?:the |this )?{_DATE}"
_OWN_NAME = r"(?:\([^()]*\)|(?!\b(?:the|that|an?|y?our|its|their)\s)[^;(])"  # one step of a name with no article
# The surest first. "The agreement dated ..." may be another document, and "this agreement, dated ..." is this one.
_DATED = [
    rf"^[\W_]*(?:date|date of report[^:\d]{{,60}}?|published|issued)[\s:*_\"')|]+{_DATE}",
    rf"\bis\s+(?:made|dated|(?:made and )?entered\s+into){_AS_OF}",
    rf"(?:(?-i:\b(?=Dated|DATED)|[A-Z]{{4}},?\s+)|^[\W_]*+(?-i:(?=[A-Z]|dated)){_OWN_NAME}{{,60}}?\b)dated:?{_AS_OF}",
    rf"\bthis\s{_OWN_NAME}{{,200}}?\b(?:dated|made|entered\s+into){_AS_OF}",
    rf"(?:\A|(?<!ended)(?<!held)(?<!\bon)(?<!\bof)(?<!\s)\s*\n)[ *_]*{_DATE}[ *_]*$",  # alone on its line
    rf"(?-i:^[A-Z]{{3}})[^\n]{{,50}}?{_DATE}\)?\s*(?:[—–/]|-+\s)",  # a press release's dateline
    rf"\bfor\s+(?:immediate\s+)?release[\s:*_|–—-]+(?:\w+day,\s+)?{_DATE}",
]
# A listed firm's press release opens with its place, the date, its name and its ticker.
_DATELINE = rf"{_DATE}\)?\s*[—–/(-][^:]{{,150}}\((?:NYSE|NASDAQ)"
_SIGNED = rf"(?s)duly\s+caused\s+this\s+(?:\S+\s+){{1,8}}?to\s+be\s+signed.{{,600}}?{_DATE}"
_STAMPS = re.compile(
    r"(?i)\A(?:[\s#*_=-]+|\|.*|ex-\d.*|exhibit\s*[\d(]\S*|execution (?:version|copy)|table of contents"
    rf"|page \d+(?: of \d+)?$|(?:(?:news|press|for immediate) release|{WRITTEN_DATE})[ *_:]*$)+",
    re.MULTILINE,
)
_HTML = re.compile(r"</?(?:h\d|p|div|a|img|br|b|span)\b[^<>]*>|<!--[^>]*>")  # as at the top of many Markdown files
_REGISTRANT = re.compile(r"(?im)^[\W_]*+(\w[^\n]{,100}?)[\s|*_-]*+\((?:exact\s+)?name\s+of\s+(?:the\s+)?registrant")
_UNDER_FILE_NUMBER = re.compile(r"(?im)^\W*commission\s+file\s+n.*\d[\W_]*\n[\W_]*(\w[^\n|]{,100})")
_LISTED = re.compile(r"\((?i:NYSE|NASDAQ)[\w ]{,25}: ?([A-Z]{1,5})\b")
_SYMBOL = re.compile(r"(?s)Trading\s+[Ss]ymbol.{,300}?\s([A-Z]{2,5})[\s|]+(?i:(?:The )?(?:New York Stock|Nasdaq|NYSE))")
_HEADLINE = re.compile(
    r"(?im)^[#* ]*((\w.{,60}?) (?:(?-i:(?=[RA]))|(?=.*\b(?:quarter|fiscal|year) .*results))(?:reports|announces)\b"
    r"(?:(?!.*results).{,90}\n.{,60}results)?.{,120})$"  # it may run on to the line that says "results"
)
_THIS_CONTRACT = re.compile(r"(?is)\bthis\s.{,80}?(?:agreement|amendment|contract|lease|deed|indenture)")
_FORM = re.compile(r"\b(?:FORM|SCHEDULE)\s+[\dA-Z][\dA-Z/-]*")
_PERIOD = re.compile(rf"(?i)for\s+the\s+(?:fiscal|quarterly)\s+\w+\s+ended:?\s+{_DATE}")


def describe(text: str, extract: Extract, filing: Extract | None) -> tuple[str, str, list[str]]:
    """Title, date and parties. `filing` is the header of the EDGAR submission that holds the document."""
    top = re.sub(r"\f.*\n", "", text[:6000])
    title = extract.title or _first_line(text[:6000])
    date, parties = extract.date or _date(_opening(text), _DATED), extract.parties or _parties(text[:40_000])
    listed = _LISTED.search(top)
    headline = listed and _HEADLINE.search(top[: listed.start()].rpartition("\n")[0])
    if headline:  # of a press release, where contacts and addresses may come first
        title, date, parties = headline[1], date or _date(top, [_DATELINE]), parties or [headline[2]]
    if filing:
        title = f"{filing.title}: {title}" if title else filing.title
        date = (date if parties else "") or filing.date  # a contract filed as an exhibit keeps its own date
        parties = parties or filing.parties
    form, period = _FORM.search(top), _PERIOD.search(top)
    registrant = form and (_REGISTRANT.search(top) or _UNDER_FILE_NUMBER.search(top))
    if form and registrant:  # the first line of every SEC form is "United States"
        title = f"{registrant[1]} {form[0].replace('FORM', 'Form')} {period[0] if period else ''}"
        parties = [registrant[1]]
        if period and not filing:  # the cover of an annual or quarterly report does not date it
            date = _date(text, [_SIGNED]) or date
    ticker = _SYMBOL.search(top) if registrant else listed if headline else None
    if ticker and ticker[1] not in re.findall(r"\w+", title.upper()):  # people name a firm by it
        title += f" ({ticker[1]})"
    return _clean(title), date, list(dict.fromkeys(filter(None, map(_clean, parties))))


def _clean(text: str) -> str:
    return shorten(" ".join(redact(printable(text.replace("\r", " "))).split()).strip("*_#"), 120)


def _first_line(top: str) -> str:
    front_matter = re.match(r"---\n(?:.+\n)*?title: *[\"']?(.+?)[\"']?\n", top)
    if front_matter:
        return front_matter[1]
    first_page = top.partition("\n")[2].partition("\f")[0] if top.startswith("\f") else top
    return plain(_STAMPS.sub("", _HTML.sub("", first_page)).partition("\n")[0])


def _opening(text: str) -> str:
    """The start of a text, and a contract's preamble even if a table of contents comes before it."""
    preamble = _THIS_CONTRACT.search(text, 0, 40_000)
    words = text[preamble.start() : preamble.end() + 300] if preamble else ""
    return re.sub(r"\f.*\n", "", f"{text[:3000]}\n{words}")


def _date(top: str, patterns: list[str]) -> str:
    for pattern in patterns:
        if found := re.search(pattern, top, re.I | re.M):
            try:
                return read_date(found[1])[:10]
            except ValueError:  # ambiguous, or not a date
                return ""
    return ""


def _parties(top: str) -> list[str]:
    """The names in a preamble, by which search tells one contract from another.

    This Agreement is among A, Inc., a Delaware corporation ("Parent"), and B ("Seller").
    """
    for found in re.finditer(r"\b(?:between|among)\b:?\s", top):
        if not _THIS_CONTRACT.search(top, max(0, found.start() - 300), found.start()):
            continue
        rest = " ".join(top[found.end() : found.end() + 2000].split())
        sentence = re.split(r"(?<=\))\.|WHEREAS|RECITALS|(?<=[a-z]{5})\. ", rest)[0]
        entries = re.split(r"\([^()]*[“\"][^()]*\)", sentence)  # each ends with its defined term
        names = [name for name in map(_name, entries) if re.match(r"[A-Z\d]|\S+, inc", name) and len(name) < 80]
        if len(names) > 1:
            return names
    return []


def _name(entry: str) -> str:
    entry = re.sub(r"^(?:[\s,;*]|and\b|\(\w{1,3}\))+", "", entry)
    return re.split(r",? an? | \(|, (?!inc|l)[a-z]", entry)[0].strip(" ,*")
