"""Lists the commands that prepare a project without harm, and those that only read or check it."""

import re
from itertools import pairwise

from ekglog.advice.lessons.safety.words import (
    Part,
    is_alarming,
    is_harmless_variable,
    is_project_path,
    name_words,
    names,
    read_parts,
    without_launchers,
)
from ekglog.parse.calls.shell import Words

QUIET_OPTIONS = names("--quiet --silent --verbose --no-color --color --no-progress --no-pager")
_PINNED = "--frozen-lockfile --immutable --locked --frozen --offline --prefer-offline"
_NODE = f"{_PINNED} -D --save-dev --dev --no-audit --no-fund --ignore-scripts -r -w --workspaces --filter --prefix"
_TAKE_A_VALUE = names("--filter --prefix --extra --group --with -E")
# Each row has the opening words, the options that may follow, and what the other words may be.
_PREPARING = (
    # Naming a package writes it into the manifest, which is then no evidence that the project wanted it.
    (r"(?:npm|pnpm|yarn|bun) (?:install|i|ci)|yarn$|deno install", _NODE, "option"),
    (r"(?:npm|pnpm|yarn) rebuild", _NODE, "package"),
    (r"(?:uv )?pip install", "-e --editable -r --requirement -q -U --upgrade --no-cache-dir", "package"),
    (
        r"uv (?:sync|lock)|(?:poetry|pdm|pipenv) (?:install|lock|sync)",
        f"{_PINNED} -q --dev --all-extras --all-groups --all-packages --extra --group --with -E --no-root",
        "option",
    ),
    (r"uv venv|venv|virtualenv", "--python", "path"),
    (r"(?:bundle|composer|pod) install|composer dump-autoload|mix deps\.get|(?:flutter|dart) pub get", "", "none"),
    (r"go mod (?:tidy|download|vendor)|go work sync|cargo fetch|dotnet restore|swift package resolve", "", "none"),
    (r"(?:mise|asdf) install", "", "none"),
    (r"(?:nvm|fnm|pyenv|rbenv|playwright) install|rustup (?:component|target) add", "", "package"),
    (r"(?:pre-commit|lefthook|husky) install|corepack enable|terraform init", "", "none"),
    (r"git fetch", "--all --tags --unshallow -q", "path"),
    (r"git submodule (?:update|init)", "--init --recursive", "path"),
    (r"git lfs (?:pull|fetch)", "", "none"),
    (r"(?:go|prisma|buf|sqlc|templ|drizzle-kit) generate|graphql-codegen|svelte-kit sync", "--schema", "path"),
    (r"gofmt|gofumpt|goimports|shfmt|go fmt|golangci-lint fmt", "-w -s -l -d", "path"),
    (r"black|isort|rustfmt|(?:ruff|dotnet|mix|dart) format|(?:cargo|deno|terraform|dprint) fmt", "--all -q", "path"),
    (
        r"prettier|eslint|stylelint|markdownlint(?:-cli2)?|rubocop|ruff(?: check)?|golangci-lint run"
        r"|biome (?:check|format|lint)|cargo clippy",
        "--fix --write -w -a --autocorrect --ext --cache --all-targets",
        "path",
    ),
    (r"(?:\./)?(?:mvnw? spotless:apply|gradlew? (?:[\w:-]*:)?spotless\w*Apply)", "-q", "none"),
    (r"go build", "-v -race -tags", "path"),
    (
        r"(?:cargo|swift|dotnet|vite|next|uv|poetry|zig) build|mix compile|tsc",
        f"{_PINNED} --release --workspace --all-targets --all-features --features -p --project -b --build --bin",
        "path",
    ),
    (r"cmake", "--build -B -S -j", "path"),
    (r"(?:docker|podman)[ -]compose(?: -f \S+)? (?:up|start|build|pull)", "-d --detach --wait --build", "name"),
    (r"(?:docker|podman) (?:start|build)", "-t", "name"),
    (r"(?:colima|supabase|podman machine) start|open -a Docker", "", "none"),
    (r"(?:nvm|fnm) use|(?:conda|mamba|micromamba|pyenv) activate", "", "name"),
    (r"mkdir", "-p", "folder"),
    (r"chmod u?\+x", "", "file"),
    (r"git add", "--", "file"),
)
_SCRIPT_KINDS = names(
    """install deps dependencies setup bootstrap prepare generate gen codegen proto protos mocks fixtures format fmt
    prettier fix tidy vendor build compile bundle start dev serve up venv"""
)
_CHECK_KINDS = names("test tests spec lint check typecheck types tsc vet clippy verify ci e2e")
_INTERPRETERS = names("bash sh zsh python node tsx ruby")
SCRIPT_RUNNERS = names("npm pnpm yarn bun mise composer turbo deno make just task rake")
_RUNNER = r"(?:npm|pnpm|yarn|bun|mise|composer|turbo) run|(?:deno) task|make|just|task|rake|(?:\./)?(?:gradlew?|mvnw?)"
_BARE_RUNNER = r"(?:npm(?= (?:start|test)\b)|pnpm|yarn|bun|mise)(?! (?:install|i|add|ci|up|setup|dlx|exec|x)(?: |$))"
_RUNNER_OPTIONS = (
    r" (?:(?:-C|--prefix|--filter|-F|--dir|--cwd|--workspace)[ =][\w@][\w@/-]*|-j ?\d*|-[sr]|--silent)(?= |$)"
)
_CHECKING = (
    r"pytest|unittest|mypy|pyright|flake8|pylint|jest|vitest(?: run)?|mocha|tsc|tsgo|eslint|prettier|staticcheck|rspec"
    r"|rubocop|phpunit|shellcheck|ruff (?:check|format)|biome (?:check|lint|ci)|golangci-lint run|playwright test"
    r"|go (?:test|vet|build)|cargo (?:test|check|clippy|nextest run)|(?:dotnet|swift|mix|deno|bun) test"
)
CHECK_OPTIONS = QUIET_OPTIONS | names(
    """-v -vv -q -x -s -race -count -timeout --timeout --testTimeout -tags --noEmit --check --run --runInBand --tb -p
    --project --no-header --reporter --output-format --format --all-targets --all-features --workspace --features
    --locked --offline --pretty --strict --maxWorkers --coverage --import-mode --allow-parallel-runners --no-cache"""
)
_READING = (
    r"cat|head|tail|ls|wc|stat|file|du|pwd|which|echo|diff|cmp|nl|cut|tr|jq|[ef]?grep|rg|ag|fd|find|sed -n [\d,$]+p"
    r"|git(?: --no-pager| -C \S+)* (?:status|diff|log|show|blame|grep|ls-files|ls-tree|rev-parse|describe|branch$)"
    r"|(?:gh|glab) (?:pr|mr|issue|run|repo|release|workflow) (?:view|list|checks|diff|status)|gh search"
    r"|go (?:list|doc|version)|docker (?:compose )?(?:ps|logs)"
)
_ACTING_OPTION = (
    r"-(?:delete|exec\w*|ok\w*|fprint\w*|fls|-exec[\w-]*|-pre|-output|-ext-diff|-open[\w-]*|O\S*|-in-place)"
)
_SECRET_FILE = r"(?i)(?:^|/)\.env(?!\.(?:example|sample|template))|\.(?:pem|key|p12)$|id_(?:rsa|ed)|secret|credential"
_PRIVATE = r"^(?:~|(?:/private)?/etc/|/proc/)|(?:^|/)\.(?:ssh|aws|gnupg|netrc|npmrc)|\$[{A-Za-z_]"


def is_harmless_step(command: str) -> bool:
    """Tell whether a command may be offered as a step to take first."""
    parts = read_parts(command)
    return bool(parts) and all(part.joiner != "|" and prepares(part) for part in parts or ())


def is_inert(command: str) -> bool:
    """Tell whether a command is known only to read or to check, so that it cannot have mended anything."""
    commands = [without_launchers(part.words) for part in read_parts(command) or ()]
    return bool(commands) and all(words and (only_reads(words) or only_checks(words)) for words in commands)


def prepares(part: Part) -> bool:
    """Tell whether a command installs, generates, formats, builds, starts or activates, and does nothing else."""
    words = without_launchers(part.words)
    if not all(map(is_harmless_variable, part.variables)):
        return False
    if sets_scene(part):
        return True
    if words[0] == "cp":
        files = [word for word in words[1:] if word != "-n"]
        is_pair = len(files) == 2 and files[0] != files[1] and all(map(is_project_path, files))
        is_pair = is_pair and not is_alarming(files[1])
        return is_pair and re.sub(r"[._-](?:example|sample|template|dist)\b", "", files[0]) in (
            files[1],
            files[1].removesuffix(".local"),
        )
    for opening, options, kind in _PREPARING:
        if (rest := _after(opening, words)) is not None:
            is_local = not any(word.endswith((".yml", ".yaml")) and is_alarming(word) for word in words)
            return is_local and _fits(rest, names(options) | QUIET_OPTIONS, kind)
    return _is_script(words, _SCRIPT_KINDS)


def sets_scene(part: Part) -> bool:
    """Tell whether a command only changes folder, activates an environment or sets harmless variables."""
    if not all(map(is_harmless_variable, part.variables)):
        return False
    match part.words:
        case ():
            return True
        case ("cd" | "pushd", folder):
            return "$" not in folder
        case ("export", *variables):
            return bool(variables) and all(map(is_harmless_variable, variables))
        case ("source" | ".", script):
            is_venv = re.search(r"(?:^|/)(?:bin|Scripts)/activate(?:\.\w+)?$", script) and is_project_path(
                re.sub(r"^(?:\.\./){1,2}", "", script)
            )
            return bool(is_venv or re.fullmatch(r"(?:~|\$HOME)/(?:\.nvm/nvm\.sh|\.cargo/env)", script))
    return False


def only_reads(words: Words) -> bool:
    rest = _after(_READING, words)
    if rest is None or any(re.fullmatch(_ACTING_OPTION, word.partition("=")[0]) for word in rest):
        return False
    if words[0] in ("fd", "sed") and any(re.match(r"-\w*[xXief]", word) for word in rest):
        return False
    return not any(re.search(f"{_SECRET_FILE}|{_PRIVATE}|^-toolexec", word) for word in rest)


def only_checks(words: Words) -> bool:
    rest = _after(_CHECKING, words)
    if rest is None:
        return _is_script(words, _CHECK_KINDS)
    return _fits(rest, CHECK_OPTIONS, "path") and not any(word.startswith("no:") for word in rest)


def is_check(words: Words) -> bool:
    """Tell whether a command is a known check, whatever its options."""
    return _after(_CHECKING, words) is not None or _is_script(words[:3], _CHECK_KINDS)


def _after(opening: str, words: Words) -> Words | None:
    found = re.match(rf"(?:{opening})(?= |$)", " ".join(word.replace(" ", "\0") for word in words))
    return words[found[0].count(" ") + 1 :] if found else None


def _fits(rest: Words, options: frozenset[str], kind: str) -> bool:
    values = []
    for before, word in pairwise(("", *rest)):
        option, _, value = word.partition("=")
        if kind == "option" and not word.startswith("-") and before not in _TAKE_A_VALUE:
            return False
        if word.startswith("-") and option not in options:
            return False
        values += [value] * bool(value) if word.startswith("-") else [word]
    return all(_is_value(value, kind) for value in values) and (bool(values) or kind not in ("file", "folder"))


def _is_value(word: str, kind: str) -> bool:
    if kind == "package" or kind == "option":
        # `owner/name` and `name@host:path` fetch from somewhere other than the registry.
        is_named = re.fullmatch(r"(?:@[\w.-]+/)?[\w.-]+(?:\[[\w,-]+\])?(?:[@=<>~^]+[\w.*^~<>=,-]+)?", word)
        is_archive = word.endswith((".gz", ".tgz", ".zip", ".whl"))
        return (
            word != ".."
            and not is_archive
            and bool(is_named or (is_project_path(word) and re.search(r"^\./|\.txt$", word)))
        )
    if kind == "file":
        is_one_file = "*" not in word and word.strip("./") != "" and not word.endswith("/")
        return is_project_path(word) and is_one_file and not re.search(_SECRET_FILE, word)
    if kind == "folder":
        return is_project_path(word.removeprefix("/tmp/"))
    return kind != "none" and is_project_path(word) and not (kind == "name" and is_alarming(word))


def script_names(words: Words) -> list[str] | None:
    """Return the scripts or targets of the project that a command runs, or None if it is another sort of command."""
    if any(_after(opening, words) is not None for opening, _, _ in _PREPARING):
        return None
    plain = tuple(re.sub(_RUNNER_OPTIONS, "", " ".join(word.replace(" ", "\0") for word in words)).split())
    if (targets := _after(f"{_RUNNER}|{_BARE_RUNNER}", plain)) is not None:
        return [name for name in targets if not name.startswith("-")]
    script = words[1:2] if words[0] in _INTERPRETERS else words[:1] if "/" in words[0] else ()
    return list(script) if script and is_project_path(script[0]) else None


def _is_script(words: Words, kinds: frozenset[str]) -> bool:
    """Tell whether a command runs scripts or targets of the project whose names all say one of these kinds."""
    plain = tuple(re.sub(_RUNNER_OPTIONS, "", " ".join(word.replace(" ", "\0") for word in words)).split())
    targets = _after(f"{_RUNNER}|{_BARE_RUNNER}", plain)
    if targets is None:
        script = words[1:] if words[0] in _INTERPRETERS else words
        if len(script) != 1 or not is_project_path(script[0]) or (script is words and "/" not in script[0]):
            return False
        return not _is_risky(script[0]) and not kinds.isdisjoint(name_words(script[0].rpartition("/")[2]))
    if targets == ("install",) and plain[0] in ("make", "rake"):
        # By convention this target writes to the system.
        return False
    if targets[-2:] == ("--", "--fix") or targets[-1:] == ("--fix",):
        targets, kinds = tuple(word for word in targets if word not in ("--", "--fix")), kinds | {"lint"}
    return (bool(targets) or plain == ("make",)) and all(
        re.fullmatch(r":?\w[\w:.-]*", name) and not _is_risky(name) and not kinds.isdisjoint(name_words(name))
        for name in targets
    )


def _is_risky(script: str) -> bool:
    """Tell whether a script's name is alarming, or says that it sets up a database, which often empties it first."""
    words = set(name_words(script))
    return is_alarming(script) or bool(words & {"db", "database"} and not words & {"generate", "start", "up"})
