import os
from pathlib import Path

import pytest

from tests.submit.helper import write


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_tutorial_input(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MRCLUSTER_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    write(
        {"input/1.txt": "Hello World Bye World\n", "input/2.txt": "Hello Hadoop Goodbye Hadoop\n"}
    )


@pytest.fixture(params=["embedded", "cluster"])
def anywhere(request):
    if request.param == "cluster":
        request.getfixturevalue("mr_cluster")
