"""Builders for made-up Claude Code transcripts."""

import json

from ekglog.core.times import format_time

EPOCH = 1_770_000_000


def record(kind, at, *, session="s1", cwd="/src/app", **extra):
    stamp = format_time(EPOCH + at)
    return {"type": kind, "sessionId": session, "timestamp": stamp, "cwd": cwd, "uuid": f"u{at}", **extra}


def prompt(at, content, **extra):
    return record("user", at, message={"role": "user", "content": content}, **extra)


def reply(at, reply_id, *blocks, model="claude-test", usage=None, **extra):
    message = {"id": reply_id, "model": model, "content": list(blocks), "usage": usage or {}}
    return record("assistant", at, message=message, **extra)


def use(call_id, name="Bash", **args):
    return {"type": "tool_use", "id": call_id, "name": name, "input": args or {"command": "make"}}


def result(at, call_id, content="fine", *, error=False, **extra):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return prompt(at, [block | {"is_error": True} if error else block], **extra)


def exchange(at, call_id, content="fine", *, error=False, **extra):
    """One reply with one call, and its result a second later: two events."""
    return [reply(at, f"m-{call_id}", use(call_id), **extra), result(at + 1, call_id, content, error=error, **extra)]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
