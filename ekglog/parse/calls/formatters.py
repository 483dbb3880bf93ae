"""Tells a command that formats code from one that only checks the format."""

import re

from ekglog.parse.calls import programs

_FORMATTERS = ("black", "isort", "rustfmt", "swiftformat")
# These print their result unless they are told to write it.
_PRINTERS = {"gofmt": "-w", "gofumpt": "-w", "goimports": "-w", "shfmt": "-w", "prettier": "-w", "clang-format": "-i"}
_WITH_TARGETS = programs.TASK_RUNNERS | {"ruff", "biome", "dart", "terraform", "dprint", "zig", "golangci-lint"}
_BUILDERS = ("mvn", "mvnw", "gradle", "gradlew")
_FORMAT_TARGET = r"(?i)(?:^|[:_-]|ktlint)(?:fmt|format|prettier|spotless)(?:$|[:_-]|apply|check)"
_CHECK_FLAG = r"--?(?:check(?:-only|-formatted)?|verify-no-changes|set-exit-if-changed|diff|dry-run|list-different)"
_FIX_FLAGS = frozenset(("--fix", "--write", "--autocorrect"))


def formats(words: tuple[str, ...]) -> bool:
    """Tell whether a step, without its launcher, rewrites files for their style alone."""
    if words[0] in _PRINTERS:
        return _PRINTERS[words[0]] in words or "--write" in words
    is_fixer = words[0] in programs.CHECKERS and not _FIX_FLAGS.isdisjoint(words)
    return is_fixer or (_is_formatter(words) and not checks_format(words))


def checks_format(words: tuple[str, ...]) -> bool:
    """Tell whether a step, without its launcher, only reports what a formatter would change."""
    return _is_formatter(words) and (
        any(re.fullmatch(_CHECK_FLAG, word) for word in words) or "check" in "".join(_targets(words)).lower()
    )


def _is_formatter(words: tuple[str, ...]) -> bool:
    if words[0] in _FORMATTERS or words[0] in _PRINTERS:
        return True
    targets = _targets(words)
    return bool(targets) and all(re.search(_FORMAT_TARGET, target) for target in targets)


def _targets(words: tuple[str, ...]) -> list[str]:
    if words[0] not in _WITH_TARGETS and words[0] not in _BUILDERS:
        return []
    plain = [word for word in words[1:8] if not word.startswith(("-", "+")) and word != "run"]
    return plain if words[0] in _BUILDERS or words[0] == "make" else plain[:1]
