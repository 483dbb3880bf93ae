"""Everything that is particular to OpenCode."""

CLIENT = "opencode"
INSTRUCTION_FILES = ("AGENTS.md",)
INSTRUCTION_FOLDERS = tuple(f".opencode/{name}{end}" for name in ("agent", "command", "skill") for end in ("", "s"))
