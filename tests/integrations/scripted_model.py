"""A Chat Completions server on loopback that answers each prompt from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
# This turn breaks the connection in the middle of a stream.
CUT = object()


class Handler(BaseHTTPRequestHandler):
    """A turn is a text, a list of (tool, arguments), an HTTP status or CUT.

    The model `limited` always gets a 429, and `silent` no answer.
    """

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        # A client that is cancelled, or stops reading a stream, hangs up before its answer is written.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/responses"):
            return self.answer_in_responses_format(request)
        if request["model"] == "silent":
            return self.rfile.read()
        prompt = next(text_of(each) for each in request["messages"] if each["role"] == "user")
        self.server.requests.append(request)
        number = sum(each["role"] == "assistant" for each in request["messages"])
        turn = 429 if request["model"] == "limited" else [*self.server.scripts[prompt], "done"][number]
        if isinstance(turn, int):
            said = "Rate limit reached" if turn == 429 else f"Cannot process {prompt}"
            return self.answer(turn, json.dumps({"error": {"message": said}}), {"retry-after": "42"})
        message, finish = {"role": "assistant", "content": "half" if turn is CUT else turn}, "stop"
        if isinstance(turn, list):
            calls = [
                {"index": index, "id": f"call_{number}_{index}", "type": "function"}
                | {"function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}}
                for index, (name, args) in enumerate(turn)
            ]
            message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        head = {"id": f"answer-{len(self.server.requests)}-{number}", "created": 1, "model": request["model"]}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return self.answer(
                200, json.dumps(head | {"object": "chat.completion", "choices": [choice], "usage": USAGE})
            )
        chunks = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
            {"choices": [], "usage": USAGE},
        ]
        lines = [f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n" for chunk in chunks]
        sent = len(lines[0]) if turn is CUT else None
        return self.answer(200, "".join(lines) + "data: [DONE]\n\n", {"content-type": "text/event-stream"}, sent)

    def answer_in_responses_format(self, request):
        """Play one turn of calls, and then end. The OpenAI Agents SDK uses this API by default."""
        self.server.requests.append(request)
        first, *later = request["input"]
        output = [
            {"type": "function_call", "call_id": name, "name": name, "arguments": json.dumps(args)}
            for name, args in self.server.scripts[text_of(first)][0]
        ]
        if later:
            output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}]
        output = [{"id": "item", "status": "completed"} | item for item in output]
        response = {"id": "answer", "status": "completed", "model": request["model"], "output": output}
        if request["model"] == "failing":
            response |= {"status": "failed", "output": [], "error": {"code": "server_error", "message": "It broke"}}
        if not request.get("stream"):
            return self.answer(200, json.dumps(response))
        events = [
            {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
            {"type": f"response.{response['status']}", "response": response},
        ]
        lines = [f"data: {json.dumps(event | {'sequence_number': n})}\n\n" for n, event in enumerate(events)]
        return self.answer(200, "".join(lines), {"content-type": "text/event-stream"})

    def answer(self, status, body, headers=None, sent=None):
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": str(len(body)), "connection": "close"}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent].encode())


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


@contextmanager
def scripted_model():
    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        server.scripts, server.requests = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
