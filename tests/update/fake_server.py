"""A JSON service on loopback that refuses whatever it was not told to expect, and fails on cue."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict | None = None
    cut: bool = False  # promise the whole body, and send half


class Fake:
    """Subclasses define `answer`. An assertion that fails in it fails the test at the end."""

    def __init__(self):
        self.requests, self.violations = [], []
        self.faults = {}  # by request number, from 1: a Reply, or a function of the right Reply
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(
                    self.command,
                    unquote(address.path),
                    dict(parse_qsl(address.query)),
                    {name.lower(): value for name, value in self.headers.items()},
                    json.loads(raw)
                    if "json" in self.headers.get("Content-Type", "") and raw
                    else raw or None,
                )
                reply = fake.reply_to(request)
                data = reply.body if type(reply.body) is bytes else json.dumps(reply.body).encode()
                data = b"" if reply.status == 204 else data
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(data), **(reply.headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data[: len(data) // 2] if reply.cut else data)

            do_POST = do_PUT = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # a killed client hangs up
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        assert not self.violations

    def reply_to(self, request):
        self.requests.append(request)
        fault = self.faults.get(len(self.requests))
        if isinstance(fault, Reply):
            return fault
        try:
            assert request.headers["user-agent"].startswith("factpress/")
            reply = self.answer(request)
        except Exception as error:
            self.violations.append((request, repr(error)))
            return Reply(418)
        reply = reply if isinstance(reply, Reply) else Reply(200, reply)
        return fault(reply) if fault else reply

    def answer(self, request):
        return {"path": request.path}


def cut(reply):
    return Reply(reply.status, reply.body, cut=True)
