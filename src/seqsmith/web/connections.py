"""uvicorn waits for a stalled client for ever, so a few hundred of those would shut everyone else out."""

import asyncio
import time

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 512
PATIENCE_SECONDS = 20.0
# Among this many, a client that keeps the server waiting for one second may lose its place.
_CROWD, _PATIENCE_IN_A_CROWD = 400, 1.0


class Connection(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_active = time.monotonic()
        self._make_room()
        self._watch()

    def data_received(self, data: bytes) -> None:
        self._last_active = time.monotonic()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._last_active = time.monotonic()
        super().on_response_complete()

    @property
    def _silence(self) -> float:
        return time.monotonic() - self._last_active

    @property
    def _is_sending(self) -> bool:
        """Whether the client has yet to begin, or to end, a request."""
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY)

    @property
    def _is_receiving(self) -> bool:
        return self.transport.get_write_buffer_size() > 0

    def _watch(self) -> None:
        if self._is_sending and not self._is_receiving and self._silence > PATIENCE_SECONDS:
            self._drop()
        elif not self.transport.is_closing():
            self.loop.call_later(PATIENCE_SECONDS / 4, self._watch)

    def _make_room(self) -> None:
        if (excess := len(self.connections) - _CROWD) > 0:
            ours = (each for each in self.connections if isinstance(each, Connection))
            stalled = [each for each in ours if each._is_sending or each._is_receiving]
            for each in sorted(stalled, key=lambda each: each._last_active)[:excess]:
                if each._silence > _PATIENCE_IN_A_CROWD:
                    each._drop()

    def _drop(self) -> None:
        self.connections.discard(self)  # at once, so that its place is free for the next request
        self.transport.abort()
