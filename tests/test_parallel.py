import os
import subprocess
import sys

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
