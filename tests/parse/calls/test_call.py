import pytest

from ekglog.parse.calls.call import describe


def shell(command):
    return describe("Bash", {"command": command}, "/repo")


@pytest.mark.parametrize(
    ("command", "name", "kind"),
    [
        ("cd /repo && git add . && git commit -m \"$(cat <<'EOF'\nfix; rm x\nEOF\n)\"", "git commit", "run"),
        ("git -C sub status", "git status", "inspect"),
        ("FOO=1 timeout 60 .venv/bin/python3.11 -m pytest -q 2>&1 | tail", "pytest", "check"),
        ("wrap bun run lint:fix", "bun run lint:fix", "check"),
        ("npm install left-pad", "npm install", "run"),
        ("cat > a.py <<EOF\nmake test\nEOF", "cat", "edit"),
        ("rg foo | head", "rg", "search"),
        ("which pytest", "which", "search"),
        (["bash", "-lc", "sed -n 1,9p a.py"], "sed", "read"),
    ],
)
def test_a_shell_call_is_named_by_what_it_runs(command, name, kind):
    assert (shell(command).name, shell(command).kind) == (f"Bash:{name}", kind)


def test_paths_are_relative_to_the_checkout():
    assert shell("ls /repo /repo/src /repository /x/repo").target == "ls . src /repository /x/repo"


def test_scripts_that_differ_are_different_operations():
    assert shell("python - <<E\nprint(1)\nE").operations != shell("python - <<E\nprint(2)\nE").operations


def test_a_patch_writes_each_of_its_files():
    patch = "*** Begin Patch\n*** Update File: /repo/a.py\n@@\n*** Add File: b.py\n*** End Patch"
    assert describe("apply_patch", {"command": patch}, "/repo").operations == ("write a.py", "write b.py")


@pytest.mark.parametrize("command", ["'", '"', "&&", "> x", "''", "$(", "a <<", "# only", "sudo", "bash -c ''", "x=1"])
def test_broken_commands_are_still_described(command):
    assert shell(command).operations
