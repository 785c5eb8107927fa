import asyncio
import gzip
import random
import shutil
import socket
import subprocess
from itertools import product
from urllib.parse import quote, urlsplit

import fsspec
import hdfs
import pytest
import requests
from aiohttp import test_utils

from pyhdfs_lite.webhdfs import gateway, namespace
from tests.shell.helpers import ODD_NAMES, local_tree, make_tree, store_tree
from tests.store.cluster import eventually
from tests.support import require

pytestmark = pytest.mark.slow

LARGE = random.Random(0).randbytes(5_000_000)


@pytest.fixture
def call(cluster):
    base, token = cluster.web_url, cluster.token

    def call(method, path, op, data=None, headers=None, follow=True, **parameters):
        return requests.request(
            method,
            f"{base}/webhdfs/v1{quote(path)}",
            params={"op": op, "delegation": token, **parameters},
            data=data,
            headers=headers,
            allow_redirects=follow,
        )

    return call


def exception(reply):
    return reply.status_code, reply.json()["RemoteException"]["exception"]


def test_every_operation_needs_the_token(cluster, client, call, root):
    client.write_bytes(f"{root}/f", b"secret")
    streams = [("GET", "OPEN"), ("PUT", "CREATE"), ("POST", "APPEND")]
    for method, op in [*streams, *namespace.OPERATIONS]:
        for token in (None, "", "wröng", cluster.token[:-1]):
            reply = call(method, f"{root}/f", op, delegation=token, overwrite="true")
            assert exception(reply) == (403, "SecurityException")
    assert store_tree(client, root) == {"f": b"secret"}
    bearer = {"Authorization": f"Bearer {cluster.token}"}
    assert call("GET", f"{root}/f", "OPEN", headers=bearer, delegation=None).content == b"secret"


def test_a_write_takes_two_steps_on_one_port(cluster, client, call, root):
    first = call("PUT", f"{root}/a/f", "CREATE", follow=False, replication=2, permission=600)
    assert first.status_code == 307 and client.exists(f"{root}/a") is False
    assert first.headers["Location"].startswith(f"{cluster.web_url}/webhdfs/v1/")
    assert requests.put(first.headers["Location"], data=LARGE).status_code == 201
    location = call("POST", f"{root}/a/f", "APPEND", noredirect="true").json()["Location"]
    for _ in range(2):
        assert requests.post(location, data=b"+").status_code == 200
    status = client.stat(f"{root}/a/f")
    assert (status.replication, status.mode) == (2, 0o600)
    assert call("GET", f"{root}/a/f", "OPEN").content == LARGE + b"++"
    assert call("GET", f"{root}/a/f", "OPEN", offset=7, length=9).content == LARGE[7:16]


def test_bodies_are_stored_as_sent(client, call, root):
    # After a redirect, requests would send a generator's data as an empty body.
    call("PUT", f"{root}/streamed", "CREATE", data=iter([b"a", b"b"])).raise_for_status()
    packed = gzip.compress(b"text")
    call("PUT", f"{root}/packed", "CREATE", data=packed, headers={"Content-Encoding": "gzip"})
    call("PUT", f"{root}/empty", "CREATE")
    assert store_tree(client, root) == {"streamed": b"ab", "packed": packed, "empty": b""}


def test_an_aborted_upload_changes_nothing(make_mr_cluster):
    # On a cluster of its own, the count of open uploads shows when the gateway has given up.
    own = make_mr_cluster(nodes=1, replication=1)
    own.client.write_bytes("/d/f", b"old")
    url = urlsplit(own.web_url)
    for (method, op), framing in product(
        [("PUT", "CREATE"), ("POST", "APPEND")],
        [
            f"Content-Length: {len(LARGE) + 3}\r\n\r\n",
            f"Transfer-Encoding: chunked\r\n\r\n{len(LARGE):x}\r\n",
        ],
    ):
        target = f"/webhdfs/v1/d/f?op={op}&overwrite=true&data=true&delegation={own.token}"
        head = f"{method} {target} HTTP/1.1\r\nHost: {url.netloc}\r\n{framing}"
        with socket.create_connection((url.hostname, url.port)) as link:
            link.sendall(head.encode() + LARGE + b"\r\n")
            eventually(lambda: own.client.admin.report().open_uploads == 1)
        eventually(lambda: own.client.admin.report().open_uploads == 0)
        assert store_tree(own.client, "/d") == {"f": b"old"}


def test_a_url_may_hold_unescaped_letters_as_hadoops_client_sends_them(cluster, client, root):
    client.write_bytes(f"{root}/é", b"found")
    url = urlsplit(cluster.web_url)
    target = f"/webhdfs/v1{root}/é?op=OPEN&delegation={cluster.token}"
    with socket.create_connection((url.hostname, url.port)) as link, link.makefile("rb") as reply:
        link.sendall(f"GET {target} HTTP/1.0\r\n\r\n".encode())
        assert reply.read().endswith(b"\r\n\r\nfound")


def test_an_upload_past_the_limit_is_refused_and_the_others_go_on(client, root, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_UPLOADS", 1)

    async def scenario():
        refused = asyncio.Event()

        async def body():
            yield b"a"
            await refused.wait()
            yield b"b"

        server = test_utils.TestServer(gateway.application(client, "token"))
        async with test_utils.TestClient(server) as http:

            async def create(name, data):
                url = f"/v1{root}/{name}?op=CREATE&delegation=token"
                async with http.put(url, data=data) as reply:
                    refused.set()
                    return reply.status

            both = await asyncio.gather(create("one", body()), create("two", body()))
            return sorted(both), await create("later", b"c")

    assert asyncio.run(scenario()) == ([201, 503], 201)
    assert sorted(store_tree(client, root).values()) == [b"ab", b"c"]


def test_a_download_that_fails_midway_does_not_look_complete(cluster, client, call, root):
    with client.create(f"{root}/f", block_size=3_000_000, replication=1) as writer:
        writer.write(LARGE)
    cluster.damage_block(f"{root}/f", index=1)
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        call("GET", f"{root}/f", "OPEN")
    assert exception(call("GET", f"{root}/f", "OPEN", offset=3_000_000)) == (403, "IOException")


def test_errors_have_the_names_that_clients_map(client, call, root):
    client.write_bytes(f"{root}/d/f", b"x")
    file, missing = f"{root}/d/f", f"{root}/missing"
    for expected, method, path, op, parameters in [
        ((404, "FileNotFoundException"), "GET", missing, "OPEN", {}),
        ((404, "FileNotFoundException"), "GET", root, "OPEN", {}),
        ((404, "FileNotFoundException"), "GET", missing, "LISTSTATUS", {}),
        ((404, "FileNotFoundException"), "POST", missing, "APPEND", {}),
        ((403, "FileAlreadyExistsException"), "PUT", file, "CREATE", {}),
        ((403, "FileAlreadyExistsException"), "PUT", root, "CREATE", {"overwrite": "True"}),
        ((403, "ParentNotDirectoryException"), "PUT", f"{file}/x/y", "MKDIRS", {}),
        ((403, "PathIsNotEmptyDirectoryException"), "DELETE", root, "DELETE", {}),
        ((400, "IllegalArgumentException"), "GET", file, "OPEN", {"offset": 2}),
        ((400, "IllegalArgumentException"), "GET", file, "OPEN", {"length": "x"}),
        ((400, "IllegalArgumentException"), "PUT", file, "SETPERMISSION", {"permission": 9}),
        ((400, "IllegalArgumentException"), "PUT", file, "RENAME", {"destination": "x"}),
        ((400, "IllegalArgumentException"), "DELETE", root, "DELETE", {"recursive": "yes"}),
        ((400, "IllegalArgumentException"), "PUT", f"/{'x' * 256}", "MKDIRS", {}),
        ((400, "UnsupportedOperationException"), "POST", file, "TRUNCATE", {"newlength": 0}),
        ((400, "UnsupportedOperationException"), "PUT", root, "CREATESNAPSHOT", {}),
        ((400, "UnsupportedOperationException"), "GET", file, "DELETE", {}),
    ]:
        assert exception(call(method, path, op, **parameters)) == expected, (op, parameters)
    assert call("DELETE", missing, "DELETE").json() == {"boolean": False}
    assert call("PUT", file, "RENAME", destination=f"{missing}/f").json() == {"boolean": False}
    assert store_tree(client, root) == {"d": None, "d/f": b"x"}


def test_the_hdfs_package(cluster, client, root, here):
    remote = hdfs.TokenClient(cluster.web_url, cluster.token)
    files = {name: name.encode() for name in ODD_NAMES} | {"sub": None, "sub/large": LARGE}
    make_tree("in", files)
    remote.upload(f"{root}/up", "in", n_threads=2)
    assert store_tree(client, f"{root}/up") == files
    remote.download(f"{root}/up", "out")
    assert local_tree("out") == files
    remote.write(f"{root}/log", (line for line in [b"a", b"b"]))
    remote.write(f"{root}/log", b"c", append=True)
    remote.rename(f"{root}/log", f"{root}/up/sub")
    with remote.read(f"{root}/up/sub/log", offset=1) as reader:
        assert reader.read() == b"bc"
    assert remote.content(f"{root}/up/sub")["fileCount"] == 2
    assert remote.status(f"{root}/missing", strict=False) is None
    assert remote.delete(f"{root}/up", recursive=True) and remote.list(root) == []
    assert remote.resolve("x") == f"{client.home}/x"


def test_fsspecs_webhdfs(cluster, client, root):
    url = urlsplit(cluster.web_url)
    fs = fsspec.filesystem("webhdfs", host=url.hostname, port=url.port, token=cluster.token)
    # This client parses each path as a URL, so it cuts a name at ? or # and drops newlines.
    files = {name: name.encode() for name in ODD_NAMES if not set("?#\n") & set(name)}
    files["large"] = LARGE * 2
    for name, content in files.items():
        with fs.open(f"{root}/{name}", "wb") as file:
            file.write(content[:4_500_000])
            file.write(content[4_500_000:])
        assert fs.cat_file(f"{root}/{name}") == content
    assert store_tree(client, root) == files
    fs.mv(f"{root}/large", f"{root}/moved")
    assert fs.cat_file(f"{root}/moved", 5, 10) == LARGE[5:10]
    assert fs.ukey(f"{root}/moved")["length"] == 28
    fs.rm(f"{root}/moved")
    with pytest.raises(FileNotFoundError):
        fs.info(f"{root}/moved")


def test_curl(cluster, client, root, here):
    require(shutil.which("curl"), "needs curl")

    def curl(name, op, *options, stdin=None):
        url = f"{cluster.web_url}/webhdfs/v1{root}/{quote(name)}?op={op}&delegation={cluster.token}"
        return subprocess.run(["curl", "-sfL", *options, url], input=stdin, capture_output=True)

    make_tree(".", {"large": LARGE, "small": b"small"})
    expected = dict.fromkeys(ODD_NAMES, b"small") | {"large": LARGE + b"small", "piped": LARGE}
    for name in ODD_NAMES:
        curl(name, "CREATE", "-T", "small")
    curl("large", "CREATE", "-T", "large")
    curl("large", "APPEND", "-X", "POST", "-T", "small")
    curl("piped", "CREATE", "-T", "-", stdin=LARGE)
    assert curl("piped", "CREATE", "-T", "large").returncode == 22
    assert store_tree(client, root) == expected
    assert {name: curl(name, "OPEN").stdout for name in expected} == expected
    assert cluster.token not in cluster.log("web")
