from ekglog.advice.lessons.audit.layout import parse_lines
from ekglog.advice.lessons.written.block import MarkdownFile, block_text
from ekglog.core.layout import Layout

DOCUMENT = """\
---
description: avoid this
---
<rules>
# Build
1. ```sh
   # a comment
   ```
<!--
```
-->
    # an indented comment
~~~
never closed"""


def test_code_comments_and_headings_are_told_apart():
    lines = parse_lines(DOCUMENT, is_markdown=True)
    assert [line.text for line in lines] == DOCUMENT.splitlines()
    assert {at: line.language for at, line in enumerate(lines) if line.language is not None} == {
        5: "sh",
        6: "sh",
        12: "",
        13: "",
    }
    assert [at for at, line in enumerate(lines) if line.is_silent] == [5, 7, 8, 9, 10, 12]
    assert [line.headings for line in lines] == [()] * 4 + [(4,)] * 10


def test_markers_in_an_example_are_not_the_block(tmp_path):
    path, example = tmp_path / "AGENTS.md", f"```md\n{block_text(['Example.'])}```\n"
    path.write_text(example)
    path.write_bytes(MarkdownFile(str(path), Layout(str(tmp_path))).with_lines(["Real."]))
    assert path.read_text() == f"{example}\n{block_text(['Real.'])}"
    assert MarkdownFile(str(path), Layout(str(tmp_path))).lines == ["Real."]


def test_a_block_below_a_fence_that_is_never_closed_is_still_found(tmp_path):
    (tmp_path / "AGENTS.md").write_text(f"```\nmake\n\n{block_text(['Real.'])}")
    assert MarkdownFile(str(tmp_path / "AGENTS.md"), Layout(str(tmp_path))).lines == ["Real."]
