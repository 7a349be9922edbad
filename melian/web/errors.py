"""Every failure as a status and one JSON shape, which is OpenAI's."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse

from melian.daemon.rpc.protocol import BadRequest, NotFound
from melian.sdk import MelianError
from melian.store.database import StoreError

_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}


class Refused(MelianError):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def error_body(status: int, message: str) -> dict[str, Any]:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def error_response(error: MelianError) -> JSONResponse:
    if not isinstance(error, Refused):
        statuses = [(NotFound, 404), (BadRequest, 400), (StoreError, 503), (MelianError, 422)]
        error = Refused(next(status for kind, status in statuses if isinstance(error, kind)), str(error))
    return JSONResponse(error_body(error.status, str(error)), error.status, error.headers)
