import json
import subprocess
import sys

PROGRAM = """
import logging, os, sys
from pathlib import Path
from mrcluster import logs
settings = logs.LogSettings(json=sys.argv[2] == "json", size=64 << 10)
logs.configure(settings, "worker", "node2", Path(sys.argv[1]))
log = logging.getLogger("test")
"""


def run(file, form, code):
    subprocess.run([sys.executable, "-c", PROGRAM + code, file, form], check=True)
    return file.read_text().splitlines()


def test_a_log_keeps_its_newest_records_within_its_size(tmp_path):
    code = "for n in range(3000): log.info('record %d %s', n, 'x' * 100)\n"
    code += "log.info('huge %s end', 'y' * 1_000_000); os.write(2, b'last words')"
    lines = run(tmp_path / "worker.log", "text", code)
    assert lines[-1] == "last words" and lines[-2].endswith("y end")
    sizes = {file.name: file.stat().st_size for file in tmp_path.iterdir()}
    assert sizes.keys() == {"worker.log", "worker.log.1"} and max(sizes.values()) <= 65 << 10
    assert any("record 2999" in file.read_text() for file in tmp_path.iterdir())


def test_a_name_cannot_pose_as_a_record(tmp_path):
    first, second = run(tmp_path / "log", "text", r"log.warning('%s', '/a\nERROR \x1b[2J\udcff')")
    assert first.endswith("Z WARNING /a") and second == r"    ERROR \x1b[2J\udcff"


def test_json_records_carry_their_ids(tmp_path):
    attempt, block = "attempt_20270102093000_0007_m_000003_0", "0123456789abcdef" * 2
    code = f"try: 1 / 0\nexcept Exception: log.exception('{attempt}: block {block} failed')"
    [record] = map(json.loads, run(tmp_path / "log", "json", code))
    assert record.pop("time").endswith("Z") and "ZeroDivisionError" in record.pop("message")
    assert record == {
        "level": "ERROR",
        "role": "worker",
        "node": "node2",
        "job": "job_20270102093000_0007",
        "attempt": attempt,
        "block": block,
    }
