"""A real etcd, kube-apiserver and controller manager on loopback. With no kubelet, no pod runs."""

import json
import secrets
import shutil
import subprocess

import pytest

from pyhdfs_lite.credentials import Credentials
from tests.kubernetes.namespace import Namespace, wait_for
from tests.launch.support import free_ports
from tests.support import require

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    require(
        all(map(shutil.which, PROGRAMS)),
        "needs conda-forge's etcd, kubernetes-server and kubernetes-client on the PATH",
    )
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    api, etcd, peer = free_ports(3)
    Credentials.generate(tls=True).save(folder)
    (folder / "users.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{api}", "certificate-authority": "ca.pem"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    processes = []

    def start(command):
        with open(folder / f"{command.split()[0]}.log", "wb") as log:
            processes.append(subprocess.Popen(command.split(), cwd=folder, stdout=log, stderr=log))

    def is_ready():
        assert all(each.poll() is None for each in processes), f"see the logs in {folder}"
        ask = ["kubectl", "--kubeconfig=config", "--cache-dir=cache", "get", "--raw=/readyz"]
        return subprocess.run(ask, cwd=folder, capture_output=True).returncode == 0

    try:
        url = f"http://127.0.0.1:{etcd}"
        start(
            f"etcd --unsafe-no-fsync --listen-client-urls={url} --advertise-client-urls={url}"
            f" --listen-peer-urls=http://127.0.0.1:{peer}"
        )
        start(
            f"kube-apiserver --etcd-servers={url} --bind-address=127.0.0.1 --secure-port={api}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none"
            " --tls-cert-file=server.pem --tls-private-key-file=server.key"
            " --token-auth-file=users.csv --authorization-mode=RBAC"
            " --service-account-issuer=test --service-account-key-file=server.pem"
            " --service-account-signing-key-file=server.key --service-cluster-ip-range=10.0.0.0/24"
        )
        wait_for(is_ready)
        start(
            "kube-controller-manager --kubeconfig=config --leader-elect=false --secure-port=0"
            " --controllers=statefulset,deployment,replicaset,disruption,serviceaccount"
        )
        yield folder / "config"
    finally:
        for process in reversed(processes):
            process.kill()
            process.wait()


@pytest.fixture
def namespace(kubeconfig, tmp_path):
    return Namespace(kubeconfig, tmp_path)
