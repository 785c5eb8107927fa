"""Plain HTTP against the web process, and jobs that the tests can hold and break."""

import http.client
import time
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

MARKUP = '<img src=x onerror="document.title=1">&amp;'
JOBS = f"""
import os, time
from mrcluster import Job, Mapper

class Held(Mapper):
    def setup(self, context):
        print("waiting at the gate", flush=True)
        while not os.path.exists(GATE):
            time.sleep(0.05)

    def map(self, key, line, context):
        for word in line.split():
            context.write(word, 1)

class Marked(Mapper):
    def map(self, key, line, context):
        print(line)
        context.counter(line, line).increment()
        context.write(line, 1)

def total(word, counts):
    yield word, sum(counts)

def numbers(offset, line):
    print("about to parse", line)
    yield "sum", int(line)

held = Job(name="held count", mapper=Held, reducer=total)
marked = Job(name={MARKUP!r}, mapper=Marked, reducer=total)
summed = Job(name="sum", mapper=numbers, reducer=total)
"""


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


def request(cluster, path, method="GET", headers=None, body=None):
    """With the token, unless `headers` are given."""
    headers = {"Authorization": f"Bearer {cluster.token}"} if headers is None else headers
    with closing(http.client.HTTPConnection(urlsplit(cluster.web_url).netloc, timeout=90)) as link:
        link.request(method, path, body, headers)
        reply = link.getresponse()
        return Reply(reply.status, reply.headers, reply.read())


def sign_in_link(cluster, *arguments):
    return cluster.mrctl("ui", "--print", *arguments).stdout.strip()


def submit(cluster, folder, name, content, *options):
    """Start one of `JOBS`, and return its id. `held` waits until `folder / "gate"` exists."""
    (folder / "jobs.py").write_text(f"GATE = {str(folder / 'gate')!r}\n{JOBS}")
    base = f"/{folder.name}-{name}"
    cluster.client.write_bytes(f"{base}/input", content)
    arguments = (f"{folder}/jobs.py:{name}", f"{base}/input", f"{base}/output")
    return cluster.mrctl("submit", "--detach", *options, *arguments).stdout.strip()


def finish(cluster, job_id):
    cluster.mrctl("job", job_id, "--wait", check=False)


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return found
