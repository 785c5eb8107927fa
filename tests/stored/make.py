"""python -m tests.stored.make: save a small cluster, as this version writes it, for the tests.

Once a version has been released its archive must not change: a new format gets a new one.
"""

import io
import os
import socket
import sys
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

from mrcluster import client as jobs
from mrcluster.proto.job_pb2 import Code
from mrcluster.testing import Cluster
from pyhdfs_lite.sql import Database
from tests.stored import contents

KEPT = ("settings.yaml", contents.BACKUP, "local/cluster.json", "local/head", "local/*/datanode")


def fill_store(store):
    store.write_bytes("/data/appended", contents.FIRST_PART)
    with store.append("/data/appended") as file:
        file.write(contents.SECOND_PART)
    for path, data in contents.TRASH.items():
        store.write_bytes(path, data)
    store.delete("/removed", recursive=True)
    for path, data in contents.FILES.items():
        if path != "/data/appended":
            store.write_bytes(path, data, overwrite=True)
    store.set_attributes("/data/replaced", **contents.ATTRIBUTES)


def run_jobs(cluster):
    """One that succeeded, one that failed, one that was killed, and one that has yet to run."""
    (cluster.home / "count.py").write_text(contents.JOB)

    def submit(*arguments, **options):
        return cluster.mrctl("submit", "count.py", *arguments, cwd=cluster.home, **options)

    submit("/data/blocks", "/out/succeeded")
    assert submit("/data/small", "/out/failed", "-Dmode=fail", check=False).returncode == 1
    submit("/data/small", "/out/killed", "-Dmode=sleep", "--detach")
    jobs.get_job(3).kill()
    cluster.stop("worker")
    submit("/data/appended", "/out/waiting", "--detach")


def pack(home):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        for path in sorted(path for pattern in KEPT for path in home.glob(pattern)):
            archive.add(path, path.relative_to(home), filter=anonymous)
    return packed.getvalue()


def check_private(cluster, packed):
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    with closing(Database(cluster.data_dir("coordinator") / "journal.db")) as journal:
        for job_id, body in journal.run("SELECT job_id, body FROM job_records WHERE kind = 'code'"):
            with zipfile.ZipFile(io.BytesIO(Code.FromString(body).archive)) as code:
                files |= {f"{job_id}/{name}": code.read(name) for name in code.namelist()}
    private = [cluster.token, cluster.home.name, Path(__file__).parents[2], Path.home()]
    private += [sys.prefix, sys.base_prefix, socket.gethostname()]
    found = [(n, p) for n, data in files.items() for p in private if os.fsencode(p) in data]
    if found:
        raise SystemExit(f"The archive would hold something of this machine's: {found}")


def main():
    os.environ["HADOOP_USER_NAME"] = contents.USER
    with Cluster(len(contents.NODES), settings=contents.SETTINGS) as cluster, cluster.activated():
        fill_store(cluster.client)
        run_jobs(cluster)
        cluster.client.admin.backup(cluster.home / contents.BACKUP)
        cluster.mrctl("down")
        packed = pack(cluster.home)
        check_private(cluster, packed)
    contents.ARCHIVE.write_bytes(packed)
    print(f"Wrote {contents.ARCHIVE.name}, {len(packed):,} bytes.")


if __name__ == "__main__":
    main()
