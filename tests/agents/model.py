"""A scripted model on loopback, in Anthropic's and OpenAI's wire formats, and one run of an agent against it.

`harness.py` starts this file inside a network namespace, where the agent can reach nothing else.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8765  # always free, since the namespace is new
OTHER = "/owner"  # a second route, which records its requests and refuses them
OVERLOADED = 529  # a step that answers with this status
USAGE = {"input_tokens": 10, "output_tokens": 10}


def anthropic_events(request, step):
    """A step is a shell command, a [tool, input] pair, or None for the closing words."""
    if step is None:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    else:
        tool, arguments = ("Bash", {"command": step}) if isinstance(step, str) else step
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


def openai_events(request, step):
    """A tool whose input is a string, such as code mode's `exec`, is a custom tool."""
    if isinstance(step, str):
        step = ["exec_command", {"cmd": step}]
        if not any(tool.get("name") == "exec_command" for tool in request.get("tools", [])):
            step = ["exec", f"const r = await tools.exec_command({json.dumps(step[1])}); text(r.output)"]
    if step is None:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    else:
        item = {"call_id": f"call_{uuid.uuid4().hex}", "name": step[0]}
        if isinstance(step[1], str):
            item |= {"type": "custom_tool_call", "input": step[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[1])}
        if "." in step[0]:
            item["namespace"], item["name"] = step[0].split(".")
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": USAGE | {"total_tokens": 20}}},
    ]


def serve(steps, requests):
    """Answers each request of the main conversation with the next step, and adds it to `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "count_tokens" in self.path:
                return self.answer("application/json", json.dumps(USAGE))
            events = openai_events if "/responses" in self.path else anthropic_events
            step = None
            if self.path.startswith(OTHER):
                requests.append({"path": self.path, "headers": str(self.headers), "body": request})
                return self.send_error(400)
            if events is openai_events or request.get("tools"):  # Claude Code also asks for titles and the like
                requests.append(request)
                step = next(steps, None)
            if step == OVERLOADED:
                return self.send_error(OVERLOADED)
            stream = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(request, step))
            self.answer("text/event-stream", "".join(stream))

        def answer(self, kind, body):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(steps, record, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    requests = []
    serve(iter(json.loads(steps)), requests)
    done = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=120)
    Path(record).write_text(json.dumps(requests))
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
