"""Decides whether a lesson is fit for other people and their machines."""

import os
import re

from ekglog.advice.lessons.subjects import PATH_PROBLEMS, Subject
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import has_address
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.signatures import explain

_LOCAL_PROBLEMS = {
    "no_program": "which programs are installed",
    "no_inner_program": "which programs are installed",
    "no_remote_program": "what a container or another host holds",
    "remote_missing": "what a container or another host holds",
    "no_module": "which modules are installed",
    "inactive_venv": "the virtual environment",
    "bsd_sed": "the system's own tools",
    "unquoted_glob": "the shell's dialect",
    "reserved_variable": "the shell's dialect",
    "no_joiner": "the shell's dialect",
    "signing": "the signing key",
    "sandbox": "the sandbox",
    "no_tool": "which tools and skills the client has been given",
    "unknown_name": "which tools and skills the client has been given",
}
_LOCAL_CATEGORIES = ("auth", "quota", "network", "timeout", "permission", "rate_limit", "resource")
# These differ between GNU, BSD and Windows.
_SYSTEM_TOOLS = (
    r"g?(?:awk|sed|grep|egrep|find|xargs|tar|date|stat|ls|cat|cp|mv|rm|ln|du|df|ps|head|tail|sort|cut|tr|wc|diff"
    r"|readlink|realpath|mktemp|base64|timeout|sleep|echo|printf|touch|chmod|nc|netstat|top|uniq|seq|split|od)"
)
# Any other program's subcommands depend on its version and its plug-ins.
_SCRIPT_RUNNERS = r"npm|pnpm|yarn|bun|deno|make|just|task|mise|rake|composer|turbo|tox|nox|(?:\./)?(?:gradlew?|mvnw?)"
_UNTRACKED = r"(?<![\w.-])(?:\.?venv|\.env(?:\.local)?(?![\w.])|node_modules|\.git(?=/)|[\w.-]+\.local\.\w+)(?![\w-])"
_LOCAL_SET_UP = r"\b(?:[A-Z_]*PATH=|(?:conda|nvm|pyenv|rbenv|asdf|brew|apt|apt-get|sudo) )|command not found"
_HOME = r"(?i)(?<![\w.-])(?:~[\w-]*[/\\]|\$\{?HOME\b|%USERPROFILE%|(?:/mnt/\w|/\w)?[/\\]+(?:home|Users)[/\\]|/root\b)"
_ABSOLUTE = r"(?<![\w.:/*…)}-])(?:/(?:tmp|private|var|opt|usr|mnt|srv|Volumes|workspaces?|nix)/|[A-Za-z]:[/\\])"


def private_part(text: str) -> str | None:
    """Return what the words hold that must not be committed, or None if there is nothing."""
    if "[REDACTED" in text:
        return "it held a secret, or a word that may be one"
    home = os.path.expanduser("~").rstrip("/")
    if re.search(_HOME, text) or (home and f"{home}/" in text):
        return "it holds a path in a home folder"
    return "it holds an e-mail address" if "<email>" in text or has_address(text) else None


def local_cause(subject: Subject, error: str, text: str) -> str | None:
    """Return what of one machine a learned lesson depends on, or None if it holds for any clone."""
    problem, program = subject["problem"], (subject["owner"] or subject["name"]).partition(" ")[0]
    if problem in _LOCAL_PROBLEMS:
        return _LOCAL_PROBLEMS[problem]
    if program.startswith("mcp__"):
        return _LOCAL_PROBLEMS["no_tool"]
    if (problem in PATH_PROBLEMS and not is_inside(subject["name"])) or re.search(_ABSOLUTE, text):
        return "a path outside the repository"
    if problem in ("bad_option", "bad_value", "unknown_word") and re.fullmatch(_SYSTEM_TOOLS, program):
        return _LOCAL_PROBLEMS["bsd_sed"]
    if problem == "no_subcommand" and not re.fullmatch(_SCRIPT_RUNNERS, program):
        return "a program's version and plug-ins"
    if problem != "ignored" and re.search(_UNTRACKED, text):
        return "files that are not committed"
    if re.search(_LOCAL_SET_UP, text):
        return _LOCAL_PROBLEMS["no_program"]
    if any(outgoing(part) != part for part in (subject["name"], subject["owner"], subject["word"])):
        return "a value that may be private"
    if problem in ("failing_command", "failing_tool", "red_check") and explain(error).category in _LOCAL_CATEGORIES:
        return "access, credentials or the network"
    return None
