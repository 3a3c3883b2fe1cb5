"""What a lesson never advises, however many sessions did it."""

import re

from .calls import Words

_UNSAFE = re.compile(
    r"""(?i: force | skip | bypass | ignore | disable | override | allow | insecure | unsafe | danger )
    | (?i: no[-_]?(verify|check|gpg|sandbox|hook|audit|strict) | hookspath | break-system )  # skips a check
    | (?i: (husky|hook|verify|unauthorized|ssl)\w*=(0|false) ) | commit.*\ -n\b
    | (?<!\S) -[a-z]?f[a-z]? (?!\S|\ \S*(\.ya?ml|file)) | push.*\ \+\w | --admin  # forces, unless -f names a file
    | (?<!\S) (sudo|su|doas|chown|chflags|chattr) (?!\S) | chmod\ (?!\+x)  # raises privileges
    | (?<!\S) (rm|rmdir|rd|del|mv|unlink|-D|--hard) (?!\S) | git\ (clean|restore|checkout.*\ (--|\.)(?!\S))
    | (?i: \b (drop(?!down|box)|truncate|prune|destroy|purge|delete|remove|reset|wipe|flush|(p|task)?kill) )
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
