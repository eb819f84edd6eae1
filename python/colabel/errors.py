"""What can go wrong. Each message says what to do."""


class ColabelError(Exception):
    """Any failure. `kind` is the word that the command gives with its JSON, such as "input" or "wrong-key"."""

    kind: str = "input"

    def __reduce__(self) -> tuple[object, ...]:
        return of_kind, (self.kind, str(self), getattr(self, "errno", None))


class InputError(ColabelError, ValueError):
    """The data or an argument is wrong."""


class FileError(ColabelError, OSError):
    """A file or folder could not be read or written. `errno` says why."""


class PrivacyError(ColabelError):
    """The privacy rule or this site's policy forbids the request."""


class PeerError(ColabelError):
    """The peer is not trusted, does not trust this site, declined, or has data that does not fit."""


class NetworkError(ColabelError, ConnectionError):
    """Nothing answered, or the connection was lost. The same call resumes the session."""


class ColabelWarning(UserWarning):
    """Something that the caller must know, although the work went on."""


_CLASSES: dict[str, type[ColabelError]] = {
    "input": InputError,
    "changed": InputError,
    "file": FileError,
    "privacy": PrivacyError,
    "forbidden": PrivacyError,
    **dict.fromkeys(["network", "proxy", "relay-down", "relay-refused", "peer-absent"], NetworkError),
    **dict.fromkeys(["incompatible", "wrong-key", "not-trusted", "declined", "misbehaved"], PeerError),
}


def of_kind(kind: str, message: str, errno: int | None) -> ColabelError:
    """The exception for an error of the native module."""
    error = _CLASSES.get(kind, ColabelError)(message)
    error.kind = kind
    if isinstance(error, OSError):
        error.errno = errno
    return error
