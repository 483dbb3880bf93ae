"""OpenClaw, whose history can be imported. It has no hook."""

INSTRUCTION_FILES = ("AGENTS.md",)
INSTRUCTION_FOLDERS = ()
