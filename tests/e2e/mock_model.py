"""A model server on loopback that plays a script of tool calls in each client's wire format, then says "done"."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call_id(call, fresh):
    """A scripted call may bring an id of its own, as a third item."""
    return call[2] if len(call) > 2 else fresh


def anthropic(call):
    unique = uuid.uuid4().hex
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": "claude-mock", "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": call_id(call, f"toolu_{unique}"), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    return [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call):
    unique = uuid.uuid4().hex
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{unique}", "name": call[0], "input": call[1]}
    elif call:
        item = {"type": "function_call", "call_id": f"call_{unique}", "name": call[0], "arguments": json.dumps(call[1])}
    if call and "." in call[0]:
        item["namespace"], item["name"] = call[0].split(".")
    if call:
        item["call_id"] = call_id(call, item["call_id"])
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": f"resp_{unique}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{unique}", "usage": usage}},
    ]


def gemini(call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def chat(call):
    unique = uuid.uuid4().hex
    delta = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        asked = {"index": 0, "id": call_id(call, f"call_{unique}"), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [asked]}
    chunk = {"id": f"chat_{unique}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [end], "usage": usage}]


FORMATS = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
}


class MockModel(ThreadingHTTPServer):
    """`requests[n]` is the body that the client sent once it had the results of `n` calls."""

    def __init__(self, calls, only_with=""):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = iter(calls)
        # A request without this text, such as a subagent's, gets none of the calls.
        self.only_with = only_with
        self.requests = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        reply = next((reply for end, reply in FORMATS.items() if self.path.split("?")[0].endswith(end)), None)
        if not reply:
            self.send_error(404)
            return
        # A request that offers no tools is a side errand, such as naming the session.
        in_conversation = reply is responses or json.loads(body).get("tools")
        if in_conversation:
            self.server.requests.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        call = next(self.server.calls, None) if in_conversation and self.server.only_with in body else None
        # A call that depends on an earlier result is scripted as a function of the request.
        for event in reply(call(body) if callable(call) else call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if reply is chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
