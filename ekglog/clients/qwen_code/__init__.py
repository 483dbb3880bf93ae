"""Everything that is particular to Qwen Code."""

CLIENT = "qwen-code"
PROJECT_VARIABLE = "QWEN_PROJECT_DIR"
INSTRUCTION_FILES = ("QWEN.md",)
INSTRUCTION_FOLDERS = (".qwen/agents", ".qwen/commands", ".qwen/skills")
