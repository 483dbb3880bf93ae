import doctest
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from docs import generate

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [ROOT / "README.md", ROOT / "sample_logs/README.md", *MANUAL]


def pages_with(text):
    return pytest.mark.parametrize("page", [page for page in PAGES if text in page.read_text()], ids=lambda p: p.name)


@pages_with(">>>")
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest(page.read_text().replace("```", ""), {}, page.name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted and not result.failed


@pages_with("```console")
def test_console_examples(page):
    """Each `$` line runs, in order, beside the sample logs. In the output shown, … stands for anything."""
    Path("sample_logs").symlink_to(ROOT / "sample_logs")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for example in re.split(r"(?m)^\$ ", block)[1:]:
            command, _, shown = example.partition("\n")
            done = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"], env=environment, capture_output=True, text=True
            )
            pattern = ".*".join(re.escape(part) for part in " ".join(shown.split()).split("…"))
            assert re.fullmatch(pattern, " ".join(done.stdout.split())) if shown else not done.returncode, done.stdout


def test_every_command_line_in_the_docs_names_real_commands_and_options():
    known = {name: {flag for option in command.params for flag in option.opts} for name, command in generate.commands()}
    found = [line for page in PAGES for line in re.findall(r"(?m)(?:^|`|\$ )(ekglog [a-z][^`#|<\n]*)", _code(page))]
    assert len(found) > 50
    for line in found:
        words = shlex.split(line.partition(" -- ")[0])
        name = " ".join(words[:3]) if " ".join(words[:3]) in known else " ".join(words[:2])
        assert name in known or (len(words) == 2 and any(each.startswith(f"{name} ") for each in known)), line
        assert {word for word in words if word.startswith("--")} <= known.get(name, set()), line


def _code(page):
    text = page.read_text()
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL) + re.findall(r"`[^`\n]*`", prose))


def test_links_lead_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]
    assert links
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), (page.name, file)
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
            anchor
        )


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_architecture_names_every_package_and_only_files_that_exist():
    named = set(re.findall(r"`([\w./]+(?:/|\.py|\.toml))`", (ROOT / "docs/architecture.md").read_text()))
    assert {f"{path.parent.name}/" for path in ROOT.glob("ekglog/*/__init__.py")} <= named
    assert [name for name in named if not (ROOT / "ekglog" / name).exists() and not (ROOT / name).exists()] == []


@pytest.mark.parametrize("name", generate.PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text() == generate.PAGES[name](), "run `make docs`"


def test_the_schema_accepts_the_sample_logs_and_refuses_a_bad_event():
    validator = jsonschema.Draft202012Validator(json.loads(generate.schema()))
    events = [json.loads(line) for log in ROOT.glob("sample_logs/*.jsonl") for line in log.read_text().splitlines()]
    assert events and all(map(validator.is_valid, events)) and not validator.is_valid({"log": "no status"})
