"""A TCP relay that keeps every byte, as a witness that shares no code with a2alab."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

import h11

from conftest import DEADLINE


@dataclass(frozen=True, order=True)
class Exchange:
    target: bytes
    request: bytes
    status: int
    reply: bytes


@dataclass
class Wiretap:
    url: str = ""
    connections: list[tuple[bytearray, bytearray]] = field(default_factory=list)

    def calls(self) -> list[Exchange]:
        """Every exchange but those for the card, sorted, with the bodies out of their framing."""
        seen = (it for sent, received in self.connections for it in exchanges(sent, received))
        return sorted(it for it in seen if b"/.well-known/" not in it.target)


def exchanges(sent: bytearray, received: bytearray) -> Iterator[Exchange]:
    server, client = h11.Connection(h11.SERVER), h11.Connection(h11.CLIENT)
    server.receive_data(bytes(sent))
    client.receive_data(bytes(received))
    while isinstance(request := server.next_event(), h11.Request):
        asked = body(server)
        client.send(h11.Request(method=request.method, target="/", headers=[("host", "-")]))
        client.send(h11.EndOfMessage())
        response = client.next_event()
        assert isinstance(response, h11.Response)
        yield Exchange(request.target, asked, response.status_code, body(client))
        if client.their_state is not h11.DONE:
            return
        server.send(h11.Response(status_code=204, headers=[]))
        server.send(h11.EndOfMessage())
        server.start_next_cycle()
        client.start_next_cycle()


def body(connection: h11.Connection) -> bytes:
    whole = b""
    while isinstance(event := connection.next_event(), h11.Data):
        whole += event.data
    return whole


def copy(source: socket.socket, sink: socket.socket, kept: bytearray) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            kept += data
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def wiretap(url: str) -> Iterator[Wiretap]:
    tap, port = Wiretap(), int(url.rsplit(":", 1)[1])

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            sent, received = bytearray(), bytearray()
            tap.connections.append((sent, received))
            with socket.create_connection(("127.0.0.1", port), DEADLINE) as far:
                threading.Thread(target=copy, args=(self.request, far, sent), daemon=True).start()
                copy(far, self.request, received)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        tap.url = f"http://127.0.0.1:{server.server_address[1]}"
        try:
            yield tap
        finally:
            server.shutdown()
