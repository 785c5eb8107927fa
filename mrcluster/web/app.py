"""The routes, and what stands before each: the check of who asks, and the wording of errors."""

import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qsl, quote

from aiohttp import web

from mrcluster.coordinator.journal import UnknownJobError
from mrcluster.web import files, health, jobs, overview
from mrcluster.web.access import SESSION_S, Access, is_from_our_page, own_page
from mrcluster.web.rendering import Page
from mrcluster.web.sources import Sources
from pyhdfs_lite import errors
from pyhdfs_lite.client import Client
from pyhdfs_lite.rpc import meter
from pyhdfs_lite.webhdfs import gateway
from pyhdfs_lite.webhdfs.call import Call
from pyhdfs_lite.webhdfs.streams import blocking, send_file

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_ANY = r"{path:[\s\S]*}"
PAGES: dict[str, Callable[..., Page]] = {
    "/": overview.cluster,
    "/files": files.browse,
    f"/files/{_ANY}": files.browse,
    "/jobs": jobs.job_list,
    "/jobs/{job_id}": jobs.job,
    "/jobs/{job_id}/attempts": jobs.attempt_list,
    "/jobs/{job_id}/attempts/{attempt_id}": jobs.attempt,
    "/jobs/{job_id}/logs": jobs.log_list,
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_FAILURES: list[tuple[type[Exception], int, str]] = [
    (errors.NotFoundError, 404, "Not found"),
    (errors.NotDirectoryError, 404, "Not found"),
    (errors.IsDirectoryError, 404, "Not a file"),
    (UnknownJobError, 404, "Not found"),
    (ValueError, 400, "Not a valid address"),
    (errors.UnavailableError, 503, "Part of the cluster is down"),
    (Exception, 500, "That did not work"),
]
_THREADS = 32
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def application(sources: Sources, client: Client, address: str) -> web.Application:
    """`client` moves data, and waits out a restart where those of `sources` would give up."""
    site, app = _Site(sources, client, address), web.Application(middlewares=[_count])
    app.add_subapp("/webhdfs", gateway.application(client, sources.credentials.token))
    app.add_routes(
        [
            web.get(health.HEALTH, site.for_programs(site.version)),
            web.post(health.TICKETS, site.for_programs(site.ticket)),
            web.get(health.SIGN_IN, site.sign_in, allow_head=False),
            web.post(health.SIGN_IN, site.sign_in),
            web.static("/static", Path(__file__).with_name("static")),
            web.post("/signout", site.guarded(site.sign_out)),
            web.get("/metrics", site.guarded(site.metrics)),
            web.get(
                f"/download/{_ANY}", site.guarded(site.download), name="download", allow_head=False
            ),
            web.post("/jobs/{job_id}/kill", site.guarded(site.kill)),
            *(web.get(path, site.guarded(site.show(view))) for path, view in PAGES.items()),
            web.get(f"/{_ANY}", site.guarded(site.not_found)),
        ]
    )
    app.on_response_prepare.append(_add_headers)
    app.on_cleanup.append(site.close)
    return app


@web.middleware
async def _count(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route.resource
    try:
        with meter.counting(route.canonical if route else "unknown"):
            if (response := await handler(request)).status >= 400:
                raise _RefusedError
    except _RefusedError:
        pass
    return response


class _RefusedError(Exception):
    """Tells the meter of a failure that was answered in good order."""


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    if request.path.startswith("/static/"):
        response.headers["Cache-Control"] = "no-cache"
    if response.status == 200 and request.match_info.route.name == "download":
        name = quote(request.match_info["path"].rpartition("/")[2], safe="")
        response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}"


def _html(page: Page, status: int = 200) -> web.Response:
    headers = _CHALLENGE if status == 401 else None
    body = page.render().encode(errors="backslashreplace")
    return web.Response(
        body=body, status=status, headers=headers, content_type="text/html", charset="utf-8"
    )


def _failure(status: int, title: str, message: str) -> web.Response:
    return _html(Page("error", {"title": title, "message": message}, live=status == 503), status)


def _sign_in_form(wanted: str, complaint: str = "") -> web.Response:
    return _html(Page("signin", {"next": own_page(wanted), "complaint": complaint}), 401)


def _redirect(page: str) -> web.Response:
    return web.Response(status=303, headers={"Location": page})


def _from_elsewhere() -> web.Response:
    return _failure(403, "Refused", "The request came from another site. Nothing was done.")


class _Site:
    def __init__(self, sources: Sources, client: Client, address: str) -> None:
        self._sources, self._client, self._address = sources, client, address
        self._access, self._release = Access(sources.credentials.token), version("mrcluster")
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="page")

    async def close(self, _: web.Application) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def for_programs(self, answer: Callable[[], str]) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            if not self._access.has_token(request):
                raise web.HTTPUnauthorized(headers=_CHALLENGE)
            return web.Response(text=answer())

        return handle

    def guarded(self, handler: Handler) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            acts = request.method == "POST"
            if not self._access.admits(request):
                return _sign_in_form("/" if acts else request.raw_path)
            if acts and not (self._access.has_token(request) or is_from_our_page(request)):
                return _from_elsewhere()
            try:
                return await handler(request)
            except errors.ClusterError as error:
                status, title = next(f[1:] for f in _FAILURES if isinstance(error, f[0]))
                return _failure(status, title, str(error))

        return handle

    def show(self, view: Callable[..., Page]) -> Handler:
        def respond(request: web.Request) -> web.Response:
            return _html(view(self._sources, request.query, **request.match_info))

        async def handle(request: web.Request) -> web.StreamResponse:
            return await blocking(self._pool, respond, request)

        return handle

    def version(self) -> str:
        return self._release

    def ticket(self) -> str:
        return self._access.new_ticket(time.time())

    async def sign_in(self, request: web.Request) -> web.StreamResponse:
        wanted, now = request.query.get("next", "/"), time.time()
        if request.method == "POST":
            if not is_from_our_page(request):
                return _from_elsewhere()
            form = dict(parse_qsl((await request.read()).decode("latin-1")))
            if not self._access.is_token(form.get("token", "").strip()):
                return _sign_in_form(wanted, "That is not this cluster's token.")
        elif not self._access.spend(request.query.get("ticket", ""), now):
            if self._access.admits(request):
                return _redirect(own_page(wanted))
            spent = "ticket" in request.query
            return _sign_in_form(wanted, "That link has been used, or is too old." if spent else "")
        response = _redirect(own_page(wanted))
        response.set_cookie(
            self._access.cookie,
            self._access.new_session(now),
            max_age=SESSION_S,
            httponly=True,
            secure=request.secure,
            samesite="Lax",
        )
        return response

    async def sign_out(self, request: web.Request) -> web.StreamResponse:
        response = _redirect("/")
        response.del_cookie(self._access.cookie)
        return response

    async def metrics(self, request: web.Request) -> web.StreamResponse:
        from mrcluster.web.metrics import exposition

        body = await blocking(self._pool, exposition, self._sources, self._address)
        return web.Response(body=body, content_type="text/plain; version=0.0.4", charset="utf-8")

    async def download(self, request: web.Request) -> web.StreamResponse:
        """WebHDFS's OPEN. `_add_headers` makes it a file to save."""
        opening = request.clone(rel_url=f"/v1/{quote(request.match_info['path'])}")
        return await send_file(Call(opening, self._client), self._pool)

    async def kill(self, request: web.Request) -> web.StreamResponse:
        job = await blocking(self._pool, self._sources.engine.kill, request.match_info["job_id"])
        return _redirect(f"/jobs/{job.id}")

    async def not_found(self, request: web.Request) -> web.StreamResponse:
        return _failure(404, "Not found", "There is no page at this address.")
