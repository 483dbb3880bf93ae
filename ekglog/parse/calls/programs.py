"""What is known about common programs."""

from functools import lru_cache
from itertools import pairwise


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = names("sh bash zsh dash")
SET_UP = names("cd pushd popd export unset set source . echo printf pwd true : for clear exit sleep")
DISPLAY_FILTERS = names("head tail grep egrep rg tee cat less more sort uniq wc cut sed awk tr nl column fold")
# These answer "no" or "different" by exiting 1.
QUESTIONS = names("grep egrep fgrep zgrep rg ag ack diff cmp test [ [[ pgrep which type")
SEARCHERS = names("grep egrep fgrep zgrep rg ag ack find fd ls tree which type locate du stat file wc")
READERS = names("cat head tail less more bat nl sed awk od xxd hexdump jq yq diff cmp sort uniq cut tr")
FILE_CHANGERS = names("cp mv rm mkdir rmdir touch chmod chown ln tee patch apply_patch tar unzip rsync")
FETCHERS = names("curl wget http lynx w3m")
OTHER_KNOWN = names("man help whereis echo printf pgrep pkill kill killall ps ssh scp watch open")
CHECKERS = names(
    "pytest py.test unittest tox nox mypy pyright ruff flake8 pylint black jest vitest mocha playwright tsc tsgo "
    "eslint biome prettier golangci-lint gotestsum staticcheck rspec rubocop phpunit ctest gcc g++ cc clang clang++ "
    "javac rustc make ninja mvn mvnw gradle gradlew shellcheck pre-commit"
)
# A task runner's script or subcommand checks the code if its name holds one of these.
CHECK_WORDS = names("test tests lint build check typecheck tsc vet clippy compile verify ci spec e2e nextest")
TASK_RUNNERS = names("npm pnpm yarn bun deno go cargo make just task mise rake dotnet swift mix nx turbo bazel cmake")
WITH_SUBCOMMANDS = TASK_RUNNERS | names(
    "git gh docker podman kubectl helm terraform pip uv poetry conda apt apt-get brew systemctl mvn gradle "
    "gradlew ruff aws gcloud composer gem bundle"
)
INTERPRETERS = names("python node ruby perl php tsx ts-node java") | SHELLS
KNOWN = SEARCHERS | READERS | FILE_CHANGERS | FETCHERS | OTHER_KNOWN | CHECKERS | WITH_SUBCOMMANDS | INTERPRETERS
# These run the command that follows them.
LAUNCHERS = {
    *((name,) for name in ("sudo", "npx", "bunx", "uvx", "xargs")),
    *((name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx")),
    *((name, "exec") for name in ("pnpm", "yarn", "npm", "bundle")),
    ("python", "-m"),
}
# Programs that can stand in for each other.
FAMILIES = tuple(
    map(names, ("npm pnpm yarn bun", "npx bunx", "grep egrep rg ag", "docker podman", "mvn mvnw", "gradle gradlew"))
)
GIT_QUERIES = names("status diff log show blame grep ls-files rev-parse branch remote describe")
# With one of these a command only talks about the work, so its success proves nothing.
DRY_FLAGS = names("--help -h --version --dry-run --collect-only --co --list --no-run")
_LAUNCHED = WITH_SUBCOMMANDS | CHECKERS
_VALUE_FLAGS = names("-C -c -R -f --cwd --prefix --dir --filter --repo --git-dir")


@lru_cache(maxsize=1024)
def program_name(word: str) -> str:
    """Return the plain name of a program, such as `python` for `/usr/bin/python3.11`."""
    name = word.rpartition("/")[2].removesuffix(".exe")
    return name.rstrip("0123456789.") if name.startswith(("python", "pip")) else name


@lru_cache(maxsize=4096)
def launched(words: tuple[str, ...]) -> tuple[str, ...]:
    """Return the command behind launchers such as `sudo`, `uv run` or an unknown program before a known one."""
    for _ in range(4):
        named = (program_name(words[0]), *words[1:2])
        size = 1 if named[:1] in LAUNCHERS else 2 if named in LAUNCHERS else 0
        if not size and len(words) > 2 and named[0] not in KNOWN and words[1] in _LAUNCHED:
            size = 1
        while size and size < len(words) and words[size].startswith("-"):
            size += 1
        if not size or size == len(words):
            break
        words = words[size:]
    return (program_name(words[0]), *words[1:])


def short_name(words: tuple[str, ...]) -> str:
    """Return the program with its subcommand or script name, such as `git commit` or `npm run lint`."""
    if words[0] not in WITH_SUBCOMMANDS:
        return words[0][:40] if words[0].isprintable() else "".join(filter(str.isprintable, words[0][:40]))
    plain = [word for before, word in pairwise(words[:8]) if _is_subcommand(word, before)]
    nested = words[0] == "gh" or plain[:1] == ["compose"] or (plain[:1] == ["run"] and words[0] in TASK_RUNNERS)
    return " ".join((words[0], *plain[: 2 if nested else 1]))


def _is_subcommand(word: str, before: str) -> bool:
    plain = word.replace("-", "").replace(":", "").replace("_", "").isalnum()
    return plain and word[0].isalpha() and len(word) <= 30 and before not in _VALUE_FLAGS


def is_check(name: str) -> bool:
    """Tell whether a command, by its short name, tests, builds or lints."""
    program, _, rest = name.partition(" ")
    if program in CHECKERS:
        return True
    if name == "npm ci":
        return False
    script = rest if program in TASK_RUNNERS else program if program.endswith((".sh", ".py")) else ""
    return not CHECK_WORDS.isdisjoint(script.translate(_WORD_BREAKS).split())


_WORD_BREAKS = str.maketrans(":-_.", "    ")
