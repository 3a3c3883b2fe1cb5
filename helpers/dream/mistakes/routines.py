"""Without a model: the commands that build and test a project, found by how many sessions ran them."""

import re
from collections import defaultdict

from ...core.signature import is_path
from ...core.types import Change, Passage
from .calls import Step, fits, steps_of, worked
from .changes import ProjectLessons, cite, is_routine, make_fact, rules_out
from .remedies import NARROWING, is_safe, is_variant

NOTE = "commands"
MOST = 6
# Every agent knows these, in every project.
_EVERYDAY = re.compile(r"(git|gh|cd|mv|cp|ln|mkdir|touch|chmod|export|source|open|xargs|for|do|done|if|then|else|fi)\b")
_SHIPS = re.compile(r"publish|deploy|release|push|upload|migrat|apply|prod|reset|clean")  # not to be run on a hint
_PLAIN = re.compile(r"(?!\w+=\S*$)[\w@./\\:=,+ -]{2,120}")  # and more than a variable being set


def changes(project: ProjectLessons) -> list[Change]:
    """Adds the most used commands that no lesson warns against, and confirms those that were run again."""
    lines = project.lines()
    warned = [Step(tuple(form.split())) for fact in lines for form in rules_out(fact)]
    known = {fact.text for fact in lines if is_routine(fact)}
    room, found, chosen = MOST - len(known), [], list[Step]()
    for step, runs in _usual(project):
        # Another form of a command that has a line would repeat that line, or lead round a guard.
        if any(fits(other.text, step) or is_variant(other.words, step.words) for other in warned + chosen):
            continue
        chosen.append(step)
        evidence = [cite(passage, step.text) for passage in runs if passage.key in project.new]
        if not evidence:
            continue
        fact = make_fact(f"Routine command here: `{step.text}`.", project.name, evidence[-5:], [])
        fact.note = NOTE
        if fact.text in known:
            found.append(Change("confirm", fact, [fact.id]))
        elif room > 0 and not project.is_unwanted(fact):
            found.append(Change("add", fact))
            room -= 1
    return found


def _usual(project: ProjectLessons) -> list[tuple[Step, list[Passage]]]:
    """Each command that several sessions ran and that mostly worked, with its successes, the most used first."""
    ran: dict[str, set[str]] = defaultdict(set)
    successes: dict[str, dict[str, Passage]] = defaultdict(dict)
    failures: dict[str, set[str]] = defaultdict(set)
    for passage in (call for session in project.sessions for call in session if call.speaker == "command"):
        for step in steps_of(passage):
            ran[step.text].add(passage.source)
            if worked(passage, step):
                successes[step.text][passage.source] = passage
            elif passage.ok is False:
                failures[step.text].add(passage.source)
    usual = []
    for text in sorted(successes, key=lambda text: -len(ran[text])):
        step, never_worked = Step(tuple(text.split())), failures[text] - successes[text].keys()
        # A command that names a file may recur only because one task did, and in a long history anything recurs.
        needed = max(3 if is_path(text) else 2, len(project.sessions) / 25)
        if len(ran[text]) >= needed and len(successes[text]) > max(1, len(never_worked)) and _saves_time(step):
            usual.append((step, sorted(successes[text].values(), key=lambda passage: passage.time)))
    return usual


def _saves_time(step: Step) -> bool:
    if step.looks or step.writes or _EVERYDAY.match(step.text) or not _PLAIN.fullmatch(step.text):
        return False
    return is_safe((), step.words) and not _SHIPS.search(step.text) and not NARROWING.match(step.words[-1])
