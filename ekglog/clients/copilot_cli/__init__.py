"""Everything that is particular to GitHub Copilot CLI."""

import os

CLIENT = "copilot-cli"
INSTRUCTION_FILES = (".github/copilot-instructions.md",)
INSTRUCTION_FOLDERS = (".github/instructions", ".github/prompts", ".github/agents", ".github/skills")


def user_folder() -> str:
    """Return the folder that holds the user's hooks and the history."""
    return os.path.abspath(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"))
