"""Tasks, a model that answers them, and a run of one engine: what the engine tests share."""

from helpers.core.schema import Shape
from helpers.engines.runner import Runner
from helpers.engines.task import Task


class Echo(Shape):
    echo: str


def echo(system, prompt, schema):
    return {"echo": prompt}


def tasks(count, role="transcript-analyzer", start=0, model="claude-haiku-5-5"):
    return [Task(role, model, "Echo.", f"{role} 第{n}", Echo) for n in range(start, start + count)]


def echoes(tasks):
    return {task.id: Echo(echo=task.prompt) for task in tasks}


def run(engine, *phases, saved=None, budget=5.0):
    runner, replies = Runner(engine, budget, remote={} if saved is None else saved), {}
    for phase in phases:
        replies |= runner.run(phase)
    return replies, runner
