"""Turns the line that says what went wrong into a signature text."""

from ekglog.core.text import digest
from ekglog.parse.signatures.paths import shorten_paths
from ekglog.parse.signatures.regexes import rewrite

TEXT_CHARS = 200
_HEAD_CHARS, _TAIL_CHARS = 125, 63
# Past this, a line is a dump of data or was cut, and its end says nothing that the next run will repeat.
_DUMP_CHARS = 800

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_SHELL = r"-?(?:/\S{0,80}/)?(?:ba|z|da|a|k|fi)?sh:(?: line <n>:| ?<n>:)? "
_SENTENCE = r"(?:[^.\[]|\.(?! |$))*+\.?"

# These run on text whose numbers are masked already and whose blanks are single spaces.
_RULES = (
    # Advice that every such message carries, and that would crowd out the cause.
    (
        ("http",),
        rf"(?<=[.!?] )(?=For |To |Learn|See |Visit|Please|Upgrade|Need more|You can|If it|Read|Check)"
        rf"(?:[^.\[h]|h(?!ttps?://))*+http{_SENTENCE}",
        "",
    ),
    (("Please ",), rf"(?<=[.!] )Please (?:refer to|consult|include the request|contact){_SENTENCE}", ""),
    (("lease check your plan",), r", please check your plan and billing details", ""),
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
    (("Please ",), r"(?<=.) Please (?:try again|retry) (?:in|after) <duration>\.?", ""),
    (("etrying in",), r"[ ·,;.]{0,3}[Rr]etrying in <duration>[.…]{0,3}", ""),
    # Ids that happen to have no digit, or nothing but digits.
    (
        ("_", "-"),
        r"\b((?:req|msg|call|toolu|chatcmpl|resp|org|proj|sess|run|thread|asst|fc|rs|user)[_-])"
        r"(?=[A-Za-z]{0,20}[A-Z][a-z]?[A-Z]|[A-Za-z]{22})[A-Za-z]{12,}+\b",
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
    # A missing command, in each shell's words. A script that needs it is still named.
    (
        ("not found", "Unknown command"),
        rf"^{_SHELL}(?:(?:command not found|Unknown command): (\S+)|(?:e(?:val|xec): )?(\S+): (?:command )?not found)$",
        r"\1\2: command not found",
    ),
    (
        ("not found",),
        r"^([^\s:]+):(?:(?: line)? <n>: (\S+): (?:command )?not found|(?:<n>:)? command not found: (\S+))$",
        r"\1: \2\3: command not found",
    ),
)


def tidy(line: str) -> str:
    """Return one printable line of at most `TEXT_CHARS`, from a line whose numbers and ids are masked."""
    if not line.isprintable():
        line = "".join(char if char.isprintable() else " " for char in line)
    line = " ".join(line.split())
    return _fit(" ".join(shorten_paths(rewrite(line, _RULES)).split()) or line)


def _fit(line: str) -> str:
    """Shorten a long message. The cause may lie anywhere in it, so a digest stands for what is left out."""
    if len(line) <= TEXT_CHARS:
        return line
    if len(line) > _DUMP_CHARS:
        return line[: TEXT_CHARS - 1] + "…"
    head, tail = line[:_HEAD_CHARS], line[-_TAIL_CHARS:]
    head = head.rpartition(" ")[0] if " " in head[-20:] else head
    tail = tail.partition(" ")[2] if " " in tail[:20] else tail
    return f"{head} …{digest(line[len(head) : -len(tail)])[:4]}… {tail}"
