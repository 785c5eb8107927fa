"""Who may see the pages, and who may act on them.

A program sends the cluster's token. A browser holds a session cookie that is signed with the token
but does not reveal it: browsers send a cookie to every port of a host, and the token runs code.
"""

import hmac
import re
import secrets
import time

from aiohttp import web

TICKET_S = 5 * 60
SESSION_S = 14 * 24 * 3600
MAX_TICKETS = 1000


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())


class Access:
    def __init__(self, token: str) -> None:
        self._token = token
        self._tickets: dict[str, float] = {}
        # Two clusters on one host must not overwrite each other's cookie.
        self.cookie = f"mrcluster-{self._sign('cookie name')[:8]}"

    def _sign(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    def is_token(self, offered: str) -> bool:
        return _same(offered, self._token)

    def has_token(self, request: web.BaseRequest) -> bool:
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.is_token(offered)

    def admits(self, request: web.BaseRequest) -> bool:
        session = request.cookies.get(self.cookie, "")
        return self.has_token(request) or self.is_session(session, time.time())

    def new_session(self, now: float) -> str:
        return self._session(int(now + SESSION_S))

    def is_session(self, offered: str, now: float) -> bool:
        found = re.match(r"1\.([0-9]{1,12})\.", offered)
        return bool(found and int(found[1]) > now and _same(offered, self._session(int(found[1]))))

    def _session(self, expires_at: int) -> str:
        text = f"1.{expires_at}"  # The format's version comes first.
        return f"{text}.{self._sign(f'session {text}')}"

    def new_ticket(self, now: float) -> str:
        """What `mrctl ui` puts in a link, where histories and process lists would keep a token."""
        ticket = secrets.token_urlsafe(18)
        self._tickets[ticket] = now + TICKET_S
        if len(self._tickets) > MAX_TICKETS:
            del self._tickets[next(iter(self._tickets))]
        return ticket

    def spend(self, ticket: str, now: float) -> bool:
        return self._tickets.pop(ticket, 0) > now


def is_from_our_page(request: web.BaseRequest) -> bool:
    """SameSite is not enough: to a cookie, another port of this host is the same site."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    return request.headers.get("Origin") == f"{request.scheme}://{request.host}"


def own_page(wanted: str) -> str:
    """Where to go after signing in: never to another site."""
    return wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"
