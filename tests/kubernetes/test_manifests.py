"""The commands of docs/kubernetes.md, and the pods that Kubernetes makes of the manifests."""

import base64
import re
import shutil
from pathlib import Path

import pytest

from mrcluster.cli import serve
from mrcluster.launch.connection import Addresses, is_server
from mrcluster.launch.roles import PORTS
from pyhdfs_lite.settings import Settings
from tests.kubernetes.namespace import ROOT

pytestmark = pytest.mark.slow


def block(title, language="sh"):
    section = (ROOT / "docs/kubernetes.md").read_text().split(f"\n## {title}\n")[1]
    return re.search(rf"^```{language}\n(.*?)^```", section, re.M | re.S)[1]


def selected(pods, labels):
    return [
        name for name, pod in pods.items() if labels.items() <= pod["metadata"]["labels"].items()
    ]


def mounted_settings(namespace, pod):
    """The settings as the pod's process would find them."""
    (mount,) = (
        each
        for each in pod["spec"]["containers"][0]["volumeMounts"]
        if each["mountPath"] == "/etc/mrcluster"
    )
    (source,) = (each["secret"] for each in pod["spec"]["volumes"] if each["name"] == mount["name"])
    data = namespace.get("secrets")[source["secretName"]]["data"]
    home = namespace.home / pod["metadata"]["name"]
    for item in source["items"]:
        (home / item["path"]).parent.mkdir(parents=True, exist_ok=True)
        (home / item["path"]).write_bytes(base64.b64decode(data[item["key"]]))
    return Settings.load(home)


def check_servers(namespace, pods):
    claims = namespace.get("pvc")
    for name, pod in pods.items():
        (container,) = pod["spec"]["containers"]
        if name.startswith("client"):
            continue
        assert container["command"][:2] == ["mrctl", "serve"]
        options = serve.command.make_context("serve", container["command"][2:]).params
        assert {"startupProbe", "readinessProbe", "livenessProbe"} <= container.keys()
        if options["role"] != "web":
            mounts = {Path(each["mountPath"]): each["name"] for each in container["volumeMounts"]}
            (volume,) = (
                v for v in pod["spec"]["volumes"] if v["name"] == mounts[options["data_dir"]]
            )
            assert volume["persistentVolumeClaim"]["claimName"] == f"data-{name}"
            assert f"data-{name}" in claims

    settings = mounted_settings(namespace, pods["node-0"])
    assert is_server(settings) and settings.credentials().authority
    addresses, services = Addresses.of(settings), namespace.get("services")
    web = addresses.web_url.removeprefix("https://")
    for address in (*addresses.namenodes, *addresses.coordinators, web):
        host, port = address.split(":")
        (target,) = selected(pods, services[host]["spec"]["selector"])
        (served,) = services[host]["spec"]["ports"]
        assert target.startswith(host)
        assert served["port"] == served["targetPort"] == int(port) == PORTS[host.split("-")[0]]


def guarded(namespace, pods):
    return {
        name: selected(pods, budget["spec"]["selector"]["matchLabels"])
        for name, budget in namespace.get("pdb").items()
    }


def test_a_cluster_starts_grows_and_takes_new_settings(namespace):
    namespace.run(block("Start"))
    check_servers(namespace, namespace.pods(8))

    namespace.run("kubectl scale statefulset node --replicas 6")
    pods = namespace.pods(10)
    assert guarded(namespace, pods) == {"node": [f"node-{number}" for number in range(6)]}

    namespace.run("kubectl apply -k deploy/kubernetes/base")
    assert namespace.get("statefulsets")["node"]["spec"]["replicas"] == 6

    namespace.run(f"export MRCLUSTER_HOME=~/mrcluster-kubernetes\n{block('Change a setting')}")
    assert mounted_settings(namespace, pods["namenode-0"]).store.trash_minutes == 1440
    for each in namespace.get("statefulsets,deployments").values():
        assert (
            "kubectl.kubernetes.io/restartedAt"
            in each["spec"]["template"]["metadata"]["annotations"]
        )


def test_failover_has_standbys_and_only_they_and_their_leaders_know_the_database(namespace):
    namespace.env["DATABASE_URL"] = url = "postgresql://mrcluster:secret@localhost/mrcluster"
    namespace.run(block("With failover"))
    pods = namespace.pods(10)
    check_servers(namespace, pods)
    secrets = namespace.get("secrets")
    told = {
        name: base64.b64decode(secrets[ref["name"]]["data"][ref["key"]]).decode()
        for name, pod in pods.items()
        for variable in pod["spec"]["containers"][0]["env"]
        if variable["name"] == "MRCLUSTER_DATABASE"
        for ref in [variable["valueFrom"]["secretKeyRef"]]
    }
    heads = {role: [f"{role}-0", f"{role}-1"] for role in ("namenode", "coordinator")}
    assert told == dict.fromkeys([*heads["namenode"], *heads["coordinator"]], url)
    assert heads.items() <= guarded(namespace, pods).items()


def test_an_overlay_changes_the_image_and_the_sizes(namespace):
    folder = shutil.copytree(ROOT / "deploy/kubernetes", namespace.home / "kubernetes") / "mine"
    folder.mkdir()
    (folder / "kustomization.yaml").write_text(block("Change sizes and the image", "yaml"))
    namespace.run(f"kubectl apply -k {folder}")
    containers = {name: pod["spec"]["containers"][0] for name, pod in namespace.pods(5).items()}
    assert {each["image"] for each in containers.values()} == {"registry.example.org/mrcluster:2"}
    assert containers["node-0"]["resources"]["limits"]["cpu"] == "8"
    claim = namespace.get("pvc")["data-node-0"]
    assert claim["spec"]["resources"]["requests"]["storage"] == "2Ti"
