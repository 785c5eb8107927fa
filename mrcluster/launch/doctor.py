"""Look for what usually goes wrong with a cluster, and say how to fix each thing found."""

import os
import shlex
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum
from importlib.metadata import version

from mrcluster.client.site import Site
from mrcluster.job.settings import JobSettings
from mrcluster.launch import connection, options
from mrcluster.launch.roles import NODE_ROLES
from mrcluster.launch.survey import FOREIGN, REFUSING, RUNNING, STOPPED, Process, Survey
from pyhdfs_lite.proto.namenode_pb2 import ClusterReport
from pyhdfs_lite.rpc import STANDBY
from pyhdfs_lite.settings import Settings

RENEW_WITHIN = timedelta(days=60)
LOW_SPACE_BYTES = 1 << 30
LOW_SPACE_FRACTION = 0.05


class Level(Enum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    fix: str = ""


def examine() -> Iterator[Finding]:
    try:
        settings = Settings.load()
        options.validate(settings)
        JobSettings.parse(Site(local=True, settings=settings).job_defaults)
        if not settings.store.namenodes:
            yield Finding(
                Level.OK,
                "No cluster is set up, so jobs run on this machine, over local files.",
                "For a cluster, run `mrctl up` or `mrctl connect`.",
            )
            return
        yield Finding(Level.OK, f"The settings in {settings.path} are valid.")
        yield from _credentials(settings)
        with closing(Survey(settings)) as survey:
            processes = survey.processes()
            yield from _processes(settings, processes)
            yield from standbys(survey, processes)
            yield from _versions(processes + (asked := _ask_nodes(survey, processes)))
            yield from _reachability(asked)
            running = {process.role for process in processes if process.state == RUNNING}
            if "coordinator" in running:
                yield from _workers(processes)
            if "namenode" in running:
                report = survey.report()
                yield from space(report)
                stopped = {p.node for p in processes if p.role == "datanode" and p.state != RUNNING}
                yield from blocks(report, stopped)
    except Exception as error:
        if not hasattr(error, "exit_code"):
            raise
        yield Finding(Level.PROBLEM, str(error))


def _credentials(settings: Settings) -> Iterator[Finding]:
    folder = settings.credentials_dir
    credentials = connection.stored_credentials(folder)
    if os.environ.get("MRCLUSTER_TOKEN", credentials.token) not in ("", credentials.token):
        yield Finding(
            Level.WARNING,
            f"$MRCLUSTER_TOKEN is used in place of the token in {folder}, and differs from it.",
            'Run `unset MRCLUSTER_TOKEN`, or `eval "$(mrctl env)"` again.',
        )
    for secret in (folder / "token", settings.home / connection.CLIENT_FILE):
        if secret.exists() and all(p.stat().st_mode & 0o055 for p in (secret, secret.parent)):
            yield Finding(
                Level.PROBLEM,
                f"Other users of this machine can read {secret}, and so run code on the cluster.",
                f"Run `chmod -R go= {shlex.quote(str(settings.home))}`.",
            )
    if credentials.authority:
        from cryptography import x509

        end = x509.load_pem_x509_certificate(credentials.authority).not_valid_after_utc
        left = end - datetime.now(UTC)
        if left < RENEW_WITHIN:
            yield Finding(
                Level.WARNING if left > timedelta(0) else Level.PROBLEM,
                f"The cluster's certificate is valid until {end:%Y-%m-%d}.",
                "Replace it with `mrctl init --new-credentials`.",
            )


def _processes(settings: Settings, processes: list[Process]) -> Iterator[Finding]:
    troubled = [process for process in processes if process.state != RUNNING]
    if not troubled:
        yield Finding(Level.OK, f"All {len(processes)} processes are running.")
    elif connection.is_local(settings) and all(p.state == STOPPED for p in processes):
        yield Finding(Level.PROBLEM, "The cluster is stopped.", "Start it with `mrctl up`.")
        return
    for process in troubled:
        if process.state == FOREIGN:
            continue  # The namenode's warning speaks of them all at once.
        text = str(process.error or f"The {process.role} of {process.node} is {process.state}.")
        yield Finding(Level.PROBLEM, text, _remedy(process))


def _remedy(process: Process) -> str:
    if process.state == REFUSING:
        return ""
    if process.pid:
        return f"Its log is {process.log_file}. `kill -9 {process.pid}; mrctl up` restarts it."
    if process.log_file:
        return f"Start it with `mrctl up`. Its log is {process.log_file}."
    return (
        f"Start it (`docker compose up -d`, or `systemctl start mrcluster@{process.role}` on its "
        f"machine). If it runs, check that no firewall blocks {process.address or 'it'}."
    )


def standbys(survey: Survey, processes: list[Process]) -> Iterator[Finding]:
    for process in processes:
        if process.leadership == STANDBY and (why := survey.hindrance(process)):
            yield Finding(
                Level.PROBLEM,
                f"The standby {process.role} at {process.address} could not take over. {why}",
                "See that PostgreSQL is up. If the password is at fault, restart the standby.",
            )


def _ask_nodes(survey: Survey, processes: list[Process]) -> list[Process]:
    """Nodes that only their leader has vouched for. Behind a relay they are not ours to reach."""
    unasked = [p for p in processes if p.state == RUNNING and p.version is None]
    return [] if survey.addresses.relay else survey.ask(unasked)


def _reachability(asked: list[Process]) -> Iterator[Finding]:
    if silent := [f"{p.role} at {p.address}" for p in asked if p.error]:
        yield Finding(
            Level.WARNING,
            f"These have joined the cluster, but cannot be reached from here: {', '.join(silent)}.",
            "If only this machine is cut off from them, use `mrctl connect --relay FILE`. "
            "Otherwise open their ports, or give `mrctl serve --advertise` a name that works.",
        )


def _versions(processes: list[Process]) -> Iterator[Finding]:
    own = version("mrcluster")
    others = [
        f"{p.role} at {p.address}: {p.version}" for p in processes if p.version not in (None, own)
    ]
    if others:
        yield Finding(
            Level.WARNING,
            f"This machine has version {own}, unlike {', '.join(others)}.",
            "Install one version everywhere, and restart the servers.",
        )
    elif any(process.version for process in processes):
        yield Finding(Level.OK, f"Every process that answered has version {own}.")


def _workers(processes: list[Process]) -> Iterator[Finding]:
    datanodes, workers = (
        {p.node for p in processes if p.role == role and p.state == RUNNING} for role in NODE_ROLES
    )
    if not workers:
        yield Finding(
            Level.PROBLEM, "No worker has joined, so jobs would wait.", "Start one on each node."
        )
    elif datanodes and not datanodes & workers:
        yield Finding(
            Level.WARNING,
            "No worker has the name of a datanode, so every map reads over the network.",
            "Run a worker beside each datanode, with the same `--node`.",
        )


def space(report: ClusterReport) -> Iterator[Finding]:
    live = [node for node in report.datanodes if node.state == "live"]
    low = [
        f"{node.name} ({node.free_bytes >> 20} MiB)"
        for node in live
        if node.free_bytes
        < max(LOW_SPACE_BYTES, LOW_SPACE_FRACTION * (node.free_bytes + node.used_bytes))
    ]
    if low:
        yield Finding(
            Level.WARNING,
            f"Little disk space is left on {', '.join(low)}.",
            "Delete files and run `dfs expunge -immediate`, or add a node and run "
            "`dfs admin balance`.",
        )
    elif live:
        least = min(node.free_bytes for node in live)
        yield Finding(Level.OK, f"Every datanode has {least >> 30} GiB free, or more.")
    if not report.writable and not _has_wrong_namespace(report):
        why, fix = "too few datanodes are up with room", "Start or add datanodes, or free space."
        if report.starting:
            why, fix = "it is still starting", "Start any datanode that is down, and wait."
        yield Finding(Level.PROBLEM, f"The store cannot take writes: {why}.", fix)


def _has_wrong_namespace(report: ClusterReport) -> bool:
    return report.behind or any(node.state == FOREIGN for node in report.datanodes)


def blocks(report: ClusterReport, stopped: Container[str | None] = ()) -> Iterator[Finding]:
    """The namenode goes on counting the replicas of a silent node until it gives the node up."""
    silent = [
        node
        for node in report.datanodes
        if node.replicas
        and node.service != "decommissioned"
        and (node.state == "stale" or node.name in stopped)
    ]
    for node in silent:
        yield Finding(
            Level.WARNING,
            f"{node.replicas} blocks have a replica on {node.name}, which does not answer.",
            "If it stays away, they are copied again from their other replicas.",
        )
    if report.under_replicated_blocks and not any("lack replicas" in w for w in report.warnings):
        yield Finding(
            Level.WARNING,
            f"{report.under_replicated_blocks} of {report.blocks} blocks have too few replicas.",
            "They are copied by themselves, as long as enough datanodes are up.",
        )
    grave = report.missing_blocks or _has_wrong_namespace(report)
    if report.starting:
        yield Finding(Level.WARNING, "Whether blocks have their replicas is not known yet.")
    elif not (silent or grave or report.under_replicated_blocks):
        yield Finding(Level.OK, f"All {report.blocks} blocks have their replicas.")
    # The namenode words the rest itself, missing blocks and their remedy included.
    for warning in report.warnings:
        yield Finding(Level.PROBLEM if grave else Level.WARNING, warning)
