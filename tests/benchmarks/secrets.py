"""What redaction misses, what it changes in real text, and how fast it is.

`python -m tests.benchmarks.secrets FORMS.json ...` scores lists of {"text", "secret"}. A form with no secret is a
harmless look-alike. With no file, it prints each line that redaction changes in the real data, for a reader to judge.
"""

import json
import random
import string
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from helpers.core import redact as redaction
from helpers.sources.documents import read_document
from helpers.sources.transcripts import read_transcript

from .data import SHARED, histories

ALPHABETS = {
    "letters and digits": string.ascii_letters + string.digits,
    "base64": string.ascii_letters + "0123456789+/",
}
PIECE = 8  # a secret gets through if this many of its characters stay in a row


def gets_through(text, secret):
    """Text that starts with `$ ` is taken as a command on its first line and then its output, as in a transcript."""
    command, _, output = text.partition("\n")
    if text.startswith("$ ") and not command.endswith("\\"):
        text = f"{command}\n{redaction.redact_output(command, output)}"
    left = redaction.redact(text)
    return any(secret[at : at + PIECE] in left for at in range(max(1, len(secret) - PIECE + 1)))


def kept_texts(folder, read):
    texts = []
    for path in sorted(Path(folder).rglob("*.*")):
        with suppress(ValueError):
            texts += [passage.text for source in read(path, []) for passage in source.passages]
    return texts


def changes(folder, read):
    """The kept passages as they are with redaction off, and the kept lines that gain a mark with it on."""
    with patch.object(redaction, "_withhold", lambda text, spans: text):
        plain = kept_texts(folder, read)
    before = {line for text in plain for line in text.splitlines()}
    after = [line for text in kept_texts(folder, read) for line in text.splitlines()]
    return plain, [line for line in after if redaction.MARK in line and line not in before]


def real_data():
    with tempfile.TemporaryDirectory() as scratch:
        yield "histories", *changes(histories(scratch), read_transcript)
    yield "documents", *changes(SHARED / "documents", read_document)


def measure():
    figures = {}
    for name, plain, changed in real_data():
        lines = sum(1 for text in plain for line in text.splitlines() if line.strip())
        figures[f"Kept lines changed, {name}"] = f"{len(changed)} of {lines:,} ({len(changed) / lines:.3%})"
        start = time.process_time()
        for text in plain:
            redaction.redact(text)
        figures[f"Speed, {name}"] = f"{sum(map(len, plain)) / 1e6 / (time.process_time() - start):.0f} MB a CPU second"
    chance = random.Random(0)
    for name, alphabet in ALPHABETS.items():
        for length in (16, 24, 32):
            tokens = ["".join(chance.choices(alphabet, k=length)) for _ in range(1000)]
            missed = sum(gets_through(f"try {token} there", token) for token in tokens)
            figures[f"Unlabelled tokens missed, {length} of {name}"] = f"{missed / len(tokens):.1%}"
    return figures


if __name__ == "__main__":
    for file in sys.argv[1:]:
        forms = json.loads(Path(file).read_text())
        harmless = [form["text"] for form in forms if "secret" not in form]
        missed = [form["text"] for form in forms if "secret" in form and gets_through(form["text"], form["secret"])]
        changed = [text for text in harmless if redaction.redact(text) != text]
        print(f"{file}: {len(missed)} of {len(forms) - len(harmless)} get through", *map(repr, missed), sep="\n")
        print(f"{file}: {len(changed)} of {len(harmless)} look-alikes change", *map(repr, changed), sep="\n")
    if not sys.argv[1:]:
        for name, _, changed in real_data():
            print(f"{name}: {len(changed)} lines", *changed, sep="\n")
