"""A model that follows a script, in the wire formats of Claude Code, Codex, Gemini CLI and OpenCode.

Run as a program, inside a new network namespace, it serves the script while one command runs. See `realhosts`.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8787  # each run has a loopback of its own
ASIDE = {"say": "A summary of the work so far."}


def anthropic(step, number):
    call = _call(step, ("Bash", "command"), "mcp__{server}__{tool}")
    usage = {"input_tokens": step.get("tokens", 100), "output_tokens": 10}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(step, number):
    if call := _call(step, ("exec_command", "cmd"), "{tool}"):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
        item |= {"namespace": f"mcp__{step.get('server', 'onward')}"} if "mcp" in step else {}
        item |= {"namespace": step["namespace"]} if "namespace" in step else {}
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}"}
        item["content"] = [{"type": "output_text", "text": step["say"]}]
    tokens = step.get("tokens", 100)
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def gemini(step, number):
    call = _call(step, ("run_shell_command", "command"), "mcp_{server}_{tool}")
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": step["say"]}
    tokens = step.get("tokens", 100)
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def chat(step, number):
    if call := _call(step, ("bash", "command"), "{server}_{tool}"):
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {
            "tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
        }
    else:
        delta = {"content": step["say"]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": step.get("tokens", 100), "completion_tokens": 10}
    return [{"id": f"chat_{number}", "choices": [choice], "usage": usage}]


def _call(step, shell, mcp_name):
    if "shell" in step:
        return shell[0], {shell[1]: step["shell"]}
    if "mcp" in step:
        return mcp_name.format(server=step.get("server", "onward"), tool=step["mcp"]), step.get("input", {})
    return (step["tool"], step.get("input", {})) if "tool" in step else None


FORMATS = {"/messages": anthropic, "/responses": responses, "generatecontent": gemini, "/completions": chat}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        path, server = self.path.partition("?")[0].lower(), self.server
        wire = next((wire for ending, wire in FORMATS.items() if path.endswith(ending)), None)
        if not wire:
            return self.send_error(404)
        # A request that offers no tools asks for a title or a summary, and takes no step of the script.
        is_turn = any(tool != {"functionDeclarations": []} for tool in json.loads(body).get("tools") or ())
        step = (server.script.pop(0) if server.script else {"say": "Finished."}) if is_turn else ASIDE
        server.requests.append({"is_turn": is_turn, "body": body})
        if "status" in step:
            return self.answer(step["status"], "application/json", json.dumps(step.get("body", {})))
        events = wire(step, f"{os.getpid()}_{len(server.requests)}")
        if path.endswith(":generatecontent"):
            return self.answer(200, "application/json", json.dumps(events[0]))
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(
            f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True)
        )
        return self.answer(200, "text/event-stream", stream + "data: [DONE]\n\n" * (wire is chat))

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def main(job_file):
    job = json.loads(Path(job_file).read_text())
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.script, server.requests = job["script"], []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        return subprocess.run(job["command"], stdin=subprocess.DEVNULL, timeout=job["timeout"]).returncode
    finally:
        Path(job_file).write_text(json.dumps(server.requests))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
