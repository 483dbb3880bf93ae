"""Takes off what terminals, agent clients and log collectors put around a program's own output."""

from functools import lru_cache

from ekglog.parse.signatures.regexes import regex, rewrite

LINE_CHARS = 4000

_TERMINAL = (
    (("\x1b",), r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\x1b[(]?[A-Z0-9=>]", ""),
    # Colour codes whose escape byte was spelled out or lost on the way.
    (("[0m", "[39m", "[m"), r"(?:\\u001[bB]|\\x1[bB]|\\033|\\e|\^\[|␛)\[[\d;]{0,20}[mK]|\[\d[\d;]{0,20}m", ""),
    (("\r",), r"\r", "\n"),
    (("\t",), r"\t", "    "),
    (("\x00", "\ufeff"), "[\x00\ufeff]", ""),
)
_CLIP_MARKER = r"\n\[clipped \d+ chars, digest [0-9a-f]+\]\n"
_EXIT_LINE = (
    r"(?i)^ *+[\[(<]?(?=.{0,30}(?:exit|return ?code|command|process))(?:error: )?(?:(?:the )?(?:command|process) )?"
    r"(?:exit(?:ed)?|failed|finished|completed|return(?:ed)?)(?: with)?(?: non-zero)?(?: exit)?[ _]?(?:code|status)"
    r"[:=>]? ?(-?\d{1,10})(?:</\w+>|[\]).:])? *+$"
)
_CLIENTS = (
    (
        ("</", "<tool_use_error>"),
        r"</?(?:tool_use_error|untrusted_context|error|output|stdout|stderr|warning|bash-std(?:out|err))>(?!')",
        "\n",
    ),
    (("<system-reminder>",), r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)", ""),
    (
        ("Output:", "PGID", "Wall time", "Chunk ID", "(none)", "Shell cwd"),
        r"^(?:Process Group PGID|Background PIDs|Wall time|Chunk ID|Original token count|Total output lines):.*"
        r"|^Shell cwd was reset.*|^\w[\w ]{0,20}: \(none\)$|^Output: ?",
        "",
    ),
    (("Directory: ",), r"\ACommand: .*\nDirectory: .*", ""),
    (
        ("o output", "(empty)", "o content"),
        r"(?i)^ *+(?:[(\[<](?:no output|empty|no content)[)\]>]|(?:command produced )?no output\.?) *+$",
        "",
    ),
    (("truncated",), r"^[.… \[(<]{1,8}(?:\d+ (?:\w+ ){1,2}|[Oo]utput )?truncated\b.{0,60}$", ""),
)
_LINE_PREFIXES = (
    # What a shell's start-up files print comes before the output of every command.
    (("/.",), r"^\S*/(?:shell-snapshots/\S+|\.(?:\w+shrc|\w*profile|zshenv)):(?: line )?\d+: .*\n?", ""),
    (("Z ",), r"^\d{4}-\d\d-\d\dT[\d:.]{8,18}Z ", ""),  # CI logs
    (("##[",), r"^##\[error\]", "Error: "),
    (("\n#", "------", " ERROR: "), r"^#\d+ (?:\d+\.\d+ )?|^\d+\.\d{3} ", ""),  # BuildKit
    ((" | ",), r"^[a-z][\w.-]{0,60}[-_]\d{1,3} ++\| ", ""),  # Compose
    ((":build: ", ":test: ", ":lint: ", ":typecheck: "), r"^[@\w/.-]{1,60}:(?:build|test|lint|typecheck): ", ""),
)


def plain(text: str) -> str:
    """Return the text without terminal codes, and without the prefix that a log collector gave each line."""
    text = rewrite(text, _TERMINAL)
    return rewrite(text, _LINE_PREFIXES) if "\n" in text else text


# An error is cleaned to see whether it says anything, and at once again to be signed.
@lru_cache(maxsize=2)
def clean(text: str) -> tuple[list[str], int | None]:
    """Return the lines that the program wrote, indented and not blank, and the exit code if a wrapper gave one.

    The list is shared, so leave it as it is.
    """
    if "\n[clipped " in text:
        text = _without_clip(text)
    text = rewrite(plain(text), _CLIENTS)
    exit_code = None
    lowered = text.lower()
    if ("code" in lowered or "status" in lowered) and (found := regex(_EXIT_LINE).search(text)):
        exit_code = int(found[1])
        text = regex(_EXIT_LINE).sub("", text)
    return [kept for line in text.split("\n") if (kept := line[:LINE_CHARS].rstrip())], exit_code


def _without_clip(text: str) -> str:
    """Drop the marker and the two lines it tore, for the tear moves with the length of every id before it."""
    head, *rest = regex(_CLIP_MARKER).split(text)
    if not rest:
        return text
    whole_lines, _, torn = head.rpartition("\n")
    return (head if len(torn) >= LINE_CHARS else whole_lines or head) + "\n" + rest[-1].partition("\n")[2]
