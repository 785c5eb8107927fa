import os
import random
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil

from mrcluster.launch import process

ROOT = Path(__file__).resolve().parents[2]
WORDCOUNT = ROOT / "examples" / "wordcount.py"


class Shell:
    """A user's terminal, with one home folder."""

    def __init__(self, home, **variables):
        self.home = home
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MRCLUSTER_")}
        self.env = {**inherited, "MRCLUSTER_HOME": str(home), **variables}

    def mrctl(self, *arguments, **options):
        return self.run(*process.MRCTL, *arguments, **options)

    def dfs(self, *arguments, **options):
        return self.run(*process.DFS, *arguments, **options)

    def run(self, *command, code=0, env=None, **options):
        done = subprocess.run(
            list(map(str, command)),
            env={**self.env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=280,
            **options,
        )
        assert code in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, timeout_s=120, pause_s=0.05):
    assert process.wait_until(condition, timeout_s, pause_s), f"not within {timeout_s} s"


def sample_text(size):
    """Lines of words, of which many are rare."""
    rng = random.Random(size)
    words = [rng.randbytes(4).hex() for _ in range(size // 50)]
    return "".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in range(size // 90))


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]
