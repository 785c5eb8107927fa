"""Hadoop's local job runner on every core, from the client jars that pyspark ships."""

import importlib.util
import shutil
from functools import partial
from pathlib import Path

import psutil

from bench.harness import ROOT, NotInstalledError
from bench.measure import CORES, Contender, Timing, call, timed
from bench.systems import child

JARS = ("hadoop-client-*", "slf4j-api-*", "jcl-over-*")


def jars() -> list[Path]:
    child.require_module("pyspark")
    if not shutil.which("javac"):
        raise NotInstalledError("Java is missing: apt install openjdk-17-jdk-headless")
    spec = importlib.util.find_spec("pyspark")
    assert spec and spec.origin
    return [jar for name in JARS for jar in Path(spec.origin).with_name("jars").glob(name)]


def job(main_class: str, source: Path, reducers: int = CORES) -> Contender:
    """Times a job of bench/java, with the start of the JVM. Compiling it is not timed."""
    return partial(_run, main_class, source, reducers)


def _run(main_class: str, source: Path, reducers: int, output: Path) -> Timing:
    classes = output.with_name("classes")
    classes.mkdir()
    (classes / "core-site.xml").write_text("<configuration/>")
    class_path = ":".join(map(str, [classes, *jars()]))
    call(["javac", "-cp", class_path, "-d", classes, ROOT / "java" / f"{main_class}.java"])
    settings = {
        "mapreduce.local.map.tasks.maximum": CORES,
        "mapreduce.local.reduce.tasks.maximum": CORES,
        "mapreduce.job.reduces": reducers,
        "mapreduce.client.completion.pollinterval": 100,
        "fs.local.block.size": 64 << 20,
        "hadoop.tmp.dir": output.with_name("hadoop"),
        "mapreduce.jobtracker.staging.root.dir": output.with_name("staging"),
    }
    java = ["java", f"-Xmx{psutil.virtual_memory().total // 3 >> 20}m", "-XX:+UseParallelGC"]
    defines = [f"-D{key}={value}" for key, value in settings.items()]
    return timed([*java, "-cp", class_path, main_class, *defines, source, output])
