"""The errors that a user can cause or mend."""


class RemnicError(Exception):
    """A failure with its cause and, where there is one, its fix."""

    def __init__(self, cause: str, *, fix: str | None = None) -> None:
        super().__init__(f"{cause} {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class NotFoundError(RemnicError):
    """No such memory in the readable namespaces, whether or not it exists elsewhere."""


class ConflictError(RemnicError):
    """The memory has changed since the caller read it."""


class ForbiddenError(RemnicError):
    """The caller's token does not allow the request."""


class StoreError(RemnicError):
    """The store could not be read or written."""
