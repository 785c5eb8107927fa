"""Run each recipe of docs/clients.md as it is written."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shell.hadoop import java_command
from tests.support import require

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
SALES = b"city,amount\nOslo,3\nLima,4\nOslo,5\n"
ROWS = [("Lima", 4), ("Oslo", 3), ("Oslo", 5)]
TOTALS = [("Lima", 4), ("Oslo", 8)]

# For each heading: what its recipe prints, and the rows of what it writes under /demo.
EXPECTED = {
    "Python": ("city,amount", {"copy.csv": ROWS}),
    "pandas": ("12", {"pandas.parquet": ROWS, "pandas.csv": TOTALS}),
    "pyarrow": ("3", {"arrow": ROWS, "arrow-csv": ROWS}),
    "DuckDB": ("12", {"duck.parquet": ROWS, "duck.csv": TOTALS}),
    "Dask": ("12", {"dask": ROWS, "dask-csv": TOTALS}),
    "curl": ("Lima,4", {"curl.csv": ROWS}),
    "The hdfs package": ("Lima,4", {"hdfs.csv": ROWS}),
    "fsspec over WebHDFS": ("Lima,4", {"web.csv": ROWS}),
    "Hadoop's shell": ("Lima,4", {"hadoop.csv": ROWS}),
    "Spark": ("Oslo|", {"spark": ROWS}),
}


def recipes():
    sections = re.split(r"^##+ ", (REPOSITORY / "docs" / "clients.md").read_text(), flags=re.M)
    for section in sections:
        if block := re.search(
            r"::test_recipe -->\n```(python|sh)\n(.*?)^```", section, re.M | re.S
        ):
            yield section.partition("\n")[0], block.groups()


def rows(client, path):
    from pyarrow import csv, parquet

    found = []
    for file in client.walk(path):
        if not file.name.startswith(("_", ".")):
            data = client.read_bytes(file.path)
            read = parquet.read_table if data.startswith(b"PAR1") else csv.read_csv
            found += [(row["city"], row["amount"]) for row in read(io.BytesIO(data)).to_pylist()]
    return sorted(found)


def test_no_recipe_is_left_out():
    assert dict(recipes()).keys() == EXPECTED.keys()


@pytest.mark.parametrize("heading", EXPECTED)
def test_recipe(client, here, heading):
    language, code = dict(recipes())[heading]
    printed, written = EXPECTED[heading]
    client.write_bytes("/demo/sales.csv", SALES, overwrite=True)
    Path("sales.csv").write_bytes(SALES)
    Path("recipe").write_text(code)
    if heading == "curl":
        require(shutil.which("curl"), "needs curl")
    if heading in ("Hadoop's shell", "Spark"):
        shell = shlex.join([*java_command(here), "org.apache.hadoop.fs.FsShell"])
        Path("hadoop").write_text(f'#!/bin/sh\nshift\nexec {shell} "$@"\n')
        Path("hadoop").chmod(0o755)
    environment = {
        "PATH": f"{here}:{os.environ['PATH']}",
        "PYTHONPATH": str(REPOSITORY),
        "TMPDIR": str(here),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "JAVA_TOOL_OPTIONS": f"-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.io.tmpdir={here}",
    }
    program = [sys.executable] if language == "python" else ["sh", "-e"]
    done = subprocess.run(
        [*program, "recipe"], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
    assert {name: rows(client, f"/demo/{name}") for name in written} == written
