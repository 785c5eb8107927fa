"""Follow the web pages' links at random."""

import html
import re

from tests.soak.doors import Web

_STARTS = ("/", "/jobs", "/files", "/metrics")


class Pages:
    def __init__(self, run, name):
        self._run, self._rng, self._web = run, run.random(name), Web(run.cluster)

    def work(self):
        links = []
        while self._run.rest(0.5):
            page = self._rng.choice(links if links and self._rng.random() < 0.8 else _STARTS)
            try:
                reply = self._web.request("GET", page)
            except ConnectionError:
                self._run.count("page", "unavailable")
                continue
            # What a link names may have been removed since.
            if reply.status_code != 200 and (reply.status_code != 404 or page in _STARTS):
                self._run.problem(f"{page} answered {reply.status_code}: {reply.text[-600:]}")
            self._run.count("page", "ok" if reply.ok else "gone")
            found = re.findall(rb'href="(/(?:jobs|files|download)/[^"]*)"', reply.content)
            links = [html.unescape(link.decode()) for link in found]

    def verify(self):
        for page in _STARTS:
            self._web.request("GET", page).raise_for_status()
