"""Logs in to Google for `melian setup`: the OAuth flow for installed apps, with a redirect to this machine."""

import asyncio
import json
import os
import queue
import sys
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from melian.sdk.errors import LoginNeeded, MelianError, needing_extra
from melian.sdk.google.api import TESTING_ADVICE, Api, Json, Product, read_client
from melian.sdk.secrets import read_secret
from melian.sdk.text import decode, shorten
from melian.sdk.wizard import Wizard, typed_path

PATIENCE_SECONDS = 300.0
_LARGEST_CLIENT_FILE = 20_000


@dataclass(frozen=True)
class Login:
    """An account's fields, with the secrets themselves in place of references."""

    client: str = field(repr=False)
    token: str = field(repr=False)
    api_base: str
    token_uri: str
    auth_uri: str

    def ask(self, product: Product, method: str, /, **arguments: Any) -> Json:
        """Make one call with it, before anything is stored."""
        api = Api(product, self)
        try:
            return asyncio.run(api.call(method, **arguments))
        finally:
            api.close()

    def store(self, wizard: Wizard, name: str) -> dict[str, Any]:
        return asdict(self) | {
            "client": wizard.store_secret(f"{name}-client", self.client),
            "token": wizard.store_secret(f"{name}-token", self.token),
        }


def log_in(wizard: Wizard, product: Product, known: Json, address: str = "") -> Login:
    """`known` has the default api_base, token_uri and auth_uri, under the fields of any earlier Google account."""
    client = _earlier_client(wizard, known) or _ask_for_client(wizard, product)
    login = Login(json.dumps({"installed": client}), "", known["api_base"], known["token_uri"], known["auth_uri"])
    with needing_extra("google"):
        from google_auth_oauthlib.flow import Flow

    uris = {"auth_uri": login.auth_uri, "token_uri": login.token_uri}
    if not all(uri.startswith("https://") for uri in uris.values()) and not os.getenv("OAUTHLIB_INSECURE_TRANSPORT"):
        raise MelianError("The account's auth_uri and token_uri must be addresses that start with https://.")
    flow = Flow.from_client_config({"installed": client | uris}, list(product.scopes), autogenerate_code_verifier=True)
    code = _get_consent(wizard, flow, address)
    token = _redeem(flow, code, product.scopes)
    wizard.say(f'Logged in. {TESTING_ADVICE} To stay logged in, set it to "In production" and log in once more.')
    return replace(login, token=token)


def _earlier_client(wizard: Wizard, known: Json) -> Json | None:
    try:
        client = read_client(read_secret(known.get("client", "")))
    except (LoginNeeded, ValueError):
        return None
    return client if wizard.confirm("Use the same Google OAuth client as before?", True) else None


def _ask_for_client(wizard: Wizard, product: Product) -> Json:
    wizard.say(
        f"Google needs an OAuth client of your own. At console.cloud.google.com, enable the {product.title} API, "
        'make an OAuth client of the type "Desktop app", and download its JSON file. docs/google.md has the steps.'
    )
    while True:
        typed = wizard.ask("Path of the client's JSON file").strip()
        try:
            with typed_path(typed).open("rb") as file:
                return read_client(decode(file.read(_LARGEST_CLIENT_FILE)))
        except OSError as error:
            wizard.say(f"I cannot read that file: {error.strerror}.")
        except ValueError as error:
            wizard.say(f"That file {error}.")


def _get_consent(wizard: Wizard, flow: Any, address: str) -> str:
    with _listening() as listener:
        port = listener.server_port
        flow.redirect_uri = f"http://127.0.0.1:{port}/"
        # Without the prompt, Google gives a refresh token only at an account's first consent.
        url, listener.state = flow.authorization_url(prompt="consent", login_hint=address or None)
        wizard.say(f"Open this address in a browser and allow access:\n\n{url}\n")
        wizard.say(f"If the browser is on another machine, first run there: ssh -L {port}:127.0.0.1:{port} THIS_HOST")
        if sys.platform == "darwin" or any(map(os.getenv, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block
        try:
            answer = listener.answers.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            raise MelianError(
                "No answer came from the browser in time, so nothing was saved. Run the command again; "
                "on a machine without a browser, forward the port as shown."
            ) from None
    if "code" not in answer:
        raise MelianError(
            f"Google did not give access ({shorten(answer.get('error', 'no reason'), 60)}). Allow it when asked. "
            'If the app is in "Testing", add your address to its test users.'
        )
    return answer["code"]


def _redeem(flow: Any, code: str, scopes: Sequence[str]) -> str:
    try:
        token = flow.fetch_token(code=code, include_client_id=True, timeout=30)
    except Warning as warning:  # how oauthlib says that the scopes are not just those asked for
        token = warning.token  # type: ignore[attr-defined]
    except OSError:
        raise MelianError("I cannot reach Google to finish the login. Check the network, and try again.") from None
    except Exception as error:
        reason = shorten(getattr(error, "error", "no reason"), 60)
        raise MelianError(f"Google refused the login ({reason}). Download the client's file again.") from None
    if not set(token.get("scope", scopes)).issuperset(scopes):
        raise MelianError("Some of the access was not allowed. Run the command again, and tick every box.")
    if not token.get("refresh_token"):
        raise MelianError("Google gave no lasting login. Remove the app's access in your Google account, and retry.")
    return str(token["refresh_token"])


class _Listener(ThreadingHTTPServer):
    """It has threads since browsers open spare connections and leave them silent."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Redirect)
        self.state = ""
        self.answers: queue.Queue[dict[str, str]] = queue.Queue()


class _Redirect(BaseHTTPRequestHandler):
    server: _Listener

    def do_GET(self) -> None:
        answer = dict(parse_qsl(urlsplit(self.path).query))
        if answer.get("state") != self.server.state:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"Melian has Google's answer. Go back to the terminal.")
        self.server.answers.put(answer)

    def log_message(self, format: str, *args: Any) -> None:
        """The address holds the login's code, so it is not printed."""


@contextmanager
def _listening() -> Iterator[_Listener]:
    with _Listener() as listener:
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield listener
        finally:
            listener.shutdown()
