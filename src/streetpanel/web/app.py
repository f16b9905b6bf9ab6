"""The survey over HTTP. Addresses are relative, so it also works under a proxy's sub-path."""

import asyncio
import secrets
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

import pandas as pd
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.tables import completions_table, exclusions
from streetpanel.web.interview import Caller, Interviewer, same, whole_number
from streetpanel.web.pages import Page, notice
from streetpanel.web.visits import places

LARGEST_FORM = 2**17  # room for the longest background questions, in any script
_WAITING_CONNECTIONS = 2048
_COOKIE_SECONDS = 90 * 24 * 3600
_COOKIE_NOTE = "cookie name"
_STATIC = {"survey.css": "text/css", "survey.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}
_KEPT = _HEADERS | {"Cache-Control": "private, max-age=3600"}  # or preloading would be in vain


_Result = TypeVar("_Result")


class _Arrivals:
    """Consents in this minute, by network address. They never leave this object."""

    def __init__(self, most: int) -> None:
        self._most, self._since, self._counts = most, time.monotonic(), Counter[str]()

    def allow(self, request: Request) -> bool:
        if time.monotonic() - self._since > 60:
            self._since, self._counts = time.monotonic(), Counter()
        address = request.client.host if request.client else ""
        self._counts[address] += 1
        return self._counts[address] <= self._most


def survey_app(
    interviewer: Interviewer,
    one_thread: Executor,
    progress_token: str,
    csv_files: Callable[[], dict[str, Path]],
) -> FastAPI:
    """`csv_files` gives the run's files by name, with every answer so far."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    fieldwork, cookie = interviewer.fieldwork, _cookie_name(interviewer.store)
    arrivals = _Arrivals(fieldwork.arrivals_per_minute)
    static = {name: (files("streetpanel.web") / "static" / name).read_bytes() for name in _STATIC}

    async def in_turn(work: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(one_thread.submit(work))

    def caller_of(request: Request) -> Caller:
        given = request.cookies.get(cookie, "")
        return Caller.of(given, request.query_params, fieldwork.id_parameter)

    def shown(page: Page, token: str = "") -> Response:
        return Response(page.html(fieldwork, token), page.status, _HEADERS, "text/html")

    @app.api_route("/", methods=["GET", "HEAD"])
    async def current_page(request: Request) -> Response:
        caller = caller_of(request)
        response = shown(await in_turn(lambda: interviewer.page(caller)), caller.sign("form"))
        # Before consent, and stored nowhere yet: a consent that is sent twice is then one person's.
        if caller.is_new:
            secure = request.url.scheme == "https"
            response.set_cookie(
                cookie, caller.secret, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax"
            )
        return response

    @app.post("/")
    async def take_step(request: Request) -> Response:
        caller, form = caller_of(request), await _form(request)
        if form.get("step") == "decline":
            has_begun = await in_turn(lambda: interviewer.visit(caller))  # as in another tab
            return shown(notice("stopped" if has_begun else "declined"))
        if caller.is_new:
            return shown(notice("no cookie", 403))
        if not same(form.get("token", ""), token := caller.sign("form")):
            return shown(notice("stale", 403))
        if form.get("step") == "consent" and not arrivals.allow(request):
            return shown(notice("busy", 429))
        if refusal := await in_turn(lambda: interviewer.submit(caller, form)):
            return shown(refusal, token)
        query = urlencode(request.query_params.multi_items())
        return Response(None, 303, _HEADERS | {"Location": f"./?{query}".removesuffix("?")})

    @app.get("/image/{trial}/{mark}")
    async def image(request: Request, trial: str, mark: str) -> Response:
        caller, number = caller_of(request), whole_number(trial)
        if number is None or not (
            photo := await in_turn(lambda: interviewer.photo(caller, number, mark))
        ):
            raise HTTPException(404)
        return Response(await asyncio.to_thread(photo.jpeg), 200, _KEPT, "image/jpeg")

    @app.get("/progress")
    def progress(token: str = "", file: str = "") -> Response:
        if not same(token, progress_token):
            return shown(notice("no token", 403))
        current = csv_files()
        if not file:
            return shown(_progress_page(interviewer, list(current)), token)
        if file not in current:
            raise HTTPException(404)
        saved = {"Content-Disposition": f'attachment; filename="{file}"'}
        return Response(current[file].read_bytes(), 200, _HEADERS | saved, "text/csv")

    @app.get("/{name}")
    async def asset(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], 200, _HEADERS, _STATIC[name])

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return Response(error.detail, error.status_code, _HEADERS, "text/plain")

    @app.exception_handler(ClientDisconnect)
    async def cut_off(*_: object) -> Response:
        return Response(None, 400)

    @app.exception_handler(StreetpanelError)
    async def unable(_: Request, error: StreetpanelError) -> Response:
        warn(f"Error: {error}")
        return shown(notice("busy", 503))

    return app


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_FORM:
            raise HTTPException(413)
    return dict(parse_qsl(body.decode(errors="replace")))


def _cookie_name(store: Store) -> str:
    """Browsers share cookies between the ports of a host, so each survey has a name of its own."""
    if (name := store.note(_COOKIE_NOTE)) is None:
        store.record(notes={_COOKIE_NOTE: (name := f"survey_{secrets.token_hex(6)}")})
    return str(name)


def _progress_page(interviewer: Interviewer, files: Sequence[str]) -> Page:
    """For the researcher: how far the fieldwork has come."""
    store, quotas, hold = interviewer.store, interviewer.quotas, interviewer.fieldwork.hold_minutes
    finished, answering = places(store, hold)
    people = completions_table(store)
    admitted = people["participant"].notna()
    whole = people[people["finished"].notna()]
    start, end = (pd.to_datetime(whole[name], utc=True) for name in ("started", "finished"))
    counts = {
        "Finished": finished,
        "Answering now": answering,
        "Left unfinished": admitted.sum() - finished - answering,
        "Screened out": people["turned_away"][~admitted].count(),
        "Excluded": len(exclusions(store)),
        "Answers": people["answers"].sum(),
    }
    rows = [("Everyone", finished, answering, quotas.total)] + [
        (
            f"{kind.attribute}: {kind.label}",
            *places(store, hold, kind.attribute, kind.values),
            kind.count,
        )
        for kind in quotas.kinds
    ]
    minutes = (end - start).median().total_seconds() / 60 if len(whole) else None
    values = {"counts": counts, "consented": len(people), "minutes": minutes, "quotas": rows}
    return Page("progress", values | {"files": files})


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_WAITING_CONNECTIONS)
    except (OSError, OverflowError, TypeError) as error:
        raise StreetpanelError(
            f"Can't listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, each page would wait for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def answering(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """On a thread of its own, which leaves the caller's event loop alone."""
    # An access log would hold addresses, ids and the progress token.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_keep_alive=60,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
