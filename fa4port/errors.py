"""The errors that reach users, each with the exit code of the command that it ends."""


class Fa4portError(Exception):
    """A failure whose message names the cause and needs no traceback."""

    exit_code = 1


class CheckFailed(Fa4portError):
    """The port is incomplete, does not build, or failed a check."""

    exit_code = 1


class BadInput(Fa4portError):
    """The command line or an input file is wrong."""

    exit_code = 2


class Missing(Fa4portError):
    """Something that the command needs is absent, so nothing was checked."""

    exit_code = 3
