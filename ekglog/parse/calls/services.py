"""Names the service that a call depends on: the host that it reaches, or a tool that does one job.

A general tool, such as a shell or an HTTP client, is no service. Its failures are those of what it was pointed at.
"""

import re
from functools import lru_cache
from typing import Any

from ekglog.core.kinds import CallKind
from ekglog.core.text import plain_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.shell import main_steps

TOOL, HOST = "tool ", "host "

_HOST_KEYS = ("host", "hostname", "domain")
_ADDRESS_KEYS = frozenset(("url", "urls", "uri", "base_url", "endpoint", "link", *_HOST_KEYS))
_URL = r"(?i)(?:[a-z][a-z\d+]{1,15}://(?:[^/?#\s]*@)?)?([\w.-]{1,253}|\[[\da-f:]+\])(:\d{1,5})?(?:[/?#]|$)"
_THIS_MACHINE = r"(?:(?:.*\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])(?::\d+)?"
# A name that is made only of these words says how the tool works, and nothing of what it reaches.
_GENERAL_WORD_TEXT = """
agent api bash call cmd code command crawl curl delegate delete download exec execute fetch file get head http https
interpreter js make open page patch ping post put python read repl request requests rest run scrape script send shell
skill spawn ssh subagent task terminal test tests tool uri url visit web webpage website
"""
_GENERAL_WORDS = frozenset(_GENERAL_WORD_TEXT.split())
# These tools time out over a page or a person.
_WAITS_ON_OTHERS = r"(?i)browser|playwright|puppeteer|chrome|computer|ask_?(?:user|human)"


def service_of(call: Call, args: dict[str, Any] | None) -> str:
    """Return `TOOL` or `HOST` followed by the name, or an empty text if the call has no one service."""
    if call.kind != CallKind.OTHER and call.kind != CallKind.WEB:
        return ""
    if call.steps:
        return _of_command(call)
    args = args or {}
    hosts = {host for key in _ADDRESS_KEYS.intersection(args) for host in _hosts_in(key, args[key])}
    # The host that a search is confined to is not the one that answers it.
    if not hosts or ("search" in call.tool.lower() and "query" in args and "url" not in args):
        return _of_tool(call.tool, call.kind)
    return _of_hosts(hosts, is_own_agents=call.kind == CallKind.OTHER and not call.tool.startswith("mcp_"))


def host_of(address: str) -> str:
    """Return the host of a URL or of a bare address, with its port unless that is the web's usual one."""
    found = re.match(_URL, address.strip()[:2000])
    return found[1].lower() + (found[2] if found[2] not in (None, ":80", ":443") else "") if found else ""


def _hosts_in(key: str, value: object) -> list[str]:
    addresses = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each]
    # An `endpoint` may be only a path on the tool's own server.
    return [host_of(each) for each in addresses if "://" in each or key in _HOST_KEYS or re.match(r"[\w-]+\.\w", each)]


def _of_hosts(hosts: set[str], *, is_own_agents: bool) -> str:
    host = hosts.pop() if len(hosts) == 1 else ""
    # Each coding session starts and stops a development server of its own.
    return HOST + plain_line(host) if host and (is_own_agents or not re.fullmatch(_THIS_MACHINE, host)) else ""


@lru_cache(maxsize=1024)
def _of_command(call: Call) -> str:
    steps = [programs.launched(step.words) for step in main_steps(call.steps)]
    steps = [words for words in steps if words[0] not in programs.READERS]
    if not all(words[0] in programs.FETCHERS for words in steps):
        return ""
    urls = [word for words in steps for word in words if word.startswith(("http://", "https://"))]
    return _of_hosts(set(map(host_of, urls)), is_own_agents=False)


@lru_cache(maxsize=1024)
def _of_tool(tool: str, kind: str) -> str:
    if kind == CallKind.WEB:
        return TOOL + tool if "search" in tool.lower() else ""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.rpartition("__")[2]).lower())
    is_general = (words and _GENERAL_WORDS.issuperset(words)) or re.search(_WAITS_ON_OTHERS, tool)
    return "" if is_general else TOOL + tool
