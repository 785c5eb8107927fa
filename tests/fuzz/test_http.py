"""WebHDFS and the pages, given odd parameters by a user who has the token."""

from urllib.parse import quote

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from pyhdfs_lite.webhdfs.namespace import OPERATIONS
from tests.fuzz.inputs import fewer, values

pytestmark = pytest.mark.slow
WEBHDFS = {
    "OPEN": ["offset", "length", "noredirect"],
    "CREATE": ["overwrite", "blocksize", "replication", "permission", "createparent"],
    "APPEND": ["data", "noredirect"],
    "LISTSTATUS_BATCH": ["startAfter"],
    "GETFILEBLOCKLOCATIONS": ["offset", "length"],
    "GETHOMEDIRECTORY": ["user.name"],
    "MKDIRS": ["permission"],
    "RENAME": ["destination", "renameoptions"],
    "SETREPLICATION": ["replication"],
    "SETPERMISSION": ["permission"],
    "SETOWNER": ["owner", "group"],
    "SETTIMES": ["modificationtime", "accesstime"],
    "DELETE": ["recursive", "skiptrash"],
}
METHODS = {op: method for method, op in OPERATIONS}
METHODS |= {"OPEN": "GET", "CREATE": "PUT", "APPEND": "POST"}
calls = st.sampled_from(sorted(WEBHDFS)).flatmap(
    lambda op: st.tuples(st.just(op), st.dictionaries(st.sampled_from(WEBHDFS[op]), values))
)


def request(cluster, method, path, parameters):
    def escaped(text):
        return quote(text, errors="surrogateescape")

    query = "&".join(f"{name}={escaped(value)}" for name, value in parameters.items())
    headers = {"Authorization": f"Bearer {cluster.token}"}
    reply = requests.request(method, f"{cluster.web_url}{escaped(path)}?{query}", headers=headers)
    assert reply.status_code < 500, reply.text[-1000:]
    assert "did not foresee" not in reply.text and "The call to" not in reply.text, reply.text
    return reply


@fewer
@given(calls, st.sampled_from(["file", "file", "new", "file/below"]))
def test_any_parameters_are_taken_or_refused_and_leave_a_folder_that_lists(mr_cluster, call, name):
    op, parameters = call
    if mr_cluster.client.exists("/fuzz"):
        mr_cluster.client.delete("/fuzz", recursive=True, skip_trash=True)
    mr_cluster.client.write_bytes("/fuzz/file", b"content")
    reply = request(mr_cluster, METHODS[op], f"/webhdfs/v1/fuzz/{name}", {"op": op, **parameters})
    if not reply.ok:
        assert reply.json()["RemoteException"]["message"]
        assert mr_cluster.client.read_bytes("/fuzz/file") == b"content"
    assert request(mr_cluster, "GET", "/webhdfs/v1/fuzz", {"op": "LISTSTATUS"}).ok
    assert request(mr_cluster, "GET", "/files/fuzz", {}).ok


@fewer
@given(
    st.sampled_from(["/jobs", "/jobs/", "/files/", "/download/", "/jobs/1/attempts/", "/"]),
    values,
    st.dictionaries(st.sampled_from(["from", "block", "skip", "step", "next"]), values),
)
def test_any_address_gets_a_page(mr_cluster, start, rest, parameters):
    request(mr_cluster, "GET", start + rest, parameters)
