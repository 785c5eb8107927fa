"""Arrow's first conversion imports pandas if it can, which takes longer than a small job does."""

import sys

import pyarrow as pa


class _Hide:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def spare_the_import() -> None:
    """Arrow remembers that it found none, and looks again only when asked for a DataFrame."""
    sys.meta_path.insert(0, finder := _Hide())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
