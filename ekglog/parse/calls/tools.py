"""The tool names of the clients that ekglog knows, by what they do."""

from functools import lru_cache
from typing import Any

from ekglog.core.kinds import CallKind
from ekglog.parse.calls.programs import names

_NAMES = {
    "shell": "bash sh shell exec exec_command run_shell_command terminal local_shell shell_command execute_bash "
    "execute_command run_command run_terminal_cmd powershell",
    "read": "read read_file read_many_files view view_file view_image open_file notebookread",
    "edit": "edit multiedit write notebookedit apply_patch replace write_file edit_file patch str_replace "
    "create create_file write_to_file replace_in_file",
    "search": "grep glob ls find list_directory list_dir list_files search_files search_file_content grep_search",
    "web": "webfetch websearch web_fetch web_search web_extract google_web_search fetch browser",
    "code": "execute_code python ipython run_code js_repl",
    "wait": "bashoutput taskoutput write_stdin wait wait_agent process sleep monitor "
    "read_bash read_powershell read_agent read_background_output list_background_processes",
}
TOOL_KINDS = {name: CallKind(kind) for kind, listed in _NAMES.items() for name in names(listed)}
COMMAND_KEYS = ("command", "cmd", "input", "script")
FOLDER_KEYS = ("workdir", "dir_path", "directory", "cwd")
PATH_KEYS = ("file_path", "path", "filePath", "absolute_path", "notebook_path", "file", "filename", "target_file")
TARGET_KEYS = ("pattern", "query", "url", "skill", *PATH_KEYS, "dir_path", "id", "name")
_THINKING_KEYS = names("explanation rationale reasoning thought thoughts justification intent purpose why")
_COMMENTARY_KEYS = _THINKING_KEYS | names("description reason comment note summary goal instruction prompt")


@lru_cache(maxsize=1024)
def tool_kind(tool: str) -> CallKind:
    name = tool.lower()
    return TOOL_KINDS.get(name) or (CallKind.WEB if name.startswith("browser_") else CallKind.OTHER)


def without_commentary(tool: str, args: dict[str, Any]) -> dict[str, Any]:
    """Leave out the arguments in which the agent only says why it makes the call."""
    if _COMMENTARY_KEYS.isdisjoint(args):
        return args
    # For a tool of unknown purpose, a description or a reason may be the very thing that it stores.
    keys = _COMMENTARY_KEYS if "command" in args or tool_kind(tool) != CallKind.OTHER else _THINKING_KEYS
    return {key: value for key, value in args.items() if key not in keys} or args
