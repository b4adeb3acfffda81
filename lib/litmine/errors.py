"""Errors that a user can resolve. The CLI prints them without a traceback."""


class LitmineError(Exception):
    """The base class. A message names the file, the cause and the remedy."""

    exit_status = 1
    """The exit status of the CLI process."""


class InputError(LitmineError):
    """An input file is missing, corrupt or not in the expected format."""


class SettingsError(LitmineError, ValueError):
    """A setting is unknown, or its value is invalid."""

    exit_status = 2  # as for any other usage error


class StorageError(LitmineError):
    """A disk or S3 operation failed, independently of the input data and the settings."""


class ConflictError(LitmineError):
    """A concurrent writer changed the artifact first."""

    exit_status = 75  # EX_TEMPFAIL: safe to retry, and the concurrent writer is unaffected
