"""A throw-away cluster of real processes, as `mrctl up` starts them."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self
from unittest import mock

import psutil

from mrcluster.launch import environment, process
from mrcluster.launch.layout import Member
from mrcluster.launch.local import LocalCluster, throwaway
from mrcluster.launch.process import DFS, MRCTL
from pyhdfs_lite import testing as store_testing
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.paths import STAGING
from pyhdfs_lite.settings import Settings

FREEZE_TIMEOUT_S = 60


class Cluster:
    """Runs inside a `with` block, and its processes end even if the tests are killed.

    `settings` takes what `mrctl up -D` takes. The nodes are `node1`, `node2` and so on. Each switch
    acts on the processes that match its `role`, its `node` or both. With a PostgreSQL
    `database` and `standbys`, namenodes and coordinators are on `head`, `head2` and so on.
    """

    _local: LocalCluster

    def __init__(
        self,
        nodes: int = 4,
        *,
        block_size: int | str | None = None,
        replication: int | None = None,
        database: str | None = None,
        standbys: int = 0,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.nodes = [f"node{number}" for number in range(1, nodes + 1)]
        given = {"dfs.blocksize": block_size, "dfs.replication": replication}
        given |= {"store.database": database}
        self._standbys = standbys
        self._defines = {
            key: str(value)
            for key, value in {**given, **(settings or {})}.items()
            if value is not None
        }
        self._frozen: dict[Member, list[psutil.Process]] = {}
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._local = stack.enter_context(throwaway())
            self._local.up(len(self.nodes), self._defines, self._standbys)
            stack.callback(self.thaw)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    # Reaching it

    @property
    def home(self) -> Path:
        return self._local.home

    @property
    def settings(self) -> Settings:
        return Settings.load(self.home)

    @property
    def env(self) -> dict[str, str]:
        """What `mrctl env` prints, and `MRCLUSTER_HOME`."""
        return {"MRCLUSTER_HOME": str(self.home), **environment.variables(self.settings)}

    @property
    def web_url(self) -> str:
        """`http://HOST:PORT`. WebHDFS is under `/webhdfs/v1`."""
        return self.env["MRCLUSTER_WEB_URL"]

    @property
    def webhdfs_url(self) -> str:
        """`webhdfs://HOST:PORT`, as Hadoop and Spark write it."""
        return self.env["MRCLUSTER_WEBHDFS_URL"]

    @property
    def token(self) -> str:
        return self._local.credentials().token

    @cached_property
    def client(self) -> Client:
        return self._stack.enter_context(Client(self.settings, self._local.credentials()))

    @contextlib.contextmanager
    def activated(self) -> Iterator[None]:
        """Point this process's environment at the cluster, and so `dfs://` and `job.run`."""
        with mock.patch.dict(os.environ, {**self._local.environment(), **self.env}, clear=True):
            yield

    def dfs(self, *arguments: object, **options: Any) -> "subprocess.CompletedProcess[Any]":
        """Run `dfs`, with the options of `subprocess.run`. `check` and `text` default to true."""
        return self._run(DFS, arguments, **options)

    def mrctl(self, *arguments: object, **options: Any) -> "subprocess.CompletedProcess[Any]":
        """Run `mrctl`, in the same way."""
        return self._run(MRCTL, arguments, **options)

    def _run(
        self,
        program: Sequence[str],
        arguments: Sequence[object],
        *,
        check: bool = True,
        text: bool = True,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "subprocess.CompletedProcess[Any]":
        done = subprocess.run(
            [*program, *map(str, arguments)],
            env={**self._local.environment(), **self.env, **(env or {})},
            capture_output=True,
            text=text,
            **options,
        )
        if check and done.returncode:
            error = subprocess.CalledProcessError(
                done.returncode, done.args, done.stdout, done.stderr
            )
            error.add_note(os.fsdecode(done.stderr))
            raise error
        return done

    # Looking inside

    def pid(self, role: str, node: str | None = None) -> int | None:
        return self._one(role, node).daemon.pid

    def address(self, role: str, node: str | None = None) -> str:
        return self._one(role, node).address

    def data_dir(self, role: str, node: str | None = None) -> Path:
        return self._one(role, node).data_dir

    def log(self, role: str, node: str | None = None) -> str:
        return self._one(role, node).daemon.log_file.read_text(errors="replace")

    # Switches

    def kill(self, role: str | None = None, node: str | None = None) -> None:
        """`kill -9`. With only a node, its tasks die too, as they would with the machine."""
        members = self._matching(role, node)
        tasks = [] if role else [each for member in members for each in _family(member)[1:]]
        process.stop((member.daemon for member in members), grace_s=0)
        _send(tasks, signal.SIGKILL)
        self._thaw(members)

    def stop(self, role: str | None = None, node: str | None = None) -> None:
        """Shut down cleanly."""
        members = self._matching(role, node)
        self._thaw(members)
        process.stop(member.daemon for member in members)

    def freeze(self, role: str | None = None, node: str | None = None) -> None:
        """Suspend, with any tasks. Connections stay open, and nothing answers on them."""
        for member in self._matching(role, node):
            member.daemon.send(signal.SIGSTOP)
            process.wait_until(partial(_is_still, member), FREEZE_TIMEOUT_S)
            self._frozen[member] = _family(member)
            _send(self._frozen[member], signal.SIGSTOP)

    def thaw(self, role: str | None = None, node: str | None = None) -> None:
        """Resume what is frozen; with no argument, all of it."""
        self._thaw(self._matching(role, node) if role or node else list(self._frozen))

    def start(self, role: str | None = None, node: str | None = None) -> None:
        """Start what is down (with no argument, all of it), and wait until it has joined."""
        everyone = self._local.members()
        chosen = self._matching(role, node) if role or node else everyone
        missing = [member for member in chosen if not member.daemon.pid]
        self._local.start(missing)
        awake = [m for m in everyone if m in missing or (m.daemon.pid and m not in self._frozen)]
        self._local.wait(awake)

    def restart(self, role: str | None = None, node: str | None = None) -> None:
        """`kill`, then `start`."""
        self.kill(role, node)
        self.start(role, node)

    def damage_block(self, path: str, index: int = 0, replicas: int | None = 1) -> list[str]:
        """Flip a byte in some replicas (None: all) of a file's block, and name their nodes."""
        file_id = self.client.stat(path).id
        blocks = self.client.locate([file_id])[file_id]
        if not -len(blocks) <= index < len(blocks):
            raise ValueError(f"{path} has {len(blocks)} blocks, so none has the index {index}.")
        block = blocks[index]
        nodes = sorted(block.nodes)[:replicas]
        if len(nodes) < (replicas or 1):
            raise ValueError(f"Block {index} of {path} has only {len(nodes)} good replicas.")
        for node in nodes:
            store_testing.damage(self.data_dir("datanode", node), block.id)
        return nodes

    def reset(self) -> None:
        """Bring every process back, and delete every file."""
        self.thaw()
        self.start()
        for entry in list(self.client.listdir("/")):
            if entry.path != STAGING:
                self.client.delete(entry.path, recursive=True, skip_trash=True)
        self.client.empty_trash()

    def _thaw(self, members: list[Member]) -> None:
        for member in members:
            _send(self._frozen.pop(member, []), signal.SIGCONT)

    def _matching(self, role: str | None, node: str | None) -> list[Member]:
        everyone = self._local.members()
        found = [m for m in everyone if role in (None, m.role) and node in (None, m.node)]
        if not found or not (role or node):
            names = ", ".join(member.name for member in everyone)
            raise ValueError(f"role={role!r}, node={node!r} picks none of: {names}")
        return found

    def _one(self, role: str, node: str | None) -> Member:
        first, *others = self._matching(role, node)
        if others:
            raise ValueError(f"Every node has a {role}. Name one, such as node={first.node!r}.")
        return first


def _family(member: Member) -> list[psutil.Process]:
    """A process, then its descendants."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if pid := member.daemon.pid:
            parent = psutil.Process(pid)
            return [parent, *parent.children(recursive=True)]
    return []


def _is_still(member: Member) -> bool:
    """On a busy machine, other threads go on answering calls until one has taken the signal."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if pid := member.daemon.pid:
            return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return True


def _send(processes: list[psutil.Process], number: signal.Signals) -> None:
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.send_signal(number)
