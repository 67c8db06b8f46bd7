"""The page's server. It listens on this machine only, and answers only the printed address."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import jinja2
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel

from ecorl_ma.apps.teach import payloads, wording
from ecorl_ma.apps.teach.answers import BadFields, knob_field
from ecorl_ma.apps.teach.background import Background
from ecorl_ma.apps.teach.folder import schedule_csv
from ecorl_ma.apps.teach.payloads import Json
from ecorl_ma.apps.teach.session import OutOfTurn
from ecorl_ma.support.errors import EcorlError, InputError, describe

HOST = "127.0.0.1"
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin"}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; "
    "connect-src 'self'; form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
)


class Turn(BaseModel):
    turn: int


class Answer(Turn):
    lessons: str
    values: dict[str, str] = {}
    teacher: str | None = None


class Numbered(Turn):
    number: int


def listen(port: int) -> socket.socket:
    """Port 0 stands for any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: choose another --port") from error


def serve(background: Background, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Until the page's Quit button is pressed, or a signal arrives."""

    def leave() -> None:
        server.should_exit = True

    token = secrets.token_urlsafe(24)
    app = make_app(background, token, leave)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
    announce(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
    server.run([listener])


def refusal(request: Request, token: str) -> str | None:
    """Why this request may not come from the person's own page. An SSH tunnel may use any port."""
    host = request.headers.get("host", "")
    name, _, port = host.partition(":")
    if name not in (HOST, "localhost") or (port and not port.isdecimal()):
        return f"This page is served only as {HOST} or localhost."
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "Requests from other sites are refused."
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "Open the whole address that `ecorl teach` printed. Its token is new at each start."
    return None


def make_app(background: Background, token: str, leave: Callable[[], None]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    session = background.session
    page, policy = _page(background)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        reason = refusal(request, token)
        response = PlainTextResponse(reason, 403) if reason else await answer(request)
        response.headers.update(_HEADERS | {"Content-Security-Policy": policy})
        return response

    @app.exception_handler(EcorlError)
    def explain(request: Request, error: EcorlError) -> Response:
        if isinstance(error, BadFields):
            return JSONResponse({"fields": error.messages}, 422)
        code = 409 if isinstance(error, OutOfTurn) else 400
        return JSONResponse({"message": describe(error)}, code)

    @app.get("/")
    def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/state")
    def state() -> Json:
        return payloads.state(background.status, session.folder)

    @app.get("/look")
    def look() -> Json:
        return payloads.look(background.call(session.look, pictures=True))

    @app.get("/schedule.csv")
    def schedule() -> Response:
        teaching = background.status.teaching
        name = session.folder.schedule(teaching.branch).name
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(schedule_csv(teaching, teaching.branch), 200, headers, "text/csv")

    def after(command: Callable[..., None], *arguments: Any) -> Json:
        background.call(command, *arguments)
        return state()

    @app.post("/decide")
    def decide(answer: Answer) -> Json:
        if answer.teacher is None:
            return after(session.decide, answer.turn, answer.lessons, answer.values)
        return after(session.hand_over, answer.turn, answer.lessons, answer.values, answer.teacher)

    @app.post("/stop")
    def stop(asked: Turn) -> Json:
        return after(session.stop, asked.turn)

    @app.post("/back")
    def back(decision: Numbered) -> Json:
        return after(session.go_back, decision.turn, decision.number)

    @app.post("/switch")
    def switch(branch: Numbered) -> Json:
        return after(session.switch, branch.turn, branch.number)

    @app.post("/quit")
    def quit_teaching() -> Json:
        leave()
        return state()

    return app


def _page(background: Background) -> tuple[str, str]:
    """One document with its style and scripts inside, and the policy that allows only those."""
    teaching, nonce = background.status.teaching, secrets.token_urlsafe(16)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ecorl_ma.apps.teach", "page"), autoescape=True
    )
    page = templates.get_template("page.html").render(
        nonce=nonce,
        teaching=teaching,
        folder=background.session.folder.path,
        setup=payloads.setup(teaching),
        knob_field=knob_field,
        wording=wording,
    )
    return page, _POLICY.format(nonce)
