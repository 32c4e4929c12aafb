"""Recognises the files and folders that are skipped: indexes, locks and settings that lie beside the mail."""

import re

# What systems and mail programs keep beside mail: Thunderbird, Apple Mail, Dovecot, Courier, mbsync and Takeout.
_STRAY_FILE = re.compile(
    r"""\..* | ~\$.* | thumbs\.db | desktop\.ini | icon\r
    | .*\.(?:msf|lock|plist|emlxpart|sqlite(?:-\w+)?) | (?:msgfilterrules|popstate|rules)\.dat
    | (?:filter|junk)log\.html | table_of_contents | envelope\ index.*
    | dovecot[.-](?:index|uid|keywords|acl|list|mailbox|sieve|svbin).* | courier(?:imap|pop3)\w+
    | maildirfolder | maildirsize | subscriptions | archive_browser\.html""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_STRAY_FOLDERS = frozenset(("__MACOSX", "courierimapkeywords", "User Settings"))
_MAILDIR = ("cur", "new")


def is_stray_file(name: str, size: int) -> bool:
    """Thunderbird's empty folders are empty files without an extension; an empty .eml is reported."""
    return _STRAY_FILE.fullmatch(name) is not None or (size == 0 and ("." not in name or name.endswith(".mbox")))


def is_stray_folder(name: str) -> bool:
    return name in _STRAY_FOLDERS or name.endswith(".mozmsgs")


def is_stray(path: str, size: int) -> bool:
    """Whether a member of an archive is skipped. Hidden folders are, except a Maildir's, such as `.Sent/cur`."""
    *folders, name = [step for step in path.split("/") if step not in (".", "..", "")] or ["."]
    hidden = any(folder.startswith(".") for folder in folders) and folders[-1] not in _MAILDIR
    return hidden or any(map(is_stray_folder, folders)) or is_stray_file(name, size)
