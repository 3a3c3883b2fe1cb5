"""Downloads filings from the SEC's EDGAR. Each is one complete submission file, so its exhibits come with it."""

import gzip
import json
import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ..core.errors import DreamError, UsageError

INTERVAL = 0.125  # seconds between requests; the SEC allows ten a second
_ACCESSION = re.compile(r"\d{10}-\d\d-\d{6}", re.ASCII)


def fetch(
    folder: Path | str,
    cik: int | str,
    user_agent: str | None,
    forms: Iterable[str] = (),
    since: str = "",
    until: str = "",
    accessions: Iterable[str] = (),
    base_url: str | None = None,
) -> list[Path]:
    """The files of the filings that pass every filter given, downloaded unless `folder` has them already."""
    agent = (user_agent or "").strip()
    if not agent or not (agent.isascii() and agent.isprintable()):
        raise UsageError('The SEC asks who is calling. Set EDGAR_USER_AGENT="Your Company you@example.com" (ASCII).')
    if not (digits := re.fullmatch(r"(?i)(?:CIK)?([0-9]{1,10})", str(cik).strip())):
        raise UsageError(f"{cik!r} is not a CIK. Give the company's number on EDGAR, such as 1496963.")
    company = int(digits[1])
    wanted = list(dict.fromkeys(accessions))
    kinds = {form.strip().upper() for form in forms}
    if wrong := [number for number in wanted if not _ACCESSION.fullmatch(str(number))]:
        raise UsageError(f"{wrong[0]!r} is not an accession number, such as 0001496963-24-000010.")
    first, last = _day(since or "0001-01-01"), _day(until or "9999-12-31")
    if first > last:
        raise UsageError(f"The dates are the wrong way round: {since} is after {until}.")
    if not wanted or kinds or since or until:
        listed = sorted(set(_filings(f"{base_url or 'https://data.sec.gov'}/submissions", company, agent, first, last)))
        matching = (number for day, number, form in listed if first <= day <= last and (not kinds or form in kinds))
        wanted = [number for number in dict.fromkeys(matching) if not wanted or number in wanted]
    paths = [Path(folder) / f"{number}.txt" for number in wanted]
    for path in paths:
        if not (path.exists() and path.stat().st_size):
            archive = f"{base_url or 'https://www.sec.gov'}/Archives/edgar/data/{company}"
            _save(path, _get(f"{archive}/{path.stem.replace('-', '')}/{path.name}", agent))
    return paths


def fetch_manifest(
    path: Path | str, folder: Path | str, user_agent: str | None, base_url: str | None = None
) -> list[Path]:
    """`fetch`, with `cik` and any of `accessions`, `forms`, `since` and `until` read from a JSON file."""
    try:
        manifest = json.loads(Path(path).read_bytes())
        cik = manifest["cik"]
        filters = {name: manifest[name] for name in ("forms", "since", "until", "accessions") if name in manifest}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not a manifest: expected JSON with a cik and accessions ({error}).") from error
    if not filters or not all(isinstance(filters.get(name, []), list) for name in ("forms", "accessions")):
        raise UsageError(f"{path} must choose filings: a list of accessions or forms, or since and until.")
    return fetch(folder, cik, user_agent, base_url=base_url, **filters)


def _day(text: str) -> str:
    try:
        return date.fromisoformat(str(text)).isoformat()
    except ValueError:
        raise UsageError(f"{text!r} is not a date. Write it as YYYY-MM-DD.") from None


def _filings(url: str, company: int, agent: str, first: str, last: str) -> Iterator[tuple[str, str, str]]:
    """Date, accession and form. The company's own file has only the latest; older ones are on further pages."""
    try:
        filings = json.loads(_get(f"{url}/CIK{company:010}.json", agent))["filings"]
        pages = [filings["recent"]]
        for page in filings.get("files", []):
            if page["filingFrom"] <= last and first <= page["filingTo"] and re.fullmatch(r"[\w-]+\.json", page["name"]):
                pages.append(json.loads(_get(f"{url}/{page['name']}", agent)))
        for page in pages:
            rows = zip(page["filingDate"], page["accessionNumber"], page["form"], strict=True)
            yield from (row for row in rows if _ACCESSION.fullmatch(row[1]))  # it becomes a file's name
    except (ValueError, KeyError, TypeError) as error:
        raise DreamError(f"EDGAR's list of filings for CIK {company} could not be read ({error!r}).") from error


def _get(url: str, agent: str) -> bytes:
    wait, cause = 0.0, ""
    for attempt in range(4):
        time.sleep(max(INTERVAL, wait))
        wait = INTERVAL * 4 ** (attempt + 1)
        try:
            with urlopen(Request(url, headers={"User-Agent": agent, "Accept-Encoding": "gzip"}), timeout=60) as reply:
                return gzip.decompress(reply.read()) if reply.headers["Content-Encoding"] == "gzip" else reply.read()
        except HTTPError as error:
            cause, asked = f"HTTP {error.code}", error.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else wait
            if error.code == 403:  # asking again only lengthens the block
                cause += "; EDGAR_USER_AGENT needs a name and an email address, or wait ten minutes"
            if wait > 60 or (error.code < 500 and error.code != 429):
                break
        except (OSError, HTTPException, EOFError, zlib.error) as error:
            cause = str(error)
    raise DreamError(f"Could not download {url} ({cause}). Files already downloaded are kept.")


def _save(path: Path, data: bytes) -> None:
    if b"</DOCUMENT>" not in data[-2000:]:
        raise DreamError(f"EDGAR's reply for {path.stem} is not a complete filing. Try again later.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
