import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TEXT = (
    "the quick brown fox jumps over the lazy dog\n"
    "The dog sleeps; the fox doesn't\n"
    "\n"
    'naïve café "quoted" back\\slash 10 9 100\n'
    "a rose is a rose is a rose\n"
) * 3


def mrctl(folder, *arguments, env=None, check=True):
    done = subprocess.run(
        [sys.executable, "-m", "mrcluster", *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def output_of(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.glob("part-*")))


def write(folder, **files):
    """`a_py` is the file `a.py`."""
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (folder / ".".join(name.rsplit("_", 1))).write_bytes(data)
