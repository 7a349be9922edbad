"""Calls to a Google API, for any plugin. Google's libraries are large, so they load at the first call."""

import asyncio
import json
import re
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from melian.sdk.errors import GiveUp, Interrupted, LoginNeeded, RetryLater, ToolError, needing_extra
from melian.sdk.secrets import read_secret

if TYPE_CHECKING:
    from melian.sdk.google.transport import Transport

Json: TypeAlias = dict[str, Any]

TESTING_ADVICE = 'While an OAuth app\'s publishing status is "Testing", Google ends its logins after 7 days.'
_WORKERS = 4  # Gmail refuses a user who has many requests in flight
_MOST_PAGES = 200


class Refused(ToolError):
    """Google declined one request, and did nothing."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"Google refused the request ({status} {reason}).")
        self.status, self.reason = status, reason


@dataclass(frozen=True)
class Product:
    title: str
    api: str
    version: str
    scopes: tuple[str, ...]
    plugin: str
    """Whose `melian setup` logs in to it."""


class Account(Protocol):
    @property
    def client(self) -> str:
        """A secret: the JSON of the OAuth client."""

    @property
    def token(self) -> str:
        """A secret: the refresh token."""

    @property
    def api_base(self) -> str: ...

    @property
    def token_uri(self) -> str: ...


def read_client(text: str) -> Json:
    """The fields of a client file from the Google Cloud console. The ValueError says what is wrong with it."""
    try:
        file = json.loads(text)
    except (ValueError, RecursionError):
        file = None
    if isinstance(file, dict) and ("web" in file or file.get("type") == "service_account"):
        raise ValueError('is of the wrong type: make an OAuth client of the type "Desktop app"')
    client = file.get("installed") if isinstance(file, dict) else None
    if not isinstance(client, dict) or not all(isinstance(client.get(k), str) for k in ("client_id", "client_secret")):
        raise ValueError("is not the JSON file that the Google Cloud console gives for an OAuth client")
    return client


class Api:
    """One account's use of one product. No request is repeated, but once with a new token after a 401."""

    def __init__(self, product: Product, account: Account, timeout: float = 20) -> None:
        self._product, self._account, self._timeout = product, account, timeout
        self._workers = ThreadPoolExecutor(_WORKERS, thread_name_prefix=product.api)
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._resources: dict[str, Any] = {}
        self._credentials: Any = None
        self._refusal = ""

    async def call(self, method: str, /, *, etag: str = "", **arguments: Any) -> Json:
        """Run a method such as "users.messages.get". With `etag`, only if the resource is still at that version."""
        content = await self._in_worker(method, arguments, etag=etag)
        try:
            answer: Json = json.loads(content or b"{}")
        except ValueError:
            raise Interrupted("The answer was not Google's. Check whether the network wants a login.") from None
        return answer

    async def download(self, method: str, most_bytes: int, /, **arguments: Any) -> bytes:
        """The text of an answer, which is cut off somewhere after `most_bytes`."""
        return await self._in_worker(method, arguments, most_bytes=most_bytes)

    async def pages(self, method: str, /, **arguments: Any) -> AsyncIterator[Json]:
        """Any page may be empty, and then lacks its list's key. Only the want of a token marks the last."""
        token = None
        for _ in range(_MOST_PAGES):
            page = await self.call(method, pageToken=token, **arguments)
            yield page
            if not (token := page.get("nextPageToken")):
                return
        raise ToolError(f"Google's answer runs past {_MOST_PAGES} pages. Ask for less at once.")

    def close(self) -> None:
        """Ends the calls in flight. A later call connects afresh."""
        workers, self._workers = self._workers, ThreadPoolExecutor(_WORKERS, thread_name_prefix=self._product.api)
        workers.shutdown(wait=False)
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    async def _in_worker(self, method: str, arguments: Json, etag: str = "", most_bytes: int | None = None) -> bytes:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._workers, self._execute, method, arguments, etag, most_bytes)

    def _execute(self, method: str, arguments: Json, etag: str, most_bytes: int | None) -> bytes:
        with needing_extra("google"), self._lock:
            from googleapiclient.errors import HttpError

            from melian.sdk.google.transport import Transport

            urls = self._account.api_base, self._account.token_uri
            transport = self._transport = self._transport or Transport(*urls, timeout=self._timeout)
            path, _, name = method.rpartition(".")
            request = getattr(self._resource(path), name)(**arguments)
        request.postproc = lambda _response, content: content
        if etag:
            request.headers["if-match"] = etag
        http = SimpleNamespace(request=partial(transport.request, most_bytes=most_bytes))
        token = None
        for _ in range(2):
            token = self._access_token(transport, rejected=token)
            request.headers["authorization"] = f"Bearer {token}"
            try:
                return bytes(request.execute(http=http))
            except HttpError as error:
                if error.status_code != 401:
                    raise self._explain(error.status_code, error.content.decode(errors="replace")) from None
        raise self._refuse("Google does not accept the login.")

    def _resource(self, path: str) -> Any:
        if path not in self._resources:
            parent, _, name = path.rpartition(".")
            self._resources[path] = getattr(self._resource(parent), name)() if path else self._service()
        return self._resources[path]

    def _service(self) -> Any:
        from googleapiclient.discovery import build_from_document
        from googleapiclient.discovery_cache import get_static_doc

        document = json.loads(get_static_doc(self._product.api, self._product.version))
        document["rootUrl"] = self._account.api_base.rstrip("/") + "/"
        # Given no `http`, the library would look for credentials of its own, as far as a cloud's metadata server.
        return build_from_document(document, http=SimpleNamespace())

    def _access_token(self, transport: "Transport", rejected: str | None) -> str:
        with needing_extra("google"), self._lock:
            if self._refusal:
                raise LoginNeeded(self._refusal)
            self._credentials = self._credentials or self._read_credentials()
            if not self._credentials.valid or self._credentials.token == rejected:
                self._refresh(transport)
            return str(self._credentials.token)

    def _read_credentials(self) -> Any:
        from google.oauth2.credentials import Credentials

        try:
            client = read_client(read_secret(self._account.client))
        except ValueError as error:
            raise GiveUp(f"The account's `client` {error}. Run `melian setup {self._product.plugin}`.") from None
        return Credentials(  # type: ignore[no-untyped-call]
            None,
            refresh_token=read_secret(self._account.token),
            token_uri=self._account.token_uri,
            client_id=client["client_id"],
            client_secret=client["client_secret"],
        )

    def _refresh(self, transport: "Transport") -> None:
        from google.auth.exceptions import RefreshError
        from google_auth_httplib2 import Request

        try:
            self._credentials.refresh(Request(transport))
        except Interrupted as error:
            raise RetryLater(str(error), error.after) from None  # the request proper has not left
        except (RefreshError, TypeError) as error:  # the library's TypeError: a page came in place of JSON
            said = str(error.args[0])
            if said.startswith(("invalid_grant", "Reauthentication")):
                raise self._refuse(f"The Google login has expired or was revoked. {TESTING_ADVICE}") from None
            if code := re.match(r"([a-z_]{1,40}): ", said):
                raise self._refuse(f"Google refused the OAuth client ({code[1]}).") from None
            raise RetryLater("Google's login service gave no token. Try again later.") from None

    def _refuse(self, cause: str) -> LoginNeeded:
        self._refusal = f"{cause} Run `melian setup {self._product.plugin}` to log in again."
        return LoginNeeded(self._refusal)

    def _explain(self, status: int, content: str) -> Exception:
        """Only Google's reason codes are passed on, since its messages can quote other people's text."""
        reasons = re.findall(r'"reason":\s*"(\w{1,60})"', content)
        title = self._product.title
        if {"accessNotConfigured", "SERVICE_DISABLED"}.intersection(reasons):
            return GiveUp(
                f"The {title} API is off in the OAuth client's project. Enable it in the Google Cloud console, "
                f"then run `melian setup {self._product.plugin}`."
            )
        if {"insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}.intersection(reasons):
            return self._refuse(f"The Google login does not cover {title}.")
        if "domainPolicy" in reasons:
            return GiveUp(f"The account's administrator has barred apps from {title}. Ask them to allow this one.")
        if not reasons and '"error"' not in content:
            return GiveUp(f"{self._account.api_base} is not the {title} API ({status}). Check the account's api_base.")
        return Refused(status, reasons[0] if reasons else "error")
