"""Lists the places from which coding clients take instructions, relative to a checkout or to a folder in it."""

from ekglog.clients import REGISTRY

# These belong to clients that have no folder here.
_OTHER_FILES = (
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".roorules",
    ".goosehints",
    ".rules",
    ".junie/guidelines.md",
    "AGENT.md",
    "WARP.md",
    "CRUSH.md",
    "CONVENTIONS.md",
)
_OTHER_FOLDERS = (
    ".github/chatmodes",
    *(f".cursor/{name}" for name in ("rules", "commands", "agents", "skills")),
    *(f".windsurf/{name}" for name in ("rules", "workflows")),
    ".clinerules",
    ".roo/rules",
    ".continue/rules",
    ".kiro/steering",
    ".amazonq/rules",
    ".augment/rules",
)


def instruction_files() -> list[str]:
    """Return the files that a client reads at the top of a checkout, or in the folder that it works in."""
    own = (name for client in REGISTRY for name in client.module().INSTRUCTION_FILES)
    # The name that most clients share comes first, since a brief names only one source.
    return list(dict.fromkeys((*sorted(own, key=lambda name: ("/" in name, name)), *_OTHER_FILES)))


def instruction_folders() -> list[str]:
    """Return the folders that hold rules, skills, commands and the definitions of subagents."""
    own = (name for client in REGISTRY for name in client.module().INSTRUCTION_FOLDERS)
    return list(dict.fromkeys((*own, *_OTHER_FOLDERS)))
