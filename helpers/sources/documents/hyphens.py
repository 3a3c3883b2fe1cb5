"""Mends the words that a printed page breaks at the end of a line."""

import re
from collections import Counter

BREAK = "\ufffe"  # what PDFium puts for a hyphen and the line end after it
# A capital after "1,200-" starts a table's next row.
_BROKEN = re.compile(rf"\b(\w++)(?!(?<=\d)-\n[A-Z])([-‐\xad]\n|[{BREAK}\xad])(?=(\w+))")
_SUSPENDED = re.compile(r"(?:and|or)\s+\w+-")
# Words that usually start or end a compound, and are seldom the first or last syllable of another word.
_COMPOUND = re.compile(
    r"(?:non|self|well|cross|half|full|long|short|high|low|first|second|third|one|two|three|four|five|year|\w+ty)-"
    r"(?!(?:e[dnrs]|est|en(?:ed|ing)|ings?|ly|ness|ish|ages?|ary|teen(?:th)?|ways?|light\w*)$).*"
    r"|.*-(?:based|related|term|time|party|year|month|free|owned|specific|level|scale|looking|making|effective)"
)


def mend(text: str) -> str:
    """Join each broken word. Its hyphen stays if it is real, of which the text's other spellings are the best sign."""
    broken = [(found[1].lower(), found[3].lower()) for found in _BROKEN.finditer(text)]
    if not broken:
        return text.replace(BREAK, "-")
    words = Counter(re.findall(r"\w+", text.lower()))
    words.subtract(half for halves in broken for half in halves)
    compounds = Counter(re.findall(r"\b(\w++)[-‐](?=(\w+))", text.lower()))
    # Most word processors break a line only at a real hyphen.
    breaks_words = sum(pair in compounds for pair in broken) < 5 + 4 * sum(words["".join(pair)] > 0 for pair in broken)

    def join(found: re.Match[str]) -> str:
        left, right = found[1].lower(), found[3].lower()
        whole = found[1] + found[3]
        if not whole.isalpha() or len(left) == 1:
            return f"{found[1]}-"
        if found[2] == "\xad\n" or (breaks_words and words[left + right] > compounds[left, right]):
            return found[1]
        in_chain = "-" in (text[found.start() - 1 : found.start()], text[found.end(3) : found.end(3) + 1])
        if _SUSPENDED.match(text, found.end()):  # short- and long-term
            return f"{found[1]}- "
        are_words = all(len(half) > 2 and words[half] > 0 for half in (left, right))
        is_name = not (whole[1:].islower() or whole.isupper())  # Coca-Cola
        is_compound = compounds[left, right] or _COMPOUND.fullmatch(f"{left}-{right}")
        return f"{found[1]}-" if is_compound or in_chain or are_words or is_name or not breaks_words else found[1]

    return _BROKEN.sub(join, text).replace(BREAK, "-")
