"""A whole cluster on this machine: one background process for each role, on loopback.

All of it lives under `local/` in the home folder. Nothing supervises the processes: `up` starts
those that are missing.
"""

import fcntl
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrcluster.launch import connection, layout, options, process
from mrcluster.launch.layout import Member, count_nodes
from mrcluster.launch.roles import HEAD_ROLES
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.disk import make_private_folder
from pyhdfs_lite.errors import ClusterError, SettingsError, UnavailableError
from pyhdfs_lite.settings import Settings, StoreSettings

if TYPE_CHECKING:
    from mrcluster.launch.survey import Survey

FULL_REPLICATION = 3
START_TIMEOUT_S = 90


@dataclass(frozen=True)
class Outcome:
    started: list[Member]
    restarted: bool
    previous: Path | None
    """A connection file for the cluster that the settings named until now."""


class LocalCluster:
    def __init__(self, home: Path, lifeline: int | None = None) -> None:
        """With `lifeline`, the reading end of a pipe, processes stop when its other end closes."""
        self.home, self.root, self._lifeline = home, home / layout.FOLDER, lifeline
        self._children: dict[Member, subprocess.Popen[bytes]] = {}

    def members(self) -> list[Member]:
        return layout.read(self.root)

    def credentials(self) -> Credentials:
        return connection.stored_credentials(self.home / connection.LOCAL_CREDENTIALS)

    def environment(self) -> dict[str, str]:
        """This process's environment, less whatever in it was meant for another cluster."""
        kept = {
            name: text for name, text in os.environ.items() if not name.startswith("MRCLUSTER_")
        }
        return {**kept, "MRCLUSTER_HOME": str(self.home)}

    def up(
        self,
        nodes: int | None = None,
        defines: Mapping[str, str] | None = None,
        standbys: int | None = None,
    ) -> Outcome:
        """Start whatever is down, and return once the cluster takes writes and jobs.

        Options are saved for the next time. If one changes what servers read, they all restart.
        """
        changes = options.changes_for(defines or {})
        with self._locked():
            before = Settings.load(self.home)
            options.validate(before)
            connection.check_may_leave(before)
            if not ((folder := self.home / connection.LOCAL_CREDENTIALS) / "token").exists():
                Credentials.generate().save(folder)
            known = self.members()
            saved = before.section("local", options.LocalSettings)
            nodes, standbys = nodes or saved.nodes, saved.standbys if standbys is None else standbys
            self._check_database(replace(before.store, **changes.get("store", {})), standbys)
            members = layout.plan(self.root, known, nodes, standbys)
            changes["local"] = {"nodes": nodes, "standbys": standbys or None}
            previous = connection.leave(before)
            after = self._configure(before, members, changes)
            stale = _server_view(before, known) != _server_view(after, members)
            running = [m for m in known if m.daemon.pid and (stale or m not in members)]
            _stop(running)
            layout.write(self.root, members)
            missing = [member for member in members if not member.daemon.pid]
            self.start(missing)
            self.wait(members)
            return Outcome(missing, bool(running), previous)

    def down(self) -> list[Member]:
        """Stop every process, and return those that were running."""
        if not self.members():
            return []
        with self._locked():
            running = [member for member in self.members() if member.daemon.pid]
            _stop(running)
            return running

    def start(self, members: Iterable[Member]) -> None:
        nodes = count_nodes(self.members())
        environment = self.environment()
        for member in members:
            command = [
                *process.MRCTL,
                "serve",
                member.role,
                f"--listen={member.address}",
                f"--node={member.node}",
                f"--data-dir={member.data_dir.parent}",
                f"--log-file={member.daemon.log_file}",
                f"--pid-file={member.daemon.pid_file}",
            ]
            if member.role == "worker":
                command.append(f"--share={nodes}")
            if member.role == "namenode" and Settings.load(self.home).store.replication is None:
                command.append(f"-Dstore.replication={min(nodes, FULL_REPLICATION)}")
            if self._lifeline is not None:
                command.append("--stop-with-stdin")
            self._children[member] = member.daemon.start(command, environment, self._lifeline)
        # Until a process holds its pid file, a second `up` or a `down` would overlook it.
        process.wait_until(
            lambda: all(m.daemon.pid or c.poll() is not None for m, c in self._children.items()),
            START_TIMEOUT_S,
        )

    def wait(self, members: list[Member]) -> None:
        """Return when these processes serve, and each node among them has joined."""
        from mrcluster.launch.survey import Survey

        deadline = time.monotonic() + START_TIMEOUT_S
        silent = list(members)
        with closing(Survey(Settings.load(self.home), self.credentials())) as survey:
            while True:
                _check_running(members)
                try:
                    while silent:
                        survey.ping(silent[0].role, silent[0].address)
                        del silent[0]
                    return _check_joined(survey, members, whole=members == self.members())
                except UnavailableError as error:
                    if time.monotonic() > deadline:
                        raise UnavailableError(
                            f"The cluster is not ready after {START_TIMEOUT_S} s. {error} The logs "
                            f"are in {self.root / 'logs'}. `mrctl down` stops what did start."
                        ) from None
                time.sleep(0.05)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        for folder in ("run", "logs"):
            make_private_folder(self.root / folder)
        (path := self.root / "run" / "lock").touch(0o600)
        with path.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _check_database(self, store: StoreSettings, standbys: int) -> None:
        """Refuse a database that cannot be used, before any setting is saved or server stopped.

        A saved one too: servers take their password from this environment, which may lack it now.
        """
        if store.database:
            from pyhdfs_lite.election import check_database

            check_database(store, self.credentials())
        elif standbys:
            raise SettingsError(
                "Standbys need PostgreSQL. "
                "Add --database postgresql://USER@HOST/NAME, or --standbys 0."
            )

    def _configure(
        self, settings: Settings, members: list[Member], changes: Mapping[str, Mapping[str, Any]]
    ) -> Settings:
        namenodes, coordinators, (web,) = (
            tuple(member.address for member in members if member.role == role)
            for role in HEAD_ROLES
        )
        addresses = connection.Addresses(namenodes, coordinators, f"http://{web}")
        sections = addresses.sections()
        if connection.is_local(settings):
            del sections["store"]["relay"]  # Here it is the user's choice, not a leftover.
        settings = connection.update(
            settings, {"credentials": connection.LOCAL_CREDENTIALS, **sections}
        )
        return connection.update(settings, changes)


@contextmanager
def throwaway() -> Iterator[LocalCluster]:
    """A cluster in a temporary folder, not yet up. Its processes never outlive this one."""
    lifeline, held = os.pipe()
    try:
        with tempfile.TemporaryDirectory(prefix="mrcluster-") as home:
            cluster = LocalCluster(Path(home), lifeline)
            try:
                yield cluster
            finally:
                cluster.down()
    finally:
        os.close(lifeline)
        os.close(held)


def _check_running(members: list[Member]) -> None:
    for member in members:
        if not member.daemon.pid:
            raise ClusterError(
                f"The process {member.name} stopped. Its log, {member.daemon.log_file}, ends:\n"
                f"{member.daemon.last_words()}"
            )


def _check_joined(survey: "Survey", members: list[Member], whole: bool) -> None:
    """Raise `UnavailableError` while waiting may help, and another error once it will not."""
    present = {member.role for member in members}
    joined, trouble = [], False
    if "namenode" in present:
        report = survey.report()
        joined += [("datanode", d.name) for d in report.datanodes if d.state == "live"]
        trouble = any(d.state == "foreign" for d in report.datanodes)
    if "coordinator" in present:
        joined += [("worker", w.info.node) for w in survey.workers() if w.state != w.LOST]
    for member in members:
        leader = {"datanode": "namenode", "worker": "coordinator"}.get(member.role)
        if leader in present and (member.role, member.node) not in joined and not trouble:
            raise UnavailableError(f"{member.name} has not joined the {leader}.")
    if whole and (trouble or not report.writable):
        kind = UnavailableError if report.starting and not trouble else ClusterError
        raise kind(" ".join(["The cluster runs, but cannot take writes.", *report.warnings]))


def _server_view(settings: Settings, members: list[Member]) -> object:
    """What a running server has read, and will not read again."""
    sections: list[object] = [settings.section(*each) for each in options.SERVER_SECTIONS.items()]
    return sections, settings.store.replication or min(count_nodes(members), FULL_REPLICATION)


def _stop(members: list[Member]) -> None:
    # The engine cleans up in the store, and the namenode sends datanodes a last snapshot.
    for roles in (("web", "coordinator", "worker"), ("namenode",), ("datanode",)):
        process.stop(member.daemon for member in members if member.role in roles)
