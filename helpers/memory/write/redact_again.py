"""When redaction has improved, applies it to all that a store already holds. No source is read and no model asked."""

import re
from urllib import parse

from ...core.changeset import Changeset
from ...core.citations import DEFINITION
from ...core.lines import DISPUTE, parse_line
from ...core.redact import MARK, fingerprint, redact, redact_output
from ...core.text import TAG, digest
from ..db.rewrite import Rewrite, compact, rewrite_all
from ..journal import Texts
from ..notes.quotes import QUOTES, Quote, quotes_text, read_quotes, span_of
from .writer import Writer

_HASHES = re.compile(r"[0-9a-f]+|format \d+\n(?:\w+ \S+\n)*")  # one of our own, or a copy of the ledger
_ESCAPED = re.compile(r"(?<![\w%./~-])[\w./~-]*+%[0-9A-F]{2}[\w%./~-]*")  # a document's path, as a link spells it
_SHORTEST = 8  # a secret this long is also taken out where it stands without its label


def redact_again(writer: Writer) -> None:
    """Redact the database and the notes, and delete the reports that hold a secret."""
    state, secrets = writer.state, set[str]()

    def redact_passage(call: str, text: str) -> str:
        if call and text.startswith(f"{call}\n"):
            new = f"{redact(call)}\n{redact_output(call, text[len(call) + 1 :])}"
        else:
            new = redact(text)
        secrets.update(_taken_out(text, new))
        return new

    with writer.db:
        writer.archive.rewrite(redact_passage)
        clean = _cleaner(secrets)
        for report in writer.folder.disposable_files():
            if (text := report.read_text("utf-8", "replace")) != clean(text):
                report.unlink()
        work_elsewhere, forgotten = dict(state.remote), state.forgotten.get()
        rewrite_all(writer.db, clean)
        state.remote.update(work_elsewhere)  # only ids, which look like secrets
        state.forgotten.set(forgotten)
        for id, plan in state.plans.items():  # its prompt may have changed, but its reply is paid for
            state.plans[id] = plan | {"pinned": True}
        texts = _redact_notes(writer, clean) | _redacted_quotes(writer)
        writer.journal.record("clean", {}, texts)
        writer.db.execute("UPDATE notes SET stamp = ''")  # so that they are copied afresh
    writer.journal.carry_out()
    if texts:
        writer.commit(Changeset(), label="clean")  # writes the index and the quotes afresh
    compact(writer.db)
    state.redaction.set(fingerprint())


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
    """Redact the lines that code wrote, and let evidence follow each fact. `lint` reports a person's own lines."""

    def clean_ours(line: str) -> str:
        return clean(line) if TAG.search(line) or DISPUTE.match(line) or DEFINITION.match(line) else line

    texts, ids = Texts(), {}
    for path, note in writer.folder.notes().items():
        before, description = note.text, note.page.description
        if clean(before) == before:
            continue
        for line, fact in note.facts():
            ids[fact.id] = parse_line(clean_ours(line), fact.project).id
        note.rewrite(clean_ours)
        if clean(description) != description and writer.catalog.is_generated(description):
            note.header.set("description", clean(description))
            writer.records.mark_generated([digest(clean(description))])
        if note.text != before:
            texts[path] = note.text
    writer.records.copy(ids)
    return texts


def _redacted_quotes(writer: Writer) -> Texts:
    """Drop the travelling quotes that hold a secret, or part of one. The next changeset takes them afresh."""

    def is_redacted(quote: Quote) -> bool:
        one = quote.evidence
        spans = [span_of(one.key, one.quote, held.text) for held in writer.archive.passages([one.key])]
        is_clean = all(redact(text) == text for text in (one.quote, one.source, one.place))
        return is_clean and f"{one.key}:0-0" not in spans

    quotes = read_quotes(writer.folder.read(QUOTES))
    kept = list(filter(is_redacted, quotes))
    return {} if kept == quotes else {QUOTES: quotes_text(kept)}
