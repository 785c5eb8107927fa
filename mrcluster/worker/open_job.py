"""What a worker holds of one job: its code, its current step's files, and its outcomes."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mrcluster.job.package import unpack
from mrcluster.proto.job_pb2 import Code
from mrcluster.proto.worker_pb2 import Outcome
from mrcluster.worker.gather import Fetcher, Gatherer, step_folder


class Site(NamedTuple):
    """Where a worker keeps things, and where it gets them."""

    folder: Path
    environments: Path
    get_code: Callable[[str], Code]
    fetcher: Fetcher | None


class OpenJob:
    def __init__(self, job_id: str, site: Site) -> None:
        self.id, self.site = job_id, site
        self.folder = site.folder / job_id
        self.code_dir = self.folder / "code"
        self.packages: Path | None = None
        self.is_ready = self.is_closing = False
        self.outcomes: dict[str, Outcome] = {}
        self.step = 0
        self.gatherer = Gatherer(str(site.folder), job_id, 0, site.fetcher)
        self._preparing = threading.Lock()

    def step_folder(self, step: int) -> Path:
        return step_folder(self.site.folder, self.id, step)

    def advance(self, step: int) -> None:
        if step > self.step:
            self.gatherer.close()
            self.outcomes.clear()
            past = {"path": self.step_folder(self.step), "ignore_errors": True}
            threading.Thread(target=shutil.rmtree, kwargs=past, daemon=True).start()
            self.step = step
            self.gatherer = Gatherer(str(self.site.folder), self.id, step, self.site.fetcher)

    def prepare(self) -> None:
        """Fetch and unpack the code, and install its packages. After a failure, call it again."""
        with self._preparing:
            if self.is_ready or self.is_closing:
                return
            try:
                code = self.site.get_code(self.id)
                shutil.rmtree(self.code_dir, ignore_errors=True)
                unpack(code.archive, self.code_dir)
                if code.requirements.text:
                    from mrcluster.worker.requirements import install

                    cache = self.site.environments
                    self.packages = install(code.requirements, cache, lambda: self.is_closing)
                self.is_ready = True
            finally:
                if self.is_closing:
                    self.remove()

    def remove(self) -> None:
        self.gatherer.close()
        shutil.rmtree(self.folder, ignore_errors=True)
