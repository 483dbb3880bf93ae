"""Reads the text of a tool's result as Gemini CLI and its forks write it."""

from ekglog.clients.author import is_denial
from ekglog.clients.readers.results import ToolResult
from ekglog.clients.readers.values import as_exit_code, as_object, as_objects, content_text, parse_object

SHELL = "run_shell_command"
HOOK_REFUSAL = "Tool execution blocked"
POLICY_DENIAL = "Tool execution denied by policy"

_FOOTER_LABELS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code", "Error")
_CANCELLATIONS = (
    "[Operation Cancelled]",
    "Command was cancelled by user",
    "User denied",
    "User cancelled",
    POLICY_DENIAL,
)
_BACKGROUNDED = ("Command moved to background", "Command is running in background")
_TIMEOUT = "Command was automatically cancelled"


def read_outcome(name: str, args: object, status: str, text: str) -> ToolResult:
    """Return how a call ended, given the client's status, which may call a failing command a success."""
    text, exit_code = unwrap(text), None
    if (status == "error" or name == SHELL) and text.startswith(_CANCELLATIONS):
        status = "cancelled"
    elif (status == "error" or name == SHELL) and text.startswith(HOOK_REFUSAL):
        status = "cancelled" if is_denial(text) else "error"
    elif name == SHELL and status == "success" and text.startswith(_BACKGROUNDED):
        status, text = "suppressed", ""
    elif name == SHELL and text.startswith(("Output: ", "Command: ")):
        text, footer = _split_footer(text)
        exit_code = as_exit_code(footer.get("Exit Code", ""))
        broke = "Error" in footer or footer.get("Signal", "0") != "0"
        if exit_code is None and status == "success" and not broke and not as_object(args).get("is_background"):
            exit_code = 0
        if status == "success" and (exit_code or broke):
            status = "error"
        text = content_text([text, footer.get("Error")])
    elif status == "error":
        status, text = "cancelled" if is_denial(text) else status, _mcp_complaint(text)
    elif name == SHELL and status == "success" and text.startswith(_TIMEOUT):
        status = "error"
    if name == SHELL and status == "success" and exit_code is None and as_object(args).get("is_background"):
        status = "suppressed"
    return ToolResult(status, text, exit_code)


def without_hook_context(text: str) -> str:
    """Remove the context that hooks added. Inside its tags, the client escapes angle brackets."""
    first, *rest = text.split("<hook_context>")
    parts = (part.partition("</hook_context>") for part in rest)
    return first + "".join(after if closed else f"<hook_context>{inside}" for inside, closed, after in parts)


def unwrap(text: str) -> str:
    """Return a result without the client's tags around it and the context that hooks added."""
    text = without_hook_context(text).rstrip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip("\n")
    return text


def _split_footer(text: str) -> tuple[str, dict[str, str]]:
    """Return a command's output, and the labelled lines under it that say something."""
    old_style = text.startswith("Command: ")
    text = text.partition("\nOutput: ")[2] if old_style else text.removeprefix("Output: ")
    footer = {}
    for label in _FOOTER_LABELS:
        rest, _, last = text.rpartition("\n")
        # Newer clients write `Error` only for a command that could not run. Otherwise the line is the command's own.
        if last.startswith(f"{label}: ") and (label != "Error" or old_style):
            text, footer[label] = rest, last[len(label) + 2 :]
    return "" if text == "(empty)" else text.rstrip(), {
        key: value for key, value in footer.items() if value != "(none)"
    }


def _mcp_complaint(text: str) -> str:
    """Return the server's own words. The client's message also holds the arguments, which would split the signature."""
    if not text.startswith("MCP tool '"):
        return text
    parts = as_objects((parse_object(f'{{"parts":{text.partition("} with response: ")[2]}}}') or {}).get("parts"))
    responses = (as_object(as_object(part.get("functionResponse")).get("response")) for part in parts)
    said = [content_text((as_object(response.get("error")) or response).get("content")) for response in responses]
    return content_text(said) or text
