import os
import subprocess
import sys

import nbformat
from nbclient import NotebookClient

from helpers import Dream

from .making import SAMPLE, snapshot, write


def test_files_read_in_other_processes_give_the_same_store_and_problems():
    write("in/broken.jsonl", "{not json")
    script = (
        "import os, sys; from helpers import Dream; from helpers.sources import files; files.WORTH_IT = 0; "
        "os.sched_getaffinity = lambda process: {0, 1}; "
        "print(Dream(sys.argv[1:], store='forked').run().sources_skipped, 'multiprocessing' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, SAMPLE, "in"], capture_output=True, text=True, env=os.environ)
    assert done.stdout.strip() == f"{Dream([SAMPLE, 'in'], store='plain').run().sources_skipped} True"
    assert snapshot("forked") == snapshot("plain")


def test_a_kernel_reads_in_other_processes_and_knows_what_they_opened():
    files = [write(f"in/{name}.txt", "The rent is $900 a month.").resolve() for name in "ab"]
    cell = nbformat.v4.new_code_cell(
        "import os; from helpers import Wiki; from helpers.sources import files; files.WORTH_IT = 0\n"
        "os.sched_getaffinity = lambda process: {0, 1}\n"
        "forks = []; os.register_at_fork(before=lambda: forks.append(1))\n"
        "(wiki := Wiki('in', store='wiki')).run()\n"
        "print(sorted(wiki.intake.opened), len(forks))"
    )
    NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=120).execute()
    assert cell.outputs[-1].text.strip() == f"{list(map(str, files))} 2"
