"""Turns the line that says what went wrong into a signature text."""

from __future__ import annotations

from functools import lru_cache

from ekglog.signatures.paths import shorten_paths
from ekglog.signatures.regexes import rewrite
from ekglog.signatures.tokens import mask_tokens

TEXT_CHARS = 200
_HEAD_CHARS = 100
# Past this, a line is a dump of data or was cut, and its end says nothing that the next run will repeat.
_DUMP_CHARS = 800

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_SENTENCE = r"(?:[^.\[]|\.(?! |$))*+\.?"

# These run on text whose numbers are masked already and whose blanks are single spaces.
_RULES = (
    # Advice that every such message carries, and that would crowd out the cause.
    (
        ("For more", "for more", "To monitor", "Learn more", "ee https", "isit https"),
        rf"(?<=[.!] )(?:For more (?:info|detail)|To monitor|Learn more|(?:Please )?(?:[Ss]ee|[Vv]isit) http){_SENTENCE}",
        "",
    ),
    (("Please ",), rf"(?<=[.!] )Please (?:refer to|consult|include the request|contact){_SENTENCE}", ""),
    (("Did you mean",), r"(?<=[.?]) Did you mean[^?]{0,80}\?", ""),
    (("from versions",), r" \(from versions: [^)]*+\)?", ""),
    (("Note: your",), r" Note: your current working directory is \S+", ""),
    (("Max retries",), r"Max retries exceeded with url: \S++ \(Caused by ", "("),
    ((" object at ",), r"<[\w.]{1,80}Connection object at <hex>>[:,] ", ""),
    (("String: ",), r"(?<=\.) String: .*", ""),
    (("Hunk #",), r"(?<=FAILED) at <n>", ""),
    # Times and amounts that span several words.
    (
        ("<time>", "<n> "),
        rf"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:<n> {_MONTH}|{_MONTH} <n>),?(?: <n>)?",
        "<time>",
    ),
    (
        ("<time>",),
        r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?<time>(?:,? (?:at )?<time>)*+(?: UTC| GMT| \+<n>)?",
        "<time>",
    ),
    (
        ("am", "pm", "AM", "PM"),
        r"(?:<time>,? (?:at )?)?(?:(?:<n>:)?(?:<n>|\b\d\d?)|<time>) ?(?:[ap]m|[AP]M)\b",
        "<time>",
    ),
    (("<n>,",), r"<n>(?:, ?<n>)++", "<n>"),
    (
        ("<n> ", "<n>µ", "<n>秒"),
        r"<n> ?(?:(?:(?:milli)?seconds?|secs?|minutes?|mins?|hours?|days?|ms|µs|s)\b(?:\(s\))?|秒)",
        "<duration>",
    ),
    (("<duration>",), r"<duration>(?:,? (?:and )?<duration>)++", "<duration>"),
    (("B",), r"<n> [kKMGT]i?B\b", "<size>"),
    (
        ("<n> ",),
        r"(<n> (?:\w+ )?(?:error|warning|test|file|problem|issue|failure|time|attempt|commit|item|row|hunk))\b",
        r"\1s",
    ),
    # Counters of a retry loop, which the last try lacks.
    (("ttempt <n>", "etry <n>", "try <n>"), r" ?[(\[](?:[Aa]ttempt|[Rr]etry|[Tt]ry) <n>(?:(?:/| of )<n>)?[)\]]", ""),
    (("etrying in",), r"[ ·,;.]{0,3}[Rr]etrying in <duration>[.…]{0,3}", ""),
    # Ids that happen to have no digit, or nothing but digits.
    (
        ("_", "-"),
        r"\b((?:req|msg|call|toolu|chatcmpl|resp|org|proj|sess|run|thread|asst|fc|rs|user)[_-])"
        r"(?=[A-Za-z]{0,20}[A-Z][a-z]?[A-Z])[A-Za-z]{12,}+\b",
        r"\1<id>",
    ),
    (
        ("id", "ID", "Id", "ray", "Ray"),
        r"(?i)((?:request|trace|correlation|session|span|cf)[ _-]?(?:id|ray)[\"']?(?:[:=] ?[\"']?| (?=[\w-]*+<)))"
        r"(?:[\w=+/-]|<\w+>)++",
        r"\1<id>",
    ),
    (("<n>",), r"\b((?:commit|object|revision|container|request|[Ii][Dd])[:=]? ?)<n>(?! \w+s\b)", r"\1<id>"),
    (("<id>-", "<id>_"), r"<id>(?:[-_]<id>|-[b-df-hj-np-tv-z\d]{5}\b)++", "<id>"),
    (("?",), r"(://[^\s?]{1,300}+)\?[^\s'\")]++", r"\1"),
    # Positions in a file, and where the shell was.
    (("<n>",), r"(\.[A-Za-z]\w{0,9}|Makefile|Dockerfile)(?<!\.com)(?::<n>(?::<n>)?|:\[<n>\]|\(<n>\))", r"\1"),
    (("sh:",), r"^(?:/\S{0,40}/)?((?:ba|z|da)?sh):(?: eval:| -c:)?(?: line <n>:| ?<n>:)? ", r"\1: "),
    (("(eval):",), r"^\(eval\):<n>: ", "zsh: "),
    (("<time>",), r"^(?:[\[(]?<time>[\])]?[ :|-]{0,3})++(?=.)", ""),
)


def mask(line: str) -> str:
    """One printable line of at most `TEXT_CHARS`, the same for every run that fails in this way."""
    return _finish(mask_tokens(line))


@lru_cache(maxsize=2048)
def _finish(line: str) -> str:
    """Most of the work, and done once for all the lines that differ only in their numbers and ids."""
    if not line.isprintable():
        line = "".join(char if char.isprintable() else " " for char in line)
    line = " ".join(line.split())
    line = " ".join(shorten_paths(rewrite(line, _RULES)).split()) or line
    if len(line) <= TEXT_CHARS:
        return line
    if len(line) > _DUMP_CHARS:
        return line[: TEXT_CHARS - 1] + "…"
    return f"{line[:_HEAD_CHARS].rstrip()} … {line[_HEAD_CHARS + 3 - TEXT_CHARS :].lstrip()}"
