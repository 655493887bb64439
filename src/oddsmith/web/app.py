"""The addresses: the page's files, the JSON API under /api, and the page's own under /page."""

from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from oddsmith import limits
from oddsmith.errors import OddsmithError
from oddsmith.model.names import suggest
from oddsmith.web.answers import COMMANDS, PARTS, Question
from oddsmith.web.pool import Pool
from oddsmith.web.replies import BadRequest, Reply, error_json, failure, success
from oddsmith.web.watching import Watched

_STATIC = Path(__file__).parent / "static"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def application(watched: Watched, pool: Pool, memory_limit: int) -> Starlette:
    async def status(request: Request) -> Response:
        edition = await watched.current()
        fault = error_json(watched.fault) if watched.fault else None
        return _response(
            success({"source": watched.name, "version": edition.version, "fault": fault})
        )

    async def ask(area: str, request: Request) -> Response:
        question = Question(area, _name(area, request), await _body(request), memory_limit)
        edition = await watched.current()
        headers = {"Oddsmith-Version": edition.version}
        headers |= {"Oddsmith-Stale": "true"} if watched.fault else {}
        return _response(await pool.ask(edition, question, request.is_disconnected), headers)

    routes = [
        Route("/api/status", status),
        Route("/api/{name}", partial(ask, "api"), methods=["POST"]),
        Route("/page/{name}", partial(ask, "page"), methods=["POST"]),
        *(_file(path) for path in _STATIC.iterdir() if path.suffix in _TYPES),
    ]
    refused = (OddsmithError, HTTPException, ClientDisconnect)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(refused, _refuse))


def _file(path: Path) -> Route:
    """The files are read at the start, so that no request ever names one."""
    content = path.read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=_TYPES[path.suffix])

    return Route("/" if path.name == "index.html" else f"/{path.name}", send)


def _name(area: str, request: Request) -> str:
    name: str = request.path_params["name"]
    if name not in COMMANDS and not (area == "page" and name in PARTS):
        remedy = suggest(name, list(COMMANDS), "command")
        raise BadRequest(f"there is no command `{name}` here", remedy, 404)
    if request.url.query:
        raise BadRequest("arguments go in the body, as JSON, and not in the address")
    return name


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            limit = f"{limits.REQUEST_BYTES // 2**20} MB"
            raise BadRequest(f"the body is larger than the limit of {limit}", None, 413)
    return bytes(body)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, OddsmithError):
        return _response(failure(error, page=request.url.path.startswith("/page/")))
    if not isinstance(error, HTTPException):
        return Response(status_code=400)  # the client has gone
    message = f"there is nothing to {request.method} at `{request.url.path}`"
    remedy = "the page is at /, and questions are POSTed as JSON to addresses such as /api/query"
    reply = failure(BadRequest(message, remedy, error.status_code))
    return _response(reply, dict(error.headers or {}))


def _response(reply: Reply, headers: dict[str, str] | None = None) -> Response:
    return Response(reply.body, reply.status, headers, "application/json")
