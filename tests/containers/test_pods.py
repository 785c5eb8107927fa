"""The pods of deploy/kubernetes/base, with Docker in the place of a kubelet."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import docker
import pytest
import yaml

from tests.kubernetes.namespace import ROOT, wait_for
from tests.support import require

pytestmark = [pytest.mark.slow, pytest.mark.docker]


def mount(volume, folder, home, group):
    """Fill a folder as a kubelet would. Root owns it, and the pod gets in through its group."""
    folder.mkdir(parents=True)
    secret = volume.get("secret", {})
    for item in secret.get("items", ()):
        (folder / item["path"]).parent.mkdir(exist_ok=True)
        shutil.copyfile(next(home.rglob(item["key"])), folder / item["path"])
    for path in (folder, *folder.rglob("*")):
        os.chown(path, 0, group)
        path.chmod(0o2775 if path.is_dir() else secret["defaultMode"])
    return str(folder)


def options(workload, name, folder, home):
    pod = workload["spec"]["template"]["spec"]
    (container,), security = pod["containers"], pod["securityContext"]
    claims = workload["spec"].get("volumeClaimTemplates", ())
    volumes = {v["name"]: v for v in (*pod["volumes"], *(each["metadata"] for each in claims))}
    fields = {"status.podIP": name, "spec.nodeName": "machine"}
    return {
        "image": os.environ.get("MRCLUSTER_IMAGE", container["image"]),
        "command": container["command"],
        "hostname": name,
        "init": pod["shareProcessNamespace"],
        "user": f"{security['runAsUser']}:{security['runAsGroup']}",
        "read_only": container["securityContext"]["readOnlyRootFilesystem"],
        "cap_drop": container["securityContext"]["capabilities"]["drop"],
        "environment": {
            each["name"]: each.get("value") or fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            for each in container["env"]
        },
        "volumes": {
            mount(volumes[each["name"]], folder / each["name"], home, security["fsGroup"]): {
                "bind": each["mountPath"],
                "mode": "ro" if each.get("readOnly") else "rw",
            }
            for each in container["volumeMounts"]
        },
    }


def test_the_pods_pass_their_probes_and_run_a_job(program, tmp_path):
    require(shutil.which("kubectl") and os.geteuid() == 0, "needs kubectl, and root")
    home, engine, probes, pods = tmp_path / "home", docker.from_env(), {}, {}
    init = ["init", "namenode-0", "--coordinator", "coordinator-0", "--web", "web"]
    mrctl = Path(sys.executable).with_name("mrctl")
    subprocess.run([mrctl, *init], env={**os.environ, "MRCLUSTER_HOME": str(home)}, check=True)
    manifests = subprocess.check_output(["kubectl", "kustomize", ROOT / "deploy/kubernetes/base"])

    with ExitStack() as stack:
        stack.callback(engine.close)
        network = engine.networks.create(f"pods-{secrets.token_hex(4)}", internal=True)
        stack.callback(network.remove)
        for workload in yaml.safe_load_all(manifests):
            if suffix := {"StatefulSet": "{}-0", "Deployment": "{}"}.get(workload["kind"]):
                name = suffix.format(workload["metadata"]["name"])
                pods[name] = engine.containers.create(
                    **options(workload, name, tmp_path / name, home),
                    network=network.name,
                    networking_config={
                        network.name: engine.api.create_endpoint_config(aliases=[name])
                    },
                )
                stack.callback(pods[name].remove, force=True)
                stack.callback(lambda pod=pods[name]: print(pod.logs(tail=20).decode()))
                pods[name].start()
                (container,) = workload["spec"]["template"]["spec"]["containers"]
                probes[name] = container["startupProbe"]["exec"]["command"]
        for name, probe in probes.items():
            wait_for(lambda: pods[name].exec_run(probe).exit_code == 0)  # noqa: B023

        script = """
            printf %s "$0" > wordcount.py
            echo to be or not to be | dfs put - /book.txt
            mrctl submit wordcount.py /book.txt /counts
            mrctl status >&2
            dfs cat /counts/part-r-00000
        """
        job = (ROOT / "examples/wordcount.py").read_text()
        code, (out, err) = pods["client"].exec_run(["sh", "-ec", script, job], demux=True)
        assert (code, out) == (0, b"be\t2\nnot\t1\nor\t1\nto\t2\n"), err
