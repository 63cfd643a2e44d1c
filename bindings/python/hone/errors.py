"""A class for each status of hone.h. But for a lost device, the call has changed nothing."""


class Error(Exception):
    """Any failure. Raised as it is, a fault in hone."""


class InvalidArgumentError(Error, ValueError):
    """An option, or a call's names, shapes, types or labels."""


class BadFileError(Error):
    """A model or checkpoint that is damaged, foreign or inconsistent."""


class UnsupportedError(Error):
    """Valid, but beyond what hone does."""


class NotFiniteError(Error, FloatingPointError):
    """A NaN or an infinity in an input, the loss or a gradient."""


class FileAccessError(Error, OSError):
    """A file that can't be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """A failed allocation, or too small a memory budget."""


class CancelledError(Error):
    """`Session.set_cancelled(True)` is in force."""


class DeviceLostError(Error):
    """The session has gone back to the host's copy of its state, and to the CPU."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: BadFileError,
    3: UnsupportedError,
    4: NotFiniteError,
    5: FileAccessError,
    6: OutOfMemoryError,
    7: Error,
    8: CancelledError,
    9: DeviceLostError,
}
