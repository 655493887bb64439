"""What goes back to a client: a status and a JSON body, for answers and errors alike."""

import json
from http import HTTPStatus
from typing import Any, NamedTuple

from oddsmith.errors import ImpossibleEvidence, OddsmithError
from oddsmith.views.json import to_json
from oddsmith.web.remedies import on_page


class Reply(NamedTuple):
    status: int
    body: bytes


class BadRequest(OddsmithError):
    """The request itself is at fault, rather than the question that it asks."""

    def __init__(self, message: str, help: str | None = None, status: int = 400) -> None:
        super().__init__(message, help=help)
        self.status = status


def success(data: Any) -> Reply:
    return Reply(200, _encoded(data))


def failure(error: OddsmithError, status: int = 422, *, page: bool = False) -> Reply:
    data = error_json(error)
    if page:
        data["help"] = on_page(data["help"])
    if isinstance(error, BadRequest):
        status, data["kind"] = error.status, HTTPStatus(error.status).name.title().replace("_", "")
    return Reply(status, _encoded({"error": data}))


def error_json(error: OddsmithError) -> dict[str, Any]:
    """`text` is what the command would print."""
    first = error.problems[0]
    data = {"kind": type(error).__name__, "message": first.message, "help": first.help}
    data |= {"problems": to_json(error.problems), "text": f"error: {error}"}
    return data | {"findings": error.findings} if isinstance(error, ImpossibleEvidence) else data


def _encoded(data: Any) -> bytes:
    return json.dumps(data, allow_nan=False, separators=(",", ":")).encode()
