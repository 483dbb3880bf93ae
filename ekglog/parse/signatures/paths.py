"""Masks paths: the part that every checkout shares stays, and the rest goes."""

import re
from functools import lru_cache

from ekglog.parse.signatures.regexes import holds, regex

_MASK = r"<(?:id|n|time|tmp|hex|size|duration)>"
_SEGMENT = rf"(?:[^\s/\\'\"`‘’“”:;,()\[\]{{}}<>|=*?]|{_MASK})++"
# A folder may have a space in its name, as "Application Support" and "First Last" do.
_FOLDER = rf"{_SEGMENT}(?: [A-Z][a-z]++)?"
_ABSOLUTE = (
    r"(?:file://|(?<![^\s'\"`‘“(\[{=,|]))(?:/?[A-Za-z]:|~|\.\.(?:[/\\]\.\.){0,20})?"
    rf"(?:(?:/|\\\\?){_FOLDER}(?=[/\\]))*+(?:/|\\\\?){_SEGMENT}/?"
)
_EXTENSION = r"\.[A-Za-z][A-Za-z\d]{0,9}$"
_SOURCE_FOLDERS = frozenset(
    {"src", "lib", "tests", "test", "spec", "__tests__", "cmd", "internal", "pkg", "docs", "scripts", "config", ".git"}
)
_PACKAGE_FOLDERS = ("site-packages", "dist-packages", "node_modules", "bin", "sbin", ".bin")
_SYSTEM_ROOTS = ("/etc/", "/dev/", "/proc/", "/sys/", "/run/", "/var/run/", "/var/log/", "/var/lib/dpkg/")
_TEMPORARY = ("tmp", "temp", "Temp", "T")
_CHECKOUTS = ("worktrees", ".worktrees", "workspaces", "checkouts")
_ROUTE = r"/(?:api|v\d\w*|graphql|openai|auth|oauth|health\w*)(?:/|$)"
_BEFORE_ROUTE = ("GET ", "POST ", "PUT ", "PATCH ", "DELETE ", "HEAD ", "url: ", "route ", "endpoint ")
_BEFORE_FOLDER = (" in", " at", " from", " under", " within", " outside", " root", "directory is", "cwd:", "rootdir:")
_RANDOM_NAME = r"^(?:\.?tmp[\w.]?\w{6,10}|cc\w{6}|<id>\w*)(?=\.|$)|^tmp[\w.]*<\w+>\w*"
_RANDOM_SUFFIX = r"(?<=[-.])(?=[A-Za-z]{0,5}\d|.[a-z]{0,4}[A-Z])[A-Za-z\d]{6}$"


def shorten_paths(line: str) -> str:
    return regex(_ABSOLUTE).sub(_shorten, line) if "/" in line or "\\" in line else line


def _shorten(match: re.Match[str]) -> str:
    path = match[0].rstrip(".")
    return _shared_part(path, match.string[max(match.start() - 16, 0) : match.start()]) + match[0][len(path) :]


def _shared_part(path: str, before: str) -> str:
    if path.startswith(_SYSTEM_ROOTS) or before.endswith(_BEFORE_ROUTE) or regex(_ROUTE).match(path):
        return path
    parts = [part for part in path.removeprefix("file://").replace("\\", "/").split("/") if part]
    if len(parts) < 2 or path.startswith("\\") or (path.startswith("..") and holds(before, ("module", "resolve"))):
        return path
    *folders, name = parts
    if any(folder in _TEMPORARY for folder in folders):
        name = regex(_RANDOM_SUFFIX).sub("<id>", regex(_RANDOM_NAME).sub("<tmp>", name))
    is_file = regex(_EXTENSION).search(name) is not None
    if not is_file and (folders[-1] in _CHECKOUTS or before.rstrip(" '\"`‘").endswith(_BEFORE_FOLDER)):
        return "<dir>"
    # In /usr/src and /home/NAME/src lie whole projects, so the search stops short of them.
    first = next((at + 3 for at, folder in enumerate(folders[:3]) if folder in ("home", "Users")), 2)
    for at in range(len(folders) - 1, -1, -1):
        if folders[at] in _PACKAGE_FOLDERS:
            return "/".join([*folders[at + 1 :], name])
        if at >= first and folders[at] in _SOURCE_FOLDERS and folders[at - 1] not in ("go", *_CHECKOUTS):
            return "/".join([*folders[at:], name])
    return name if is_file or name == "<tmp>" else f"…/{name}"


_WORD = rf"(?:[^\s'\"`‘’“”:;,()\[\]{{}}<>|=]|{_MASK}|://)++"
_FILE_NAME = (
    r"(?:\.(?:py[ix]?|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|mod|sum|rs|[ch](?:pp|xx)?|cc|o|java|kts?|scala|cs|swift|rb"
    r"|php|lua|dart|exs?|sh|sql|proto|tf|s?css|less|html?|xml|json[cl5]?|ya?ml|toml|ini|cfg|conf|env|lock|mdx?|rst|txt"
    r"|log|[ct]sv|parquet|db|sqlite3?|png|jpe?g|svg|gif|pdf|zip|tar|t?gz|patch|diff|rej|pem|bin|dat|pkl|tmp|gradle)"
    r"|(?:^|/)(?:Makefile|Dockerfile))$"
)
_FILE_SYSTEM_ERRORS = (
    *("o such file", "a directory", "ENOENT", "EISDIR", "ENOTDIR", "EACCES", "EEXIST", "ermission denied"),
    *("ile exists", "pathspec", "gitignore", "not empty", "ile not found", "does not exist"),
)
_NAMED_BEFORE = (
    r"(?i)(?:\b(?:module|package|skill|script|command|subcommand|model|image|named|resolve|import|spawn|posix_spawn"
    r"|exec|executable|(?:command|module) not found|GET|POST|PUT|PATCH|DELETE|url):?) ?['\"`‘]?$"
)
_NAMED_AFTER = (": command not found", ": not found")
_OPERAND = (
    r"^((?!(?:ba|z|da)?sh:|env:)[\w-]+: (?:line <n>: cd: )?(?:can(?:not|'t) \w+ )?|\w+: (?:line <n>: )?cd: )"
    r"('?)[^\s:']+\2(?=: (?:No such file|Is a dir|Not a dir|Permission denied|File exists))"
    r"|((?:directory|denied|exists): |directory, \w++(?<!spawn) |pathspec )(')[^']+'"
)


@lru_cache(maxsize=1024)
def family(signature_text: str) -> str:
    """Return the signature text with the files it names masked. Commands, modules, skills and scripts stay."""
    about_files = holds(signature_text, _FILE_SYSTEM_ERRORS)

    def mask(match: re.Match[str]) -> str:
        word, start = match[0].rstrip("."), match.start()
        rooted = len(word) > 2 and word.startswith(("/", "./", "../", "~/", "…/"))
        is_file = rooted or (about_files and "/" in word) or _is_file_name(word)
        if not is_file or "://" in word or word.startswith("@") or signature_text.startswith(_NAMED_AFTER, match.end()):
            return match[0]
        if regex(_NAMED_BEFORE).search(signature_text, max(start - 30, 0), start):
            return match[0]
        return "<file>" + match[0][len(word) :]

    masked = regex(_WORD).sub(mask, signature_text)
    return regex(_OPERAND).sub(r"\1\2\3\4<file>\2\4", masked) if about_files else masked


def _is_file_name(word: str) -> bool:
    if "." not in word and "file" not in word:
        return False
    return word not in ("Node.js", "Next.js", "console.log", "process.env") and bool(regex(_FILE_NAME).search(word))
