"""When redaction has improved, applies it to all that a store already holds. No source is read and no model asked."""

import json
import re
from functools import partial
from pathlib import Path
from urllib import parse

from ...core.lines import DISPUTE, parse_line
from ...core.redact import MARK, fingerprint, redact, redact_output
from ...core.text import TAG, digest
from ..db.rekey import copy_facts, rename_in_saved_work
from ..db.rewrite import Rewrite, compact, mark_copies_stale, rewrite_all, rewrite_passages, rewritten
from ..db.state import Slot
from ..journal import Texts
from ..notes.citations import DEFINITION
from ..notes.quotes import QUOTES, Quote, quotes_text
from .writer import Writer

_HASHES = re.compile(r"[0-9a-f]+|format \d+\n(?:\w+ \S+\n)*")  # one of our own, or a copy of the ledger
_ESCAPED = re.compile(r"(?<![\w%./~-])[\w./~-]*+%[0-9A-F]{2}[\w%./~-]*")  # a document's path, as a link spells it
_SHORTEST = 8  # a secret this long is also taken out where it stands without its label


def is_due(writer: Writer) -> bool:
    return _applied(writer).get() != fingerprint()


def redact_again(writer: Writer) -> None:
    secrets: set[str] = set()

    def redact_passage(call: str, text: str) -> str:
        if call and text.startswith(f"{call}\n"):
            new = f"{redact(call)}\n{redact_output(call, text[len(call) + 1 :])}"
        else:
            new = redact(text)
        secrets.update(_taken_out(text, new))
        return new

    with writer.db:
        rewrite_passages(writer.db, redact_passage)
        clean = _cleaner(secrets)
        work_elsewhere, forgotten = dict(writer.state.remote), writer.state.forgotten.get()
        rewrite_all(writer.db, clean)
        writer.state.remote.update(work_elsewhere)  # only ids, which look like secrets
        writer.state.forgotten.set(forgotten)
        for id, plan in writer.state.plans.items():  # its prompt may have changed, but its reply is paid for
            writer.state.plans[id] = plan | {"pinned": True}
        texts = _redact_notes(writer, clean)
        if texts:
            writer.journal.record("forget", {}, texts)  # like forgetting, it cannot be undone
        mark_copies_stale(writer.db)
    writer.journal.carry_out()
    writer.catalog.refresh()
    _drop_unredacted_quotes(writer)
    for report in writer.folder.reports.glob("*"):
        _redact_report(report, clean)
    compact(writer.db)
    _applied(writer).set(fingerprint())


def _applied(writer: Writer) -> Slot[str]:
    return Slot(writer.db, "redaction", "")


def _taken_out(old: str, new: str) -> list[str]:
    """The values that redaction took out, if they are too odd to be anything else."""
    if old == new:
        return []
    first, *rest = new.split(MARK)
    values, at = [], len(first)
    for kept in rest:
        end = old.find(kept, at + 1) if kept else len(old)
        if end < 0:
            break
        values.append(old[at:end])
        at = end + len(kept)
    return [value for value in values if len(value) >= _SHORTEST and MARK not in value and re.search(r"\d", value)]


def _cleaner(secrets: set[str]) -> Rewrite:
    """Redacts a text, and takes out these secrets too: a quote or a fact may lack the label that gave them away."""
    longest_first = sorted(secrets, key=len, reverse=True)

    def clean(text: str) -> str:
        for secret in longest_first:
            if secret in text:
                text = text.replace(secret, MARK)
        if _HASHES.fullmatch(text):
            return text
        if "%" in text:
            text = _ESCAPED.sub(_redact_escaped, text)
        parts, done = [], 0
        for tag in TAG.finditer(text):  # a tag is left whole, so that its line stays a fact
            parts += [redact(text[done : tag.start()]), tag[0]]
            done = tag.end()
        return "".join([*parts, redact(text[done:])])

    return clean


def _redact_escaped(address: re.Match[str]) -> str:
    plain = parse.unquote(address[0])
    redacted = redact(plain)
    return address[0] if redacted == plain else parse.quote(redacted, safe="/#=:?&")


def _redact_notes(writer: Writer, clean: Rewrite) -> Texts:
    """Only the lines that code wrote change; `lint` reports a secret in a person's own. Evidence follows each fact."""
    texts: Texts = {}
    ids, generated = {}, list[str]()
    for path, note in writer.folder.notes().items():
        before, block, description = note.text, set(note.block()), note.page.description
        if clean(before) == before:
            continue
        cleaned = {line: clean(line) for line in block if writer.catalog.is_generated(line)}
        generated += map(digest, cleaned.values())
        for line, _ in note.prose():
            fact = parse_line(line, note.page.project)
            if fact.grade or DISPUTE.match(line) or DEFINITION.match(line):
                cleaned[line] = clean(line)
                ids[fact.id] = parse_line(cleaned[line], note.page.project).id
        note.rewrite(partial(_looked_up, cleaned))
        if clean(description) != description and writer.catalog.is_generated(description):
            note.header.set("description", clean(description))
            generated.append(digest(clean(description)))
        if note.text != before:
            texts[path] = note.text
            rename_in_saved_work(writer.db, {digest(before): digest(note.text)})
    ids = {old: new for old, new in ids.items() if old != new}
    copy_facts(writer.db, ids)
    rename_in_saved_work(writer.db, ids)
    writer.records.mark_generated(generated)
    return texts


def _looked_up(cleaned: dict[str, str], line: str) -> str:
    return cleaned.get(line, line)


def _drop_unredacted_quotes(writer: Writer) -> None:
    """The next changeset takes these travelling quotes afresh."""
    shared = writer.shared

    def is_redacted(quote: Quote) -> bool:
        if any(redact(text) != text for text in (quote.evidence.source, quote.evidence.place)):
            return False
        if writer.archive.passages([quote.evidence.key]):
            return shared.span(quote.evidence) is not None
        return redact(quote.evidence.quote) == quote.evidence.quote

    kept = list(filter(is_redacted, shared.quotes))
    if kept != shared.quotes:
        writer.journal.write("forget", {}, {QUOTES: quotes_text(kept)})


def _redact_report(file: Path, clean: Rewrite) -> None:
    text = file.read_text(encoding="utf-8", errors="replace")
    new = clean(text)
    if new != text and file.suffix in (".ipynb", ".json"):  # redacting it as plain text could break its JSON
        new = str(rewritten(json.dumps(json.loads(text)), clean))
    if new != text:
        file.write_text(new, encoding="utf-8")
