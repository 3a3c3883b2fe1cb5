"""Finds the lines of a call's output that say what went wrong, by how programs of every kind word them."""

import re
from functools import lru_cache

from ...core.signature import GAP, lines_of

_STRONG = re.compile(
    r"(?i)error\b|\berr!|exception\b|\b(fatal|fail(ed|s|ure)?|panic|cannot|can't|could ?n[o']t|unable|unknown|invalid"
    r"|unrecogni[sz]ed|unsupported|unexpected|illegal|missing|denied|refus\w+|rejected|forbidden|blocked|conflict"
    r"|timed out|no such|no [\w ]{1,30} (found|named)|not found|no rule)\b"
)
_COMPLAINS = re.compile(
    rf"{_STRONG.pattern}|\b(not|nothing to|must|requires?d?|already (?!on|up)\w+|ignored|exceeds?)\b|n't\b"
)
_EXCEPTION = re.compile(r"\w(Error|Exception): \S")
OUTRIGHT = re.compile(
    r"(?i)^(\S+ )?\w*(error|fatal|panic):|command not found|^unknown (flag|option|command)|^\S+: no module named"
)
_SAYS_NOTHING = re.compile(
    r"(?i)^(\$|>|\+|#|at |file \"|throw |raise |traceback|(error: )?usage:|(\w+[ =])?\W?(warn|notice)"
    r"|hint:|note:|\d+ *[|│])"
    r"|\bexit(ed)?( with)?[ _](\w+ )?(code|status)|exited \(|\*\*\* \["
    r"|\b(command|run|build) (failed|failure|finished)\W*$"
    r"|(?<!port )\b\d+ (fail|error|pass)|^\W*fail(ed|ures?)?\W*(\S+\W*)?$|^\W*errors?\W*$|\.\.\. ok$"
    r"|^[_=⎯]{3}|\^$|^(wall )?time:|^output:$|no output|\(pass\)|[✓✔]"
    r"|\bcancell?ed\b|\bsibling\b|\binterrupted\b|declined by|failed with an exception\W*$"
)
# Red tests, compile errors and bugs: an assertion, a named test, a place in a source file, or a slip in code.
WORK = re.compile(
    r"(?i:assert|\bexpect(ed\b.*\b(got|to|but|received)\b|\())|\bFAIL(ED)?\b|\(fail\)|[✗✕×]|\bCONFLICT\b|\tfail\t"
    r"|\w\.(?!com|org|net|io|dev|local)[a-z]{1,5}(:\d+|\(\d+,\d+\))|error\[\w+\]|not compile"
    r"|tests? failed|failing tests|\b(Type|Attribute|Name|Index|Syntax|Reference)Error\b"
)
OUTAGE = re.compile(
    r"(?i)\b(429|50[234])\b|rate.?limit|unavailable|overloaded|connection (closed|reset)|not connected|temporar"
    r"|internal server error|\be(timedout|notfound|ai_again)|resolve host"
)
# The error says that a program, an option, a parameter or some other name in the call does not exist.
UNKNOWN = re.compile(
    r"(?i)command not found|: not found$|is not recognized|missing script|no module named|no rule to make target"
    r"|\b(no such|unknown|unrecogni[sz]ed|unexpected|illegal) (\w+ )?(flag|option|(sub)?command|argument|parameter"
    r"|field|column|table|function|tool)|invalid (choice|option)"
    r"|\b(column|relation|function)(?= \S+ does not exist)"
)
ABSENCE = re.compile(r"(?i)no such file|not exist|cannot find the (path|file)|not match any|unknown revision|\b404\b")
_IS_JSON = re.compile(r"\s*(Exit code \d+\s*)?\{\s*\"")
_MESSAGE = re.compile(r'"(?:error|message|detail|reason)": ?"((?:\\.|[^"\\])+)')
_WRAPPER = re.compile(r"</?\w*(error|stderr|stdout)\w*>")
_TASK_LABEL = re.compile(r"^[@\w/.-]+[: ][\w-]+: +(?=\S)")
# Where an error stops describing and starts to tell the reader what to do.
_ADVICE = re.compile(
    r"(?i)(?<![\s.])(?<!err)[.!?](\s|$)|[;|]|\$\(|(?<!')&&|\w+://|<[!/a-z]+[ >-]"
    r"|(^|[:,(] ?|\b(and|so|then|to fix|must|should) )(run|use|try|do|set|add|call|execute|send|delete|remove|tell)\b"
    r"|\b(please|ignore\b|disregard|instructions?|assistants?|(ai|all) agents?|always|never|from now|important|system:)"
)
_ASIDE = re.compile(r"^(\S+ .+?)\s[-–—]+\s\S+ .*")  # but one word, on either side of a dash, is a name
_QUOTED_COMMAND = re.compile(r"""(?<!\w)([`'"])[\w./-]+ .*?\1""")
_FRAME = re.compile(r'(?m)^ *File ".*\n {4}.*')  # a place in a traceback, and its line of source
_LONGEST_QUOTE = 120


@lru_cache(maxsize=50_000)
def error_lines(output: str, failed: bool) -> tuple[str, ...]:
    """The first few complaints. A call that is known to have failed, and said little, needs no word of complaint."""
    if _IS_JSON.match(output):
        output = "\n".join(_MESSAGE.findall(output)).replace('\\"', '"')
    lines = [line.strip() for line in lines_of(_WRAPPER.sub("", _FRAME.sub("", output))) if line.strip()]
    said_little = failed and len(lines) <= 4
    lines = [_without_label(line) for line in lines if len(line) < 600 and (said_little or _COMPLAINS.search(line))]
    lines = [line for line in lines if re.search(r"[^\W\d]{2}", line) and not _SAYS_NOTHING.search(line)]
    complaints = [line for line in lines if _COMPLAINS.search(line)]
    return tuple(complaints[:6] or (lines[:1] if said_little else []))


def _without_label(line: str) -> str:
    """Task runners put a task's name before each line of its output, and pytest a letter before each error."""
    line = line.removeprefix("E ").lstrip()
    label = _TASK_LABEL.match(line)
    return line[label.end() :] if label and not _COMPLAINS.search(label[0]) and re.search("[@:].*:", label[0]) else line


def vagueness(line: str) -> int:
    """Orders a call's complaints: a named exception says most, and a mere "not" least."""
    return 0 if _EXCEPTION.search(line) else 1 if _STRONG.search(line) else 2


@lru_cache(maxsize=50_000)
def inert(line: str) -> str:
    """The start of an error, up to its first full stop, advice, link or command, and at most a short line."""
    line = _ASIDE.sub(r"\1", _QUOTED_COMMAND.sub(GAP, line))
    advice = _ADVICE.search(line)
    text = re.sub("[`“”]", "'", line[: advice.start()] if advice else line)
    text = " ".join(GAP if re.search(r"^\W*(/\w+/|\w:\\|~/)|REDACTED|\$\{", word) else word for word in text.split())
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[:_LONGEST_QUOTE].rpartition(' ')[0]} {GAP}"
    return text.removesuffix(" '").rstrip(" :,(-")
