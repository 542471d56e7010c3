import signal
import subprocess
import sys

from bayesbench.bench.files import slug

KILLED_WHILE_WRITING = """\
import os, pathlib, sys
from bayesbench.core.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_a_kill_during_a_write_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "record.json").write_text("whole")
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path])
    assert done.returncode == -signal.SIGKILL
    assert path.read_text() == "whole"


def test_names_that_differ_get_slugs_that_differ_and_are_safe_in_a_shell():
    slugs = [slug(name) for name in ("a b", "a-b", "A b", "a$b", "é", "è", "$(x)", "..", "-")]
    assert len(set(slugs)) == len(slugs)
    assert all(text.isascii() and text.replace("-", "").isalnum() for text in slugs)
