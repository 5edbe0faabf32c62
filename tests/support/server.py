"""A loopback server that speaks OpenAI's API, or serves whatever a test's function returns."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    """An answer to send as it is. A status of None drops the connection."""

    status: int | None
    body: bytes | str | dict | list = b""
    headers: tuple = ()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # one write per answer, or Nagle's algorithm adds 40 ms to each

    def _serve(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(data) if self.headers.get("Content-Type") == "application/json" else {"data": data}
        request |= {"path": self.path, "method": self.command, "headers": dict(self.headers)}
        self.server.owner.requests.append(request)
        answer = self.server.owner.respond(request)
        if not isinstance(answer, Raw):
            choice = (
                {"message": {"role": "assistant", "content": answer}} if "messages" in request else {"text": answer}
            )
            usage = {"prompt_tokens": 100, "completion_tokens": 7}
            answer = Raw(200, {"choices": [{"index": 0, "finish_reason": "stop", **choice}], "usage": usage})
        if answer.status is None:
            self.close_connection = True
            return
        body = json.dumps(answer.body) if isinstance(answer.body, dict | list) else answer.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        for name, value in (("Content-Type", "application/json"), ("Content-Length", len(body)), *answer.headers):
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_POST = do_HEAD = do_PUT = _serve

    def log_message(self, *_):
        pass


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A client that a test kills leaves a broken pipe behind."""


class Server:
    def __init__(self, respond):
        self.respond, self.requests = respond, []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        self.port = self._listener.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def arguments(self, **more):
        return {"model": "served", "base_url": f"{self.url}/v1/chat/completions"} | more

    def flags(self, **more):
        arguments = ",".join(f"{name}={value}" for name, value in self.arguments(**more).items())
        return ["--model", "local-chat-completions", "--model-args", arguments]

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()


def prompt_of(request):
    return "\n\n".join(str(message["content"]) for message in request["messages"])
