"""Hadoop's own shell and local job runner, from the jars in pyspark, in one JVM for many runs."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

from tests.shell.helpers import Result
from tests.support import require


def java_command(folder):
    """`java`, with Hadoop on its class path."""
    spark = importlib.util.find_spec("pyspark")
    require(spark and shutil.which("javac"), "needs pyspark 4.0 and a JDK")
    jars = Path(spark.origin).parent / "jars"
    found = [
        jar for name in ("hadoop-client", "slf4j-api", "jcl-over") for jar in jars.glob(f"{name}*")
    ]
    (folder / "core-site.xml").write_text("<configuration/>")
    options = ["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", f"-Djava.io.tmpdir={folder}"]
    return ["java", *options, "-cp", os.pathsep.join(map(str, [folder, *found]))]


class Hadoop:
    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        self._process = subprocess.Popen(
            [*java_command(self._folder), Path(__file__).with_name("Driver.java")],
            cwd=self._folder,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def run(self, program, *arguments, stdin=b""):
        fields = [stdin, *(str(each).encode() for each in (program, *arguments))]
        print(",".join(field.hex() for field in fields), file=self._process.stdin, flush=True)
        try:
            code, out, err = self._process.stdout.readline().rstrip("\n").split(",")
        except BaseException as error:
            # Its late reply would be taken for the next command's.
            self._process.kill()
            error.add_note(f"Hadoop was running {arguments}")
            raise
        return Result(int(code), bytes.fromhex(out), bytes.fromhex(err).decode())
