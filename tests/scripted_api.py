"""A model on loopback that follows a script, for Onward's own API agent. Each step answers one request:

    shell("ls"), call("edit_file", path=...), say("Done.")      what a model would send
    {"status": 429, "headers": {...}, "body": ...}               any HTTP answer
    {"drop": True}                                               half an answer, then the line goes dead

A step may also be a function that returns one. `ending` and `usage` in a step replace the usual ones.
"""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def say(text, **more):
    return {"say": text, **more}


def call(name, **arguments):
    return {"call": name, "arguments": arguments}


def shell(command):
    return call("run_shell", cmd=command)


def anthropic(step, number):
    block = {"type": "text", "text": step.get("say")}
    if "call" in step:
        block = {"type": "tool_use", "id": f"call_{number}", "name": step["call"], "input": step["arguments"]}
    usage = {
        "input_tokens": 70,
        "cache_read_input_tokens": 20,
        "cache_creation_input_tokens": 10,
        "output_tokens": 5,
    }
    ending = {
        "cut-off": "max_tokens",
        "refusal": "refusal",
        None: "tool_use" if "call" in step else "end_turn",
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [block]}
    return message | {"stop_reason": ending[step.get("ending")], "usage": step.get("usage", usage)}


def openai(step, number):
    message = {"role": "assistant", "content": step.get("say")}
    if "call" in step:
        arguments = step["arguments"]
        function = {
            "name": step["call"],
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        message["tool_calls"] = [{"id": f"call_{number}", "type": "function", "function": function}]
        message["reasoning_content"] = "Let me see."
    details = {"cached_tokens": 20, "cache_write_tokens": 10}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": details}
    ending = {
        "cut-off": "length",
        "refusal": "content_filter",
        None: "tool_calls" if "call" in step else "stop",
    }
    choice = {"index": 0, "message": message, "finish_reason": ending[step.get("ending")]}
    return {"id": f"chat_{number}", "choices": [choice], "usage": step.get("usage", usage)}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, text = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        server.requests.append(json.loads(text))
        server.arrivals.append((time.monotonic(), self.path, dict(self.headers), len(text)))
        step = server.script.pop(0) if server.script else {"status": 400, "body": "the script has ended"}
        step = step() if callable(step) else step
        wire = {"/v1/messages": anthropic, "/v1/chat/completions": openai}[self.path]
        body = step["body"] if "body" in step else wire(step, len(server.requests))
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(step.get("status", 200))
        for name, value in (
            {"content-type": "application/json", "content-length": len(data)} | step.get("headers", {})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if step.get("drop") else data)

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.arrivals = [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def heard(self, number=-1):
        """The newest message of a request, as text."""
        return json.dumps(self.requests[number]["messages"][-1], ensure_ascii=False).replace("\\", "")

    def close(self):
        self.shutdown()
        self.server_close()
