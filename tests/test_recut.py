"""A newer reader cuts an unchanged document into other passages."""

from dataclasses import replace

import pytest

from helpers import Store
from helpers.sources.documents import read_document

from .making import current, everything, model, write
from .test_wiki import build
from .test_wiki_pages import clone

SECTIONS = {
    "Rent": "The rent is $900. Tenants pay by transfer on the first working day.",
    "Keys": "Spare keys hang in the porter's lodge. The gate is zanzibar77. The lift is old. Bicycles stay outside.",
    "Bins": "Collection happens early every Tuesday morning.",
}


def by_sentence(passages):
    return [replace(p, text=part) for p in passages for part in p.text.replace(". ", ".\0").split("\0")]


def joined(passages):
    return [replace(passages[0], text=" ".join(p.text for p in passages))]


def relabelled(passages):
    return [replace(p, place=f"Part {p.place}") for p in passages]


def finds_nothing(system, prompt, schema):
    reply = model(system, prompt, schema)
    return reply | {"facts": []} if "questions" in reply else reply


def lease(sections):
    write("docs/lease.md", "".join(f"# {title}\n\n{text}\n\n" for title, text in sections.items()))


@pytest.fixture(params=[by_sentence, joined, relabelled])
def upgrade(request, monkeypatch):
    def read(path, problems):
        return [replace(one, passages=request.param(one.passages)) for one in read_document(path, problems)]

    def install():
        monkeypatch.setattr("helpers.wiki.tracking.read_document", read)
        monkeypatch.setattr("helpers.workflow.intake.READERS", 99)

    lease(SECTIONS)
    build()
    return install


def test_a_fact_stays_though_the_model_does_not_say_it_again(upgrade):
    before = current(Store("wiki"))
    upgrade()
    build(finds_nothing, again=True)
    assert len(before) == 3
    assert current(Store("wiki")) == before


@pytest.mark.parametrize("by_id", [False, True])
def test_what_was_forgotten_stays_out(upgrade, by_id):
    store = Store("wiki")
    store.forget(store.why("zanzibar77")[0].id if by_id else "zanzibar77")
    before = current(store)
    upgrade()
    build(finds_nothing, again=True)
    assert b"zanzibar77" not in everything("wiki")
    assert current(Store("wiki")) == before
    assert Store("wiki").search("porter's lodge", within="sources")


def test_forgotten_words_in_an_edited_passage_stay_out_of_a_fresh_clone():
    lease(SECTIONS)
    build()
    Store("wiki").forget("zanzibar77")
    lease(SECTIONS | {"Keys": f"{SECTIONS['Keys']} So do prams."})
    build()
    clone()
    build(store="clone")
    assert b"zanzibar77" not in everything("wiki") + everything("clone")
