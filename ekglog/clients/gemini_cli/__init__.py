"""Everything that is particular to Gemini CLI."""

CLIENT = "gemini-cli"
INSTRUCTION_FILES = ("GEMINI.md", ".gemini/system.md")
INSTRUCTION_FOLDERS = (".gemini/agents", ".gemini/commands", ".gemini/skills")
