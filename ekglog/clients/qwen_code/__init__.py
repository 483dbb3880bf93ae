"""Everything that is particular to Qwen Code."""

CLIENT = "qwen-code"
INSTRUCTION_FILES = ("QWEN.md",)
INSTRUCTION_FOLDERS = (".qwen/agents", ".qwen/commands", ".qwen/skills")
