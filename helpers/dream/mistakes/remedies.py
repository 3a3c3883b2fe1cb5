"""Finds the call that did a failed call's job, and what was different about it. It is the same for every tool."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

from ...core.signature import is_path
from ...core.types import Passage
from .calls import Step, Words, added, failed, is_command, output_of, steps_of, words_of, worked
from .errors import UNKNOWN, error_lines
from .groups import Failure
from .guards import NARROWING, is_fair

NAME = re.compile(r"[\w-]+")
# A change is made of names and of marks that mean something to a program, such as `*` or `&&`.
PART = re.compile(r"""[\w-]+|(?<!\S)''(?!\S)|[^\w\s'"/.,:=…]""")
MOST_PARTS = 6  # a word with more new parts is another text, and not a correction
QUOTED = "+'"  # the change of putting a word in quotes
_SETS_UP = re.compile(r"(cd|source|\.|export) |\$env:")  # a step that prepares the shell for those after it


@dataclass(frozen=True, eq=False)
class Retry:
    """A later call that did the job of a failed one, and ended well."""

    failure: Failure
    passage: Passage
    before: Words  # the step that failed
    after: Words  # and as it was run again
    between: tuple[tuple[Passage, Step], ...]  # the steps that may have repaired something meanwhile
    is_proven: bool  # otherwise a pipe hid its exit code, and it only printed no error
    is_edited: bool  # a file was edited meanwhile, or someone stepped in, which makes it ordinary work

    @property
    def is_plain(self) -> bool:
        """Whether the same call passed with nothing done meanwhile."""
        return self.before == self.after and not self.between

    @cached_property
    def change(self) -> frozenset[str]:
        """Each `+part` and `-part` of the call, and each `after step`. It is empty if unfit to advise."""
        steps = [step.words for _, step in self.between]
        if self.is_edited or not is_fair(self.failure, self.before, self.after, steps):
            return frozenset()
        gone, new = added(self.after, self.before), added(self.before, self.after)
        change = {f"+{part}" for part in _new_parts(gone, new)} | {f"-{part}" for part in _new_parts(new, gone)}
        if set(map(_unquoted, new)) & set(map(_unquoted, gone)):
            change.add(QUOTED)
        return frozenset(change.union(step_change(step) for _, step in self.between))


@lru_cache(maxsize=10_000)
def retry_of(failure: Failure, step: Step) -> Retry | None:
    """Return the likeliest retry of the step that failed: of those that ended well, the most like it."""
    retries: list[Retry] = []
    between: list[tuple[Passage, Step]] = []
    is_edited = False
    for call, other in [(later, one) for later in failure.later for one in steps_of(later) or [Step(("",))]]:
        if is_command(failure.passage) and (not call.call or _edits(call) or (other.writes and not step.writes)):
            is_edited = True
        elif not other.text or is_command(call) != is_command(failure.passage):
            continue
        elif _does_the_job(failure, step, other) and _ended_well(call, other):
            if is_edited and retries:
                break
            before, after = _compared(failure.passage, step, call, other)
            retries.append(Retry(failure, call, before, after, tuple(between), worked(call, other), is_edited))
            if is_command(call) and worked(call, other) and _is_variant(step.words, other.words):
                break
        elif other.words == step.words:
            break  # it failed again, and what follows belongs to that failure
        elif step_change(other) != step_change(step) and _may_repair(failure.passage, call, other):
            between.append((call, other))
    return max(retries, key=lambda retry: (retry.is_proven, likeness(retry.before, retry.after)), default=None)


def _edits(call: Passage) -> bool:
    return call.speaker == "edit" or (not is_command(call) and bool(re.search(r"(?i)(edit|write)_?file", call.name)))


def _does_the_job(failure: Failure, step: Step, other: Step) -> bool:
    """Return True for the same tool or command, or for one with another name in place of one that does not exist."""
    if not is_command(failure.passage):
        return step.words[0] == other.words[0] and likeness(step.words, other.words) > 0.3
    if other.looks and not step.looks:
        return False
    name = unknown_name(failure, step)
    at = next((at for at, word in enumerate(step.words) if name in parts_in(word)), 0)
    if at and step.words[:at] == other.words[:at] and step.words[at] not in other.words:
        # One script may stand in for another only if it is named alike: `make deploy` is no way to `make test`.
        is_script = step.words[at] == name and "-" not in (name[0], step.words[at - 1][0])
        return not is_script or name in other.text
    return _is_variant(step.words, other.words)


def _ended_well(call: Passage, step: Step) -> bool:
    is_quiet = is_command(call) and not failed(call) and not error_lines(output_of(call), False)
    return worked(call, step) or is_quiet


def _may_repair(failure: Passage, call: Passage, step: Step) -> bool:
    """Return True for a step that does something, and that the failed call did not have."""
    is_new = all(step.words != one.words for one in steps_of(failure))
    has_failed = failed(call) and step == steps_of(call)[-1]
    is_part_of_a_call = _SETS_UP.match(step.text) and len(steps_of(call)) > 1
    return is_new and not has_failed and not step.looks and not is_part_of_a_call


def _compared(failure: Passage, step: Step, call: Passage, retried: Step) -> tuple[Words, Words]:
    """Return the words that failed and those that worked, led by any set-up that only the retry had."""
    tried = [one.words for one in steps_of(failure)]
    if is_command(call) and tried == [one.words for one in steps_of(call)] and steps_of(failure) != steps_of(call):
        return words_of(failure), words_of(call)  # the same steps, joined in another way
    set_up: list[str] = []
    for earlier in takewhile(lambda other: other != retried, steps_of(call)):
        if _SETS_UP.match(earlier.text) and earlier.words not in tried:
            set_up += [*earlier.words, "&&" if "&&" in words_of(call) else ";"]
    return step.words, (*set_up, *retried.words)


def unknown_name(failure: Failure, step: Step) -> str:
    """Return the name in the step that the error says does not exist, if there is one."""
    said = UNKNOWN.search(failure.line)
    if not said:
        return ""
    # It follows the complaint, as in "unknown flag: --stat", or stands before it, as in "rg: command not found".
    near = NAME.findall(failure.line[said.end() :])[:3] + NAME.findall(failure.line[: said.start()])[-1:]
    own = NAME.findall(" ".join(word for word in step.words if not is_path(word) or " " in word))
    return next((name for said_name in near for name in own if said_name in (name, name.lstrip("-"))), "")


def step_change(step: Step) -> str:
    """Name a step that was run first, whichever files and values it was given."""
    words = [word for word in step.words if NAME.fullmatch(word) and word[0] != "-" and word != "run"]
    return f"after {' '.join(words[:2]) or step.words[0]}"


def likeness(before: Words, after: Words) -> float:
    """Return the share of their parts that two calls have in common."""
    old, new = parts_in(" ".join(before)), parts_in(" ".join(after))
    return len(old & new) / max(1, len(old | new))


def parts_in(text: str) -> set[str]:
    return set(PART.findall(text))


def _new_parts(old_words: list[str], words: list[str]) -> set[str]:
    """Return the parts of these words that the old ones lack. Of a word that is mostly new, only its name counts."""
    old, parts = parts_in(" ".join(old_words)), set()
    for word in words:
        new = parts_in(word) - old
        parts |= new if len(new) <= MOST_PARTS else new & set(re.findall(r"[\w-]+(?==)", word))
    return parts


def _unquoted(word: str) -> str:
    return re.sub(r"""['"\\]""", "", word)


def _is_variant(before: Words, after: Words) -> bool:
    """Return True if two commands differ only in options, variables, quotes or the program that runs them."""
    is_another_job = any(NARROWING.match(word) or word == "install" for word in added(before, after))
    if is_another_job or set(before) ^ set(after) == {"--"}:
        return False
    old, new = _operands(before, after), _operands(after, before)
    if not old or not new:
        return before == after
    is_wrapped = new[-len(old) :] == old or old[-len(new) :] == new  # `uv run pytest` for `pytest`, or the reverse
    is_respelled = old[0] in new[0] and old[1:] == new[1:]  # `python3` for `python`
    if len(old) > 1 and old[1:] == new[1 - len(old) :] and old[0] not in new and not is_path(old[1]):
        return True  # `pnpm install` for `npm install`
    is_completed = new[:-1] == old and after[: len(before)] == before and after[len(before)].startswith("-")
    return is_wrapped or is_respelled or is_completed  # the last as in `git push -u origin topic` for `git push`


def _operands(words: Words, other: Words) -> list[str]:
    """Return a command's words without its variables and options, or the values of options that `other` lacks."""
    operands = []
    for previous, word in zip(("", *words), words, strict=False):
        is_value = previous.startswith("-") and previous not in other and word not in other
        if not is_value and not re.match(r"[-+]|\w+=|(env|'')$", word):
            operands.append(_unquoted(word))
    return operands
