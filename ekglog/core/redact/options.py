"""Finds secrets among a command's options, even those that read as plain words."""

from ekglog.core.redact.rules import ARGUMENT, REFERENCE, Rule, Spans, pattern, placed

_SAME_COMMAND = r"\b[^\n|;&]{0,400}?"
_USER = r"-(?:[uUl]|-(?:user(?:name)?|login))[ =]?[^\s-]\S{0,100}"
_OTHER_OPTIONS = r"(?: +-(?![pP])\S{1,100}(?: [^\s|;&-]\S{0,100})?| -[pP] ?\d{1,5}){0,6}?"
# After a user, `-p` is a password, whatever the program.
_AFTER_USER = (
    rf" {_USER}{_OTHER_OPTIONS} +-[pP] ?(?!-){ARGUMENT}",
    rf" -[pP] (?!-){ARGUMENT}['\"]? -[uU] \w",
    rf" -D \S{{0,3}}\w+=\S{{1,200}}{_OTHER_OPTIONS} -w {ARGUMENT}",
    r""" -(?:[a-zA-Z]{0,4}[uU] ?|-(?:proxy-)?user[ =]|-(?:auth|creds)[ =])\\?["']?[\w.@${}\\-]{0,100}[:%,](?!//)"""
    r"""([^\s"'\\]+)""",
)
# What else `-p` or `-u NAME:` takes: a port, a group's number, a setting, a path or a log's priority.
_NO_PASSWORD = r"[\d:.,]{1,5}(?::[\d:./a-z]+)?$|[\d.]+:\d|\w+=|[.~]{0,2}/|(?:err|warning|info|debug|crit)$"
# To these programs, `-u` is no login, or `-p NAME` is a database.
_OTHER_MEANING = (
    r"(?:(?:docker|podman|compose) (?:run|exec|create)\b(?!.*(?:curl|mongo|-p\Z))|(?:mysql|mariadb).* -p "
    r"|(?<![\w.-])(?:sort|rsync|cp|ls|ps|top|pgrep|diff|git|pip3?|set|date|tar) )[^|;&\n]*\Z"
)
# A row has a keyword, and a pattern whose last group is the secret and in which letter case matters.
_ROWS = (
    # Programs that take a password with no user before it.
    ("mysql", rf"mysql\w{{0,10}}{_SAME_COMMAND} -p{ARGUMENT}"),
    ("mariadb", rf"mariadb{_SAME_COMMAND} -p{ARGUMENT}"),
    ("sshpass", rf"sshpass -p ?{ARGUMENT}"),
    ("redis-cli", rf"redis-cli{_SAME_COMMAND} -a {ARGUMENT}"),
    (" -a ", r"http(?<!\whttp)s? (?:\S{1,200} ){0,4}-a [\w.@-]{1,100}:([^\s'\"]+)"),
    ("openssl", rf"openssl{_SAME_COMMAND} -[kK] {ARGUMENT}"),
    ("zip ", rf"zip{_SAME_COMMAND} -P {ARGUMENT}"),
    ("7z", rf"7z[az]? [axelt]{_SAME_COMMAND} -p{ARGUMENT}"),
    ("ssh-keygen", rf"ssh-keygen{_SAME_COMMAND} -[NP] {ARGUMENT}"),
    ("-asplaintext", rf"ConvertTo-SecureString (?:-String )?(?!-){ARGUMENT}"),
    (
        "htpasswd",
        rf"htpasswd -(?=\w{{0,4}}b)(?:\w{{0,4}}n\w{{0,4}}|[^\sn]{{1,5}} \S{{1,200}}) \S{{1,100}} {ARGUMENT}",
    ),
    # Commands whose own words say that they take one.
    ("login ", rf"login{_SAME_COMMAND}(?<!mkdir) -p (?![\d-]){ARGUMENT}"),
    ("password ", rf"-password{_SAME_COMMAND} -w (?!-){ARGUMENT}"),
    (
        " secret",
        rf" secrets? (?:set|create|put){_SAME_COMMAND} "
        rf"(?:(?:--value|--body|-b)[ =]|--from-literal[ =][\w.-]+=){ARGUMENT}",
    ),
    ("curl", r""" -(?:u ?|-user[ =])\\?["']?([\w-]{16,200}):(?![^\s"'\\])"""),
    ("curl", r"""(?: -b| --cookie) \\?["']?([\w.-]{1,100}=[^\s"'\\]+(?:(?<=;) [^\s"'\\]+)*)"""),
)
_MENTIONS_USER = r" -(?:[a-zA-Z]{0,4}[uU]|[lD]|-(?:proxy-|user|login|auth|creds))"


def _after_user(text: str, low: str) -> Spans:
    if pattern(_MENTIONS_USER).search(text):
        for source in _AFTER_USER:
            for match in pattern(source).finditer(text):
                start, end = match.span(match.lastindex or 0)
                value, before = text[start:end].rstrip(";)"), text[max(start - 200, 0) : start]
                if not (pattern(f"{REFERENCE}|{_NO_PASSWORD}").match(value) or pattern(_OTHER_MEANING).search(before)):
                    yield start, end


RULES = (Rule([" -"], _after_user), *(Rule([word], placed(source, keeps_case=True)) for word, source in _ROWS))
