"""The experiments on a team's own agent, with scripted models. They prove the plumbing and code's guards alone."""

import json
from contextlib import closing

import pytest

from . import live
from .benchmarks import sql_agent
from .fake import Platform
from .test_own_agent import Model

LESSON = "Read `sqlite_master` for the tables."


def questions(source):
    return json.loads((source / "questions.json").read_text())


@pytest.mark.parametrize("source", sql_agent.DATABASES.values(), ids=sql_agent.DATABASES)
def test_each_question_has_a_query_that_gives_its_answer(source):
    for number, question in enumerate(questions(source), 1):
        with closing(sql_agent.database(source, number)) as db:
            result, failed = sql_agent.run_sql(db, question["sql"])
        assert not failed and sql_agent.is_right(result.split("\n")[1], question["answer"]), number


def test_only_an_agent_that_remembers_closes_the_gap(capsys):
    keys = {one["question"]: str(one["answer"]) for one in questions(sql_agent.DATABASES["held-out"])}
    dreamer = Model((LESSON, "fact", "SELECT count(*) FROM sqlite_master"))

    def answer(system, prompt, schema):
        if [*schema["properties"]] == ["notes"]:
            return {"notes": LESSON}
        if "sql" not in schema["properties"]:
            return dreamer(system, prompt, schema)
        if LESSON in system or "Result:" in prompt:
            return {"sql": "", "answer": next(keys[question] for question in keys if prompt.startswith(question))}
        return {"sql": "SELECT count(*) FROM sqlite_master", "answer": ""}

    live.sql_agent(Platform(answer).client())
    closed = [float(line.rpartition(" ")[2].rstrip("}")) for line in capsys.readouterr().out.splitlines()]
    assert closed == pytest.approx([0, 39 / 40, 35 / 40], abs=0.006)
