"""The project's own docker-compose.yml, run under a name and on ports of its own."""

import json
import os
import subprocess
from contextlib import closing, contextmanager

import docker

from mrcluster.launch.survey import RUNNING, Survey
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.errors import UnavailableError
from pyhdfs_lite.settings import Settings
from tests.launch.support import ROOT, Shell, eventually, free_ports

NODES = ["node1", "node2", "node3", "node4"]
SERVERS = ["namenode", "coordinator", "web", *NODES]
V1, V2 = ("docker-compose",), ("docker", "compose")


def works(*command):
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


class Project:
    """`shell` is a terminal on the host, in which `mrctl connect docker` has been run."""

    def __init__(self, folder, program):
        self.name, self.program = f"mrtest{os.urandom(4).hex()}", program
        roles = ("NAMENODE", "COORDINATOR", "WEB")
        ports = {f"MRCLUSTER_{r}_PORT": str(p) for r, p in zip(roles, free_ports(3), strict=True)}
        self.shell = Shell(folder / "home", COMPOSE_PROJECT_NAME=self.name, **ports)
        self.docker = docker.from_env()

    def compose(self, *arguments, **options):
        return self.shell.run(*self.program, *arguments, cwd=ROOT, **options)

    def up(self):
        self.compose("up", "-d")
        self.shell.mrctl("connect", "docker")
        self.wait_until_whole()

    def remove(self):
        for container in self.containers():
            container.remove(force=True)
        self.compose("down", "--volumes")
        self.docker.close()

    def containers(self):
        label = f"com.docker.compose.project={self.name}"
        return self.docker.containers.list(all=True, filters={"label": label}, ignore_removed=True)

    def container(self, service):
        labels = [
            f"com.docker.compose.project={self.name}",
            f"com.docker.compose.service={service}",
        ]
        [found] = self.docker.containers.list(all=True, filters={"label": labels})
        return found

    @property
    def network(self):
        return self.docker.networks.get(f"{self.name}_default")

    def address(self, service):
        networks = self.container(service).attrs["NetworkSettings"]["Networks"]
        return networks[f"{self.name}_default"]["IPAddress"]

    def execute(self, service, *command):
        code, output = self.container(service).exec_run(list(command))
        assert code == 0, output.decode()
        return output.decode()

    @property
    def settings(self):
        return Settings.load(self.shell.home)

    def client(self):
        settings = self.settings
        return Client(settings, settings.credentials())

    def states(self):
        with closing(Survey(self.settings)) as survey:
            return {(each.role, each.node): each.state for each in survey.processes()}

    def wait_until_whole(self):
        def whole():
            try:
                with closing(Survey(self.settings)) as survey:
                    running = [each for each in survey.processes() if each.state == RUNNING]
                    return len(running) >= 11 and survey.report().writable
            except UnavailableError:
                return False

        eventually(whole, pause_s=0.25)

    def healthy(self, path="/"):
        return json.loads(self.shell.dfs("fsck", path, "--json", code=None).stdout)["healthy"]

    # Faults. Each lasts for its `with` block.

    @contextmanager
    def killed(self, service):
        container = self.container(service)
        container.kill()
        container.wait()
        try:
            yield
        finally:
            container.start()

    @contextmanager
    def paused(self, service):
        container = self.container(service)
        container.pause()
        try:
            yield
        finally:
            container.unpause()

    @contextmanager
    def cut_off(self, service):
        container = self.container(service)
        self.network.disconnect(container)
        try:
            yield
        finally:
            self.network.connect(container, aliases=[service])
