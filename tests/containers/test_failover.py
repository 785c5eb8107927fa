"""docker-compose.failover.yml, with the leaders' containers taken off the network."""

import json
import os
import subprocess
import time

import pytest

from tests.containers.compose import Project, works
from tests.launch.support import ROOT, WORDCOUNT, eventually, free_ports

pytestmark = [pytest.mark.slow, pytest.mark.docker]


@pytest.fixture
def project(program, tmp_path):
    project, ports = Project(tmp_path, program), free_ports(2)
    project.shell.env |= {
        "COMPOSE_FILE": "docker-compose.yml:docker-compose.failover.yml",
        "MRCLUSTER_DATABASE_PASSWORD": os.urandom(8).hex(),
        "MRCLUSTER_NAMENODE2_PORT": str(ports[0]),
        "MRCLUSTER_COORDINATOR2_PORT": str(ports[1]),
        "MRCLUSTER_IMAGE": os.environ.get("MRCLUSTER_IMAGE", "mrcluster"),
    }
    if works("docker", "image", "inspect", "mrcluster-base:bookworm"):
        image = project.shell.env["MRCLUSTER_POSTGRES_IMAGE"] = "mrcluster-test-postgres"
        recipe = (ROOT / "tests/containers/postgres.Dockerfile").read_bytes()
        build = ["docker", "build", "--quiet", "--network=host", f"--tag={image}", "-"]
        subprocess.run(build, input=recipe, check=True)
    try:
        project.up()
        yield project
    finally:
        project.remove()


def test_standbys_take_over_from_leaders_that_are_cut_off(project):
    def leaders():
        status = project.execute("web", "sh", "-c", "mrctl status --json 2>/dev/null; true")
        return {p["node"] for p in json.loads(status)["processes"] if p["state"] == "active"}

    heads = {"namenode", "namenode2", "coordinator", "coordinator2"}
    first, second = before = leaders()
    with project.client() as client:
        client.write_bytes("/before", b"a b a\n")
        with project.cut_off(first), project.cut_off(second):
            cut_s = time.monotonic()
            client.write_bytes("/during", b"b a\n")
            print(f"A write was acknowledged after {time.monotonic() - cut_s:.1f} s")
            project.shell.mrctl("submit", WORDCOUNT, "/before", "/during", "/out")
        assert client.read_bytes("/out/part-r-00000") == b"a\t3\nb\t2\n"
    eventually(lambda: leaders() == heads - before)
