"""Masks e-mail addresses, and tells them from the logins, remotes and versions that look like them."""

import re

# This takes in accents and other alphabets, an escaped `@`, and an address that the end of a shortened line has cut.
_AT = r"@|%40|%2540|\\+u0040|\\+x40|&#0*64;|&#x40;|&commat;|\uff20|\\@| ?[(\[]at[)\]] ?"
_LETTER = r"A-Za-z\u00c0-\u052f"
_ANY_ADDRESS = (
    rf"(?a)(?<![\w{_LETTER}.+-])(?<!://)(?!git@)(?:[\w{_LETTER}.+-]|%2[Bb]|(?<=\w)'(?=\w)){{1,64}}+(?:{_AT})"
    rf"(?!v?\d+\.[\dx]\b|v?\d+\.\d)(?:(?:[{_LETTER}\d-]{{1,63}}+\.){{1,8}}"
    r"(?!(?:png|jpe?g|webp|svg|gif|[jt]sx?|json|service|socket|timer)\b)"
    rf"[{_LETTER}]{{2,24}}+(?!\w|-\w|\.\w)|[{_LETTER}\d.-]{{0,63}}+(?=…))"
)
# What stands before or after `user@host` where it is a login.
_BEFORE_LOGIN = r"(?:(?<![\w.-])(?:ssh|autossh|mosh|sftp|ssh-copy-id)(?: +-\S+(?: +[^\s-]\S*)?)* +[\"']?|://[^\s/]*:)\Z"
_AFTER_LOGIN = r":[/~]|:[\w.-]+/|: Permission denied \((?:publickey|password|gssapi|keyboard)"
_COPYING = r"(?<![\w.-])(?:scp|rsync|sshfs|git) [^\n;&|]*\Z"


def without_addresses(text: str, mask: str = "<email>") -> str:
    """Return the text with no e-mail address, fit for another task's prompt. Logins, remotes and versions stay."""

    def masked(found: re.Match[str]) -> str:
        before, after = text[max(found.start() - 300, 0) : found.start()], text[found.end() : found.end() + 100]
        is_remote_path = after.startswith(":") and re.search(_COPYING, before)
        return found[0] if is_remote_path or re.search(_BEFORE_LOGIN, before) or re.match(_AFTER_LOGIN, after) else mask

    return re.sub(_ANY_ADDRESS, masked, text) if re.search(_AT, text) else text


def has_address(text: str) -> bool:
    return without_addresses(text) != text
