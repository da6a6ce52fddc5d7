"""What every request must pass: its Host, its Origin, the token and its size."""

import secrets
from contextlib import suppress
from urllib.parse import quote, urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1 << 20
_OWN_NAMES = ("localhost", "127.0.0.1", "::1")


def refusal(status: int, message: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, host: str) -> None:
        self._app, self._token, self._names = app, token or None, (*_OWN_NAMES, host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            request = Request(scope, receive)
            with suppress(ClientDisconnect):
                await (self._turned_away(request) or await self._with_body(request))(scope, receive, send)

    async def _with_body(self, request: Request) -> ASGIApp:
        """The body is counted as it comes, since a length need not be declared, or true."""
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MOST_BYTES:
                return refusal(413, "A request may be 1 MB at most. Send fewer inputs.")
        waiting: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await request.receive()

        return lambda scope, _, send: self._app(scope, replay, send)

    def _turned_away(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        bears_token = self._is_token(request.headers.get("authorization", "").removeprefix("Bearer "))
        # Behind a proxy, our own pages' Origin may not be the Host. Another site's page cannot add such headers.
        is_ours = bears_token or request.headers.get("x-requested-with") == "seqsmith"
        try:
            # Another site can point a name of its own at this machine, but cannot know a token.
            if not self._token and urlsplit(f"//{host}").hostname not in self._names:
                return refusal(403, "Without a token, only localhost may be the Host. Start the server with --token.")
            if origin is not None and urlsplit(origin).netloc != host and not is_ours:
                return refusal(403, "Requests from other sites are refused.")
        except ValueError:
            return refusal(400, "The Host or the Origin is malformed.")
        if not self._token or bears_token or request.scope["path"] == "/health":
            return None
        cookie = f"seqsmith-{request.scope['server'][1]}"  # browsers share cookies among a host's ports
        if self._is_token(request.cookies.get(cookie, "")):
            return None
        if request.method == "GET" and self._is_token(request.query_params.get("token", "")):
            rest, page = request.url.remove_query_params("token").query, request.scope["path"].rpartition("/")[2]
            # Relative, since a proxy may have put the server under a path of its own.
            response = RedirectResponse(f"./{quote(page)}{'?' * bool(rest)}{rest}", 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        return refusal(401, "Send the token as `Authorization: Bearer TOKEN`, or add ?token=TOKEN to the address.")

    def _is_token(self, given: str) -> bool:
        return self._token is not None and secrets.compare_digest(given.encode(errors="replace"), self._token.encode())
