"""pi and OpenClaw, whose history can be imported. They have no hook."""

INSTRUCTION_FILES = ("AGENTS.md", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md")
INSTRUCTION_FOLDERS = (".pi/skills", ".pi/prompts")
