"""Write the Python stubs of every .proto file here, or with --check, fail if any is stale."""

import re
import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTO = Path(__file__).resolve().parent
ROOT = PROTO.parent


def generate(target: Path) -> None:
    for source in sorted(PROTO.rglob("*.proto")):
        kinds = ["python", "pyi"]
        if re.search(r"^service ", source.read_text(), re.MULTILINE):
            kinds.append("grpc_python")
        outputs = [f"--{kind}_out={target}" for kind in kinds]
        if protoc.main(["protoc", f"-I{PROTO}", *outputs, str(source)]):
            sys.exit(f"protoc refused {source}")


def stubs(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("*/proto/*_pb2*")}


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder))
            stale = {path for path, _ in stubs(Path(folder)).items() ^ stubs(ROOT).items()}
        if stale:
            sys.exit(f"Run `make stubs`. Out of date: {', '.join(map(str, sorted(stale)))}")
    else:
        generate(ROOT)
