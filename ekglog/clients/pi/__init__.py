"""Everything that is particular to pi. OpenClaw, which is built on it, shares its transcripts and has no hook."""

CLIENT = "pi"
INSTRUCTION_FILES = ("AGENTS.md", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md")
INSTRUCTION_FOLDERS = (".pi/skills", ".pi/prompts")
