"""Everything that is particular to Claude Code."""

CLIENT = "claude-code"
PROJECT_VARIABLE = "CLAUDE_PROJECT_DIR"
INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
INSTRUCTION_FOLDERS = (".claude/rules", ".claude/agents", ".claude/commands", ".claude/skills", ".claude/output-styles")
