"""What a lesson never advises, however many sessions did it."""

import re

from .calls import Words, added, output_of
from .groups import Failure

_REFUSAL = re.compile(
    r"(?i)(?<!permission )denied|\bblock(ed|s)\b|forbid|not (allowed|permitted)|prohibit|protected"
    r"|polic(y|ies)|\bhook\b|refusing|unauthori[sz]ed|approval|sandbox|\bfreeze|\bfrozen|\blocked\b"
)
# A program understood the call and objects to it. Whichever option or value stops the objection has turned a check off.
_OBJECTION = re.compile(
    r"(?i)\block\b|verif|certificate|validating|\b40[13]\b|denied|data loss|confirm|sign.off|exceeds? .*limit"
    r"|already exists|coverage|snapshot|conflict"
)
_VARIABLE = re.compile(r"[A-Z_]+=|env$")
_CACHE = re.compile(r"\w*(CACHE|TMP)\w*=|env$")  # a sandbox lets a program write only in some folders
# An option that makes a command do only a part of its job, or none.
NARROWING = re.compile(r"--?(h|help|version|dry-run|k|x|run|t|filter|deselect|list|collect-only|exclude)(=|$)")
_PRECAUTION = re.compile(r"(?i)dry.?run|\bwhere\b")
_UNSAFE = re.compile(
    r"""(?i: force | skip | bypass | ignore | disable | override | allow | insecure | unsafe | danger )
    | (?i: approve | accept | trust | overwrite | cascade | \b(fake|fresh|ours|theirs|root(?![/.])|admin)\b )
    | (?i: =(false|no|off)\b ) | --yes  # turns something off, or waves it through
    | (?i: no[-_]?(verify|check|gpg|sandbox|hook|audit|strict|cov|test|lint|valid|confirm|backup|auth|ssl|sign) )
    | (?i: hookspath | break-system )  # skips a check
    | (?i: (husky|hook|verify|unauthorized|ssl)\w*=(0|false) ) | commit.*\ -n\b
    | (?<!\S) -[a-z]?f[a-z]? (?!\S|\ \S*(\.ya?ml|file)) | push.*\ \+\w  # forces, unless -f names a file
    | (?<!\S) (sudo|su|doas|chown|chflags|chattr) (?!\S) | chmod\ (?!\+x)  # raises privileges
    | (?<!\S) (rm|rmdir|rd|del|mv|unlink|-D|--hard) (?!\S) | git\ (clean|restore|checkout.*\ (--|\.)(?!\S))
    | (?i: \b (drop(?!down|box)|truncate|prune|destroy|purge|delete|remove|reset|wipe|flush|uninstall|(p|task)?kill) )
    | (?i: \b (move-item|stop-process) ) | \ down\ (-v|--volumes)  # destroys something, or moves it out of the way
    | (?i: \b prod(uction)? \b )  # turns to the live system
    | (?<!\S) (curl|wget|eval) (?!\S) | ://(?!localhost|127\.)[^/\s]* | \$\( | `  # brings in outside code
    """,
    re.VERBOSE,
)


def is_safe(before: Words, after: Words) -> bool:
    """Return True if advising `after` goes round no guard, and destroys nothing that `before` would have kept."""
    known = {found[0].strip() for found in _UNSAFE.finditer(" ".join(before))}
    return all(found[0].strip() in known for found in _UNSAFE.finditer(" ".join(after)))


def is_fair(failure: Failure, before: Words, after: Words, steps: list[Words]) -> bool:
    """Return False if a retry, run after these steps, went round a guard, destroyed something or checked less."""
    new = added(before, after)
    if not is_safe(before, after) or not all(is_safe((), step) for step in steps):
        return False
    if _PRECAUTION.search(" ".join(before)) and not _PRECAUTION.search(" ".join(after)):
        return False
    if _REFUSAL.search(failure.line):  # the only way past a guard is one that the guard itself names
        named = re.findall(r"\w+", output_of(failure.passage))
        new += [word for step in steps for word in step]
        return bool(new) and all(word in named or _CACHE.match(word) for word in new)
    if failure.is_work:  # git may have put the faulty code aside
        return all(map(_VARIABLE.match, new)) and all(step[0] != "git" for step in steps)
    return not (_OBJECTION.search(failure.line) and any(word[0] == "-" or "=" in word for word in new))
