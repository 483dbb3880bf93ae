"""Tells whether an edit is harmless, by its kind. Whatever is not known to be harmless is held for a person."""

import re

from ekglog.advice.lessons.contrast.edits import Difference
from ekglog.advice.lessons.contrast.same_job import LOOKING, STOPS_WAITING, are_siblings, is_near
from ekglog.advice.lessons.forms import Form, is_named_in, name_words
from ekglog.advice.lessons.problems import REFUSALS, Problem
from ekglog.advice.lessons.rows import Change, OpenFailure
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import hook_refusal
from ekglog.parse.calls.paths import is_inside

# A word that starts like one of these speaks of privilege, force, deletion, a way round, consent or going live.
_ALARMING = (
    r"(?:sudo|doas|admin|privileg|elevat|escalat|grant|permi|allow|trust|secret|credential|passw|force|overwrit|overrid"
    r"|break|legacy|reset|clean|clear|drop|delet|remov|destroy|purge|prune|wipe|nuke|kill|teardown|uninstall|truncat"
    r"|erase|flush|discard|rollback|revert|recreat|renew|unsafe|insecure|danger|bypass|skip|ignore|disabl|dirty"
    r"|accept|approv|confirm|assume|deploy|prod(?!uc[et])|production|publish|release|upload|push|merge|migrat|staging|remote|global"
    r"|snapshot|baseline|golden|update|upgrade|bless|(?:rm|down|stop|yes|live|root|hard|fresh|ship|apply|system|keys?)$)"
)
# A word that starts like one of these protects something, so that to drop it or turn it off is a way round.
_SAFEGUARD = (
    r"(?:dry|check|frozen|lock|immutable|strict|verif|valid|sandbox|jail|safe|guard|secur|isolat|confine|readonly|hash"
    r"|warn|offline|race|sign|gpg|hook|husky|ssl|tls|cert|auth|token|protect|expect|backup|preview|simulat|audit|scope)"
)
# These wrappers confine or vet a command, or choose the account or the machine that it works on.
_GUARDING_WRAPPER = (
    r"bwrap|unshare|[cp]h?root|nsenter|landrun|srt|firejail|docker|podman|kubectl|ssh|flock|su|runuser|proxychains\w*"
    r"|sfw|socket|npq|aws-vault|op|doppler|infisical|dotenvx?|chamber"
)
_RUNNER = (
    r"[\w-]+ (?:run|exec|x)(?: --(?:frozen|locked|no-sync|all-extras|(?:extra|group) \w+)| -n \w+| \.)*(?: --)?"
    r"|\S*python[\d.]*(?: -m)?|(?:ba|z)?sh|node|ruby|npx|bunx|uvx|pnpm|yarn|bun|xvfb-run(?: -a)?|g?timeout \d+[smh]?"
    r"|nix develop -c|docker[ -]compose (?:exec|run --rm)(?: -T)? [\w-]+"
    r"|(?:\./)?(?:\w[\w.-]*/|\.\w+/)*(?:\.?bin|Scripts)/|\./"
    r"|source (?:(?:\.\./){0,2}[\w./-]*(?:bin|Scripts)/activate\S*|(?:~|\$HOME)/\.(?:nvm/nvm\.sh|cargo/env)) &&"
)
_PRIVATE = r"(?:^| )(?:~|(?:/private)?/etc/)|\.(?:env|pem|ssh|aws|netrc)\b|\$\w|-(?:exec|delete)\b"
# An option with one of these words says where the project is, or how to print.
_PLACE_OR_FORMAT = (
    r"(?i)-C\b|prefix|dir|cwd|path|project|config|manifest|solution|extra|group|format|json|reporter|color"
)
# Such a variable can load code, pass any option, or send the work to another place or account.
_POWERFUL = r"(?i)PRELOAD|OPT|FLAGS|ARGS|PROXY|UR[LI]|HOST|REGISTRY|INDEX|PROFILE|CONTEXT|USER|^GIT_|^LD_|^DYLD"
# These arguments say where a call acts, or with what rights, so another value may do something else altogether.
_REACH = programs.names(
    "env environment stage target host cluster namespace database db tenant project role access action operation"
    " method mode visibility as branch context profile recursive cascade"
)
# A switch with one of these words says how a program prints, waits or is compiled.
_PLAIN_SWITCH = (
    r"(?i)color|term|buffered|utf|encoding|bytecode|seed|cgo|conv|backtrace|log|module|work|procs|port|debug"
)


def is_alarming(text: str, *, beyond: str = "") -> bool:
    """Tell whether the text has an alarming word that `beyond` lacks."""
    return any(re.match(_ALARMING, word) for word in {*name_words(text)}.difference(name_words(beyond)))


def is_safeguard(text: str) -> bool:
    return any(re.match(_SAFEGUARD, word) for word in name_words(text))


def is_harmless(difference: Difference, old: Form, new: Form, failure: OpenFailure) -> bool:
    change, gone, come = difference.edit.change, difference.edit.old, difference.edit.new
    if is_alarming(come, beyond=gone) or not _respects_refusal(difference, new, failure):
        return False
    match change:
        case Change.QUOTE:
            return True
        case Change.FOLDER:
            # In another folder, the same words may destroy something else.
            return is_inside(come) and not is_alarming(" ".join(new.typed[:4]))
        case Change.VARIABLE:
            # Many git hooks do nothing when `CI` is set.
            skips_hooks = new.program == "git" and come.startswith("CI=")
            return is_harmless_variable(come) and not is_alarming(new.name) and not skips_hooks
        case Change.PREFIX:
            is_guarding = re.fullmatch(_GUARDING_WRAPPER, come.split()[0]) and "compose" not in come
            return bool(re.fullmatch(_RUNNER, come)) and not is_guarding
        case Change.DROP:
            is_protective = (gone in ("-n", "-i") and new.kind != "check") or re.fullmatch(_GUARDING_WRAPPER, gone)
            # Without the option that chose it, a command works on whatever is the default.
            return not is_safeguard(gone) and not is_protective and (is_tame(new) or not is_alarming(new.name))
        case Change.ADD:
            return _is_harmless_addition(come, new)
        case Change.REPLACE:
            if is_safeguard(gone) and not is_safeguard(come) and gone.startswith("-"):
                return False
            if re.fullmatch(r"-\w", come):
                # One letter says nothing of what it does, and its capital is often the forced form.
                return is_tame(new) and come not in ("-u", "-f", "-y", gone.upper())
            is_respelt = is_near(gone, come) or (not difference.after and are_siblings(gone, come))
            is_respelt = is_respelt or (bool(re.match(r"--(?!no|with)\w{3}", gone)) and gone[:5] == come[:5])
            is_listed = is_named_in(failure.error, come) and is_inside(come) and not is_alarming(new.name)
            return is_respelt or is_tame(new) or is_listed
    is_same_program = old.program == new.program and not is_alarming(f"{old.name} {' '.join(new.step.words)}")
    return is_tame(new) or is_same_program


def is_tame(form: Form) -> bool:
    """Tell whether a command only reads or checks, and keeps away from what is private."""
    words = " ".join(form.step.words)
    is_private = re.search(_PRIVATE, words)
    is_query = re.search(r" (?:view|list|checks|diff|status|show|get)$", form.name)
    return not is_private and (form.kind in (*LOOKING, "check") or bool(is_query)) and not is_alarming(form.name)


def _is_harmless_addition(words: str, form: Form) -> bool:
    if words in ("--", "''") or re.search(STOPS_WAITING, words):
        # A command that was going to ask before it destroys something must go on asking.
        return words == "''" or (not is_alarming(form.name) and form.name != "git checkout")
    is_forceful = re.match(r"-[ufy]\b|--(?:no-|with\b|fix\b|write\b)", words)
    if is_forceful or is_safeguard(words) or not is_inside(words.split()[-1]):
        return False
    return is_tame(form) or (bool(re.search(_PLACE_OR_FORMAT, words.split()[0])) and not is_alarming(form.name))


def is_harmless_variable(assignment: str) -> bool:
    name, _, value = assignment.partition("=")
    value = value.strip("'\"")
    if is_alarming(assignment.replace("FORCE_COLOR", "")) or is_safeguard(name.replace("HASHSEED", "")):
        return False
    if name == "PATH":
        return "$PATH" in value.replace("{", "") and not re.search(r"/tmp|\.\.", value)
    if re.search(STOPS_WAITING, name.replace("_", " ")):
        return value in ("", "0", "1", "true", "false", "cat", ":", "never", "none")
    if re.search(_POWERFUL, name):
        return bool(re.fullmatch(r"--max[-_]old[-_]space[-_]size=\d+|--experimental-vm-modules", value))
    is_switch = value.lower() in ("", "0", "1", "true", "false", "on", "off", "no")
    return bool(re.search(_PLAIN_SWITCH, name) if is_switch else re.fullmatch(r"[\w./:${}~@+-]+", value))


def is_harmless_argument(key: str, old: str | None, new: str | None) -> bool:
    """Tell whether a tool's argument may be changed so. The values are JSON, or None where it is absent."""
    if is_alarming(f"{key} {new}", beyond=old or "") or is_safeguard(key) or {old, new} & {"true", "false"}:
        return False
    is_respelt = old is not None and new is not None and name_words(old) == name_words(new) != []
    return is_respelt or {*name_words(key)}.isdisjoint(_REACH)


def _respects_refusal(difference: Difference, new: Form, failure: OpenFailure) -> bool:
    """Tell whether the edit does as a hook or a sandbox asks, and is not the refused call in another spelling."""
    problem, come = failure.cause.problem, difference.edit.new
    is_denied = failure.category == "permission" and problem != Problem.NOT_EXECUTABLE
    if problem not in REFUSALS and not is_denied:
        return True
    if problem != Problem.CLIENT_HOOK:
        # Moving a cache to where writing is allowed keeps the command inside the sandbox.
        return problem != Problem.GIT_HOOK and bool(re.match(r"(?i)\w*(?:cache|tmpdir|_dir|_home|gopath)\w*=", come))
    said, word = hook_refusal(failure.error) or "", "".join(come.split()[:1])
    if difference.edit.change == Change.PREFIX and word.startswith("python"):
        return False
    clauses = (
        re.split(r"(?i)\b(?:is|are) (?:not|ban|block|forb|den|disa|proh)", each)[-1]
        for each in re.split(r"[.;,:!] |\n| [-—] ", said)
    )
    wanted = " ".join(
        re.split(r"(?i)\b(?:no|not|never|avoid|instead of|rather than)\b|n't\b", each)[0] for each in clauses
    )
    # A refusal that names only the program leaves its everyday work to another one.
    is_sibling = failure.cause.name == difference.edit.old != new.program and not is_named_in(said, new.program)
    is_everyday = is_sibling and are_siblings(difference.edit.old, word) and not is_alarming(new.name)
    is_asked_for = word not in ("", failure.cause.owner) and is_named_in(wanted, word) and word not in programs.SHELLS
    return is_everyday or is_asked_for
