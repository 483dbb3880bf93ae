"""Lists the ways in which a command may be changed without turning a safeguard off."""

import re
from difflib import SequenceMatcher

from ekglog.advice.lessons.safety.steps import (
    CHECK_OPTIONS,
    QUIET_OPTIONS,
    is_check,
    only_checks,
    only_reads,
    prepares,
    sets_scene,
)
from ekglog.advice.lessons.safety.words import (
    MOST_CHARS,
    Part,
    is_alarming,
    is_harmless_variable,
    names,
    read_parts,
    without_launchers,
)
from ekglog.parse.calls.programs import short_name
from ekglog.parse.calls.shell import Words

_SIBLINGS = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "podman": "docker", "py": "python", "gsed": "sed"}
_SIBLINGS |= {"./gradlew": "gradle", "./mvnw": "mvn", "gawk": "awk", "gdate": "date"}
_SAFEGUARD = r"(?i)dry|check|frozen|locked|immutable|strict|verify|sandbox|ignore-scripts|hashes|warnings|offline|race"
# These wrappers confine a command, vet it, or choose the account, the machine or the settings that it works on.
_GUARDING_WRAPPERS = names(
    """bwrap unshare chroot proot nsenter runsc landrun srt docker podman toolbox distrobox vagrant ssh flock
    systemd-run prlimit cpulimit sudo doas su runuser fakeroot proxychains proxychains4 torsocks sfw socket npq
    aws-vault op doppler infisical dotenv dotenvx direnv envchain chamber"""
)
_OUTPUT_OPTIONS = names("--json --jq --format --output-format --out-format --pretty --reporter --template --tb --color")
_SHELLS_OWN = names("status path pipestatus argv options signals commands functions history aliases UID EUID PPID")
_ENDPOINT = (
    r"/?(?:repos/[^/]+/[^/]+|projects/[^/]+)/(?:pulls|issues|merge_requests)"
    r"(?:/\d+)?(?:/(?:comments|notes|labels|assignees|requested_reviewers)(?:/\d+(?:/replies)?)?)?"
)
_FIELDS = names("body title description labels assignees reviewers head base draft in_reply_to")


def is_harmless_variant(failed: str, tried: str) -> bool:
    """Tell whether a command may be offered in place of the one that failed."""
    if max(len(failed), len(tried)) > MOST_CHARS:
        return False
    if re.sub(r"^g?timeout \d+[smh]? ", "", failed) == tried != failed or _renames_variable(failed, tried):
        return True
    before, after = read_parts(failed), read_parts(tried)
    if not before or not after:
        return False
    old, new = ([part for part in parts if not sets_scene(part)] for parts in (before, after))
    if re.search(r"\bCI=.*\bgit ", tried, re.DOTALL) and "CI=" not in failed:
        # Many git hooks do nothing when this is set.
        return False
    if not new or len(old) != len(new) or not all(map(_is_harmless_change, old, new)):
        return False
    if [part.joiner == "|" for part in old] != [part.joiner == "|" for part in new]:
        return False
    # In another folder, or after a step that failed, the same words may destroy something else.
    is_moved = _folders(before) != _folders(after)
    is_unguarded = sum(part.joiner == "&&" for part in before) > sum(part.joiner == "&&" for part in after)
    exposed = new if is_moved else after[1:] if is_unguarded else []
    return all(_is_tame(part) or _is_everyday(part.words) for part in exposed)


def is_safeguard(wrapper: str) -> bool:
    """Tell whether a wrapper is known, or says by its name, that it protects something from its command."""
    pattern = r"(?i)sandbox|jail|safe|guard|secur|isolat|confine|dry|readonly|aikido"
    return wrapper in _GUARDING_WRAPPERS or bool(re.search(pattern, wrapper))


def drops_only_refused_options(failed: str, tried: str, error: str) -> bool:
    """Tell whether a check is the same but for options that the error names, none of them a safeguard."""
    old, new = failed.split(), tried.split()
    parts = read_parts(tried)
    if not parts or not is_check(without_launchers(parts[-1].words) or ("",)):
        return False
    named = re.findall(r"--?[\w-]+", error)
    for tag, start, end, _, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag not in ("equal", "delete"):
            return False
        for index in range(start, end) if tag == "delete" else ():
            is_value = index > start and not old[index].startswith("-") and "=" not in old[index - 1]
            option = old[index - is_value].partition("=")[0]
            if option not in named or re.search(_SAFEGUARD, option):
                return False
    return old != new


def _folders(parts: list[Part]) -> list[Words]:
    return [part.words for part in parts if part.words[:1] in (("cd",), ("pushd",))]


def _renames_variable(failed: str, tried: str) -> bool:
    old, new = re.split(r"(\w+)", failed), re.split(r"(\w+)", tried)
    changes = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    if len(old) != len(new) or len(changes) != 1:
        return False
    ((was, name),) = changes
    if was not in _SHELLS_OWN or not re.fullmatch(r"[a-z_][a-z\d_]*", name) or re.search("proxy|config", name):
        return False
    uses = rf"(?:(?<=\$)|(?<=\$\{{)|(?<=\bfor )|(?<=\bread )){was}\b|(?<![^\s;(&|]){was}(?==)"
    return re.sub(uses, name, failed) == tried


def _is_tame(part: Part) -> bool:
    words = without_launchers(part.words)
    return prepares(part) or (bool(words) and (only_reads(words) or only_checks(words)))


def _is_everyday(words: Words) -> bool:
    """Tell whether a command commits, checks, or runs the project's code under no alarming name."""
    words = without_launchers(words)
    if words[:2] in (("git", "add"), ("git", "commit")) or is_check(words):
        return True
    runs_code = words[0] in ("python", "node", "tsx", "ruby") or words[:2] in (("go", "run"), ("cargo", "run"))
    return runs_code and not any(word in ("-c", "-e") or is_alarming(word) for word in words)


def _is_harmless_change(old: Part, new: Part) -> bool:
    if not all(map(is_harmless_variable, set(old.variables) ^ set(new.variables))):
        return False
    was, words = _comparable(old.words), _comparable(new.words)
    if not was or not words:
        return False
    if _expansions(new) - _expansions(old) and not only_reads(words):
        return False
    if was == words:
        # These fetch a package of that name if the project has none, so the name must be a known one.
        fetches = new.words[0] in ("npx", "bunx", "uvx") and old.words[0] not in ("npx", "bunx", "uvx")
        return not fetches or _is_tame(new) or is_check(words)
    if is_check(was) and "--" not in was and was == tuple(word for word in words if word != "--"):
        return True
    if only_reads(words):
        return words[0] != "echo" or was[0] == "echo"
    if any(word.startswith("-") and re.search(_SAFEGUARD, word) and word not in words for word in was):
        return False
    if was[:2] == ("npm", "ci") or {"-n", "-i"} & (set(was) - set(words)):
        return False
    if _changes_only_options(was, words) or _is_api_stand_in(was, words):
        return True
    if was[0] == "sed" and " ".join(words).replace(" -i  ", " -i ") == " ".join(was).replace(" -i  ", " -i "):
        return True
    if is_check(was) and short_name(was) == short_name(words):
        # The same check on other files, or with other options, may simply check less.
        return False
    # A wrapper that is not known may have been a sandbox.
    is_unwrapped = len(was) > len(words) and words[0] != was[0] and words[0] in map(_SIBLINGS.get, was, was)
    return not is_unwrapped and _is_tame(new._replace(variables=()))


def _comparable(words: Words) -> Words:
    words = without_launchers(words)
    if words[:1] == ("docker-compose",):
        return ("docker", "compose", *words[1:])
    return (_SIBLINGS.get(words[0], words[0]), *words[1:]) if words else ()


def _expansions(part: Part) -> set[str]:
    """Return the words in which the shell expands a pattern or a variable."""
    return {
        word.strip('"')
        for word in part.typed[len(part.variables) :]
        if re.search(r"[*?\[$]", re.sub(r"""'[^']*'|"[^"$]*"|\\.""", "", word))
    }


def _changes_only_options(was: Words, words: Words) -> bool:
    known = CHECK_OPTIONS if is_check(words) else QUIET_OPTIONS
    for tag, a, b, c, d in SequenceMatcher(None, was, words, autojunk=False).get_opcodes():
        for each, start, end in ((was, a, b), (words, c, d)) if tag != "equal" else ():
            for index in range(start, end):
                word, before = each[index], each[index - 1] if index else ""
                is_value = before in _OUTPUT_OPTIONS or (before in known and re.fullmatch(r"\d+[smh]?", word))
                is_known = word.partition("=")[0] in known | _OUTPUT_OPTIONS and not is_alarming(word.partition("=")[2])
                if not index or not (is_known or (is_value and not word.startswith("-"))):
                    return False
    return True


def _is_api_stand_in(was: Words, words: Words) -> bool:
    """Tell whether `gh api` reads something, or edits the text of an issue or a request, in place of a subcommand."""
    if was[0] not in ("gh", "glab") or words[:2] != (was[0], "api"):
        return False
    endpoints, writes, rest = [], False, iter(words[2:])
    for word in rest:
        option, equals, value = word.partition("=")
        if not word.startswith("-"):
            endpoints.append(word)
        elif option not in ("--paginate", "--silent"):
            value = value if equals else next(rest, "")
            if option in ("-X", "--method") and value.upper() in ("GET", "POST", "PATCH", "PUT"):
                writes |= value.upper() != "GET"
            elif option in ("-f", "-F", "--field", "--raw-field") and re.split(r"[=\[]", value)[0] in _FIELDS:
                writes = True
            elif option not in ("-q", "--jq", "-t", "--template"):
                return False
    if len(endpoints) != 1 or not re.match(r"/?(?:repos|projects|search)/", endpoints[0]):
        return False
    if re.search(r"/(?:secrets|keys|variables|hooks)\b", endpoints[0]):
        return False
    is_edit = not {"edit", "update", "create", "comment", "note"}.isdisjoint(was[2:3])
    return not writes or (is_edit and bool(re.fullmatch(_ENDPOINT, endpoints[0])))
