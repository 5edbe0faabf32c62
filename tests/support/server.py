"""A loopback server that speaks OpenAI's API, or serves whatever a test's function returns."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

QUESTIONS = ("/v1/models", "/props", "/tokenize", "/detokenize", "/apply-template", "/tokenizer_info")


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
        answer = self.server.owner.answer(request)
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
    """`about` answers the questions that a model's server is asked about itself, by path. They are kept apart."""

    def __init__(self, respond, about=None):
        self.respond = respond
        self.about = about or {}
        self.requests = []
        self.questions = []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        self.port = self._listener.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        if request["path"] not in QUESTIONS:
            self.requests.append(request)
            return self.respond(request)
        self.questions.append(request)
        told = self.about.get(request["path"], Raw(404))
        told = told(request) if callable(told) else told
        return told if isinstance(told, Raw) else Raw(200, told)

    def arguments(self, **more):
        """Requests go one at a time, so that a test can count on their order. None takes an argument away."""
        given = {"model": "served", "base_url": f"{self.url}/v1/chat/completions", "num_concurrent": 1} | more
        return {name: value for name, value in given.items() if value is not None}

    def flags(self, **more):
        arguments = ",".join(f"{name}={value}" for name, value in self.arguments(**more).items())
        return ["--model", "local-chat-completions", "--model-args", arguments]

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()


def prompt_of(request):
    return "\n\n".join(str(message["content"]) for message in request["messages"])


def python_with_hub(server, *arguments, **environment):
    """huggingface_hub reads its address when it is imported, so this takes a new process."""
    environment |= {"HF_ENDPOINT": server.url, "HF_TOKEN": "hf_test", "HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def budget_of(request):
    return request.get("max_tokens") or request["max_completion_tokens"]


def answer(content, reason="stop", usage=None, **fields):
    """Return a chat reply. `fields` are the message's others."""
    choice = {"message": {"role": "assistant", "content": content, **fields}, "finish_reason": reason}
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7} | (usage or {})})


def thinker(reply, tokens, shape="tags"):
    """Return a server's function that thinks for so many tokens before its reply, as far as its budget allows."""

    def respond(request):
        spent = min(tokens, budget_of(request))
        is_whole = budget_of(request) > tokens + 10
        thought = "hmm " * spent
        said = (reply(request) if callable(reply) else reply) if is_whole else ""
        reason = "stop" if is_whole else "length"
        if shape == "an error" and not is_whole:
            words = "Could not finish the message because max_tokens or model output limit was reached."
            return Raw(400, {"error": {"message": words, "type": "invalid_request_error"}})
        if shape in ("hidden", "an error"):
            return answer(said, reason, {"completion_tokens_details": {"reasoning_tokens": spent}})
        if shape == "only the total":
            return answer(said or "The town", reason, {"total_tokens": 107 + spent})
        if shape == "a field":
            return answer(f"\n\n{said}" if said else None, reason, reasoning_content=thought)
        opening = "<think>" if shape == "tags" else ""
        return answer(opening + thought + (f"</think>\n\n{said}" if is_whole else ""), reason)

    return respond
