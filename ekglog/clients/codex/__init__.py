"""Everything that is particular to Codex."""

CLIENT = "codex"
INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
INSTRUCTION_FOLDERS = (".agents/skills", ".codex/skills", ".codex/agents")
