"""The package stays thin, and the command needs none of the notebooks' packages."""

import ast
import re

from .making import ROOT

MOST_LINES = 30_000  # lower these as the package shrinks; the aim is 24,000 lines and 125,000 nodes
MOST_NODES = 168_500  # statements and expressions, which denser code does not reduce
PACKAGE = ROOT / "helpers"
SOURCES = {path.relative_to(PACKAGE): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
NOTEBOOK_PACKAGES = "IPython|ipykernel|matplotlib|nbclient|nbformat|pandas|papermill|tqdm"
NOTEBOOK_IMPORT = re.compile(rf"(?m)^ *(?:import|from) (?:{NOTEBOOK_PACKAGES}|\.+show|\.+notebook)\b")


def test_the_package_is_within_its_lines():
    lines = sum(source.count("\n") for source in SOURCES.values())
    assert lines <= MOST_LINES


def test_the_package_is_within_its_syntax_nodes():
    nodes = 0
    for source in SOURCES.values():
        nodes += len([node for node in ast.walk(ast.parse(source)) if isinstance(node, (ast.stmt, ast.expr))])
    assert nodes <= MOST_NODES


def test_only_the_notebooks_code_imports_the_notebooks_packages():
    folders = {path.parts[0] for path, source in SOURCES.items() if NOTEBOOK_IMPORT.search(source)}
    assert folders <= {"notebook", "show"}
