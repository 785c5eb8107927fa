"""A user's shell, in a namespace that admits only `restricted` pods."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def wait_for(condition, patience_s=180):
    deadline = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return found


class Namespace:
    def __init__(self, kubeconfig, home):
        self.home = home
        self.env = {
            **os.environ,
            "HOME": str(home),
            "KUBECONFIG": str(kubeconfig),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        name = f"test-{secrets.token_hex(4)}"
        self.run(
            f"kubectl create namespace {name}\n"
            f"kubectl label namespace {name} pod-security.kubernetes.io/enforce=restricted\n"
            f"kubectl config set-context --current --namespace {name}"
        )

    def run(self, script):
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=ROOT, env=self.env, capture_output=True, text=True)
        # Kubernetes only warns of a deprecated field, or of a template that it would not admit.
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return done.stdout

    def get(self, kind):
        items = json.loads(self.run(f"kubectl get {kind} -o json"))["items"]
        return {item["metadata"]["name"]: item for item in items}

    def pods(self, count):
        return wait_for(lambda: len(found := self.get("pods")) == count and found)
