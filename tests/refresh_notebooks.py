"""`make notebooks` reruns both notebooks in place on the recordings, so that the committed outputs are real.

`make record` first asks a model for the replies that are missing, or whose prompt has changed, and drops those that
are no longer used. It goes wherever ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL lead. Delete a file in data/recorded
to record all of it afresh.
"""

import argparse
import base64
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import anthropic
import httpx2
import nbformat
from nbclient import NotebookClient

from helpers.core.text import digest
from helpers.engines.recorded import key_of, prompt_of
from helpers.notebook import DREAMING, WIKI

from .fake import Platform
from .making import ROOT


class Recorder(Platform):
    """Stands between a notebook and a model, and passes on only the requests that have no good recording."""

    def __init__(self, file: Path, model: anthropic.Anthropic) -> None:
        super().__init__()
        self.file, self.model = file, model
        self.replies = json.loads(file.read_bytes()) if file.exists() else {}
        self.used, self.asked = set(), 0

    def handle(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        key = key_of(body)
        if self.replies.get(key, {}).get("prompt") != prompt_of(body):
            self.record(key, body)
        self.used.add(key)
        if "tools" in body and len(body["messages"]) > 1:
            self.keep_tool_results(*body["messages"][-2:])
        return Platform(lambda *_: self.replies[key]["reply"]).handle(request)

    def keep_tool_results(self, calls: dict, results: dict) -> None:
        arguments = {block["id"]: block["input"] for block in calls["content"] if block["type"] == "tool_use"}
        for block in results["content"]:
            values = arguments[block["tool_use_id"]].values()
            result = {name: block[name] for name in ("content", "is_error") if name in block}
            self.replies[digest(*values)] = {"about": f"Result of {' '.join(values)}"[:100], "reply": result}
            self.used.add(digest(*values))

    def record(self, key: str, body: dict) -> None:
        message = self.model.messages.create(**body | {"stream": False}, timeout=3600)
        text = "".join(block.text for block in message.content if block.type == "text")
        reply = message.to_dict()["content"] if "tools" in body else json.loads(text)
        about = " ".join(body["messages"][0]["content"].split())
        with self.lock:
            self.replies[key] = {"about": about[:100], "prompt": prompt_of(body), "reply": reply}
            self.asked += 1
            self.save(self.replies)  # at once, so that a run which fails later has lost nothing

    def save(self, keys) -> None:
        lines = [f'"{key}": {json.dumps(self.replies[key], ensure_ascii=False)}' for key in sorted(keys)]
        self.file.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


@contextmanager
def clean_checkout():
    """A folder with the samples and nothing of the maintainer's: no `.env`, login or store."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "data", Path(folder, "data"))  # a copy, so that the wiki links to it as in a clone
        for name in ("helpers", "docs"):
            Path(folder, name).symlink_to(ROOT / name)
        yield folder


def execute(recipe, **variables):
    notebook = nbformat.read(ROOT / recipe.notebook, as_version=4)
    with clean_checkout() as folder:
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "MPLCONFIGDIR": str(ROOT / "scratch/mpl")}
        client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder, env=environment | variables)
    return notebook


def record(recipe) -> None:
    recorder = Recorder(ROOT / recipe.recordings, anthropic.Anthropic())
    with recorder.serve() as url:
        execute(recipe, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="recorder")
    recorder.save(recorder.used)
    print(f"{recipe.recordings}: {len(recorder.used)} replies, {recorder.asked} of them new")


if __name__ == "__main__":
    recipes = {"dreaming": DREAMING, "wiki": WIKI}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("only", nargs="?", choices=recipes)
    arguments = parser.parse_args()
    for recipe in [recipes[arguments.only]] if arguments.only else recipes.values():
        if arguments.record:
            record(recipe)
        nbformat.write(notebook := execute(recipe), ROOT / recipe.notebook)
        for cell in notebook.cells:
            if cell.cell_type == "code" and "learning-curves.csv" in cell.source:  # the README shows the same picture
                (ROOT / "docs/learning-curves.png").write_bytes(base64.b64decode(cell.outputs[0].data["image/png"]))
