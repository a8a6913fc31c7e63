"""The errors that a user can put right."""


class WheretoError(Exception):
    """Its message names the cause and the remedy. It is printed with no traceback, and never retried."""


def require_format(kind: str, found: object, known: int) -> None:
    """Refuse a stored `kind` of thing whose format version this release cannot read."""
    if found != known:
        raise WheretoError(
            f"This {kind} has format version {found}, but this release of whereto reads version {known}. "
            "Upgrade whereto if that version is newer, or else use the release that stored it."
        )
