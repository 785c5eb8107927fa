"""Errors that a person can act on. Each keeps its type across the wire and through pickle."""

import errno
from typing import Any, ClassVar


class ClusterError(Exception):
    """Base of every error that is shown without a stack trace.

    A subclass, in any package, crosses the wire if its `args` are JSON and rebuild it.
    """

    exit_code = 1
    by_name: ClassVar[dict[str, type["ClusterError"]]] = {}

    def __init_subclass__(cls) -> None:
        ClusterError.by_name[cls.__name__] = cls


class SettingsError(ClusterError, ValueError):
    """A setting is missing or wrong."""

    exit_code = 2


class CredentialsError(ClusterError):
    """The token or a certificate that this needs is missing."""


class InvalidRequestError(ClusterError, ValueError):
    """An argument is malformed or past a limit."""


class AuthenticationError(ClusterError, PermissionError):
    """The token or the certificate is not this cluster's."""


class VersionError(ClusterError):
    """A peer or a stored file has a version that this program does not speak."""


class RemoteError(ClusterError, OSError):
    """A server failed in a way that it did not foresee. Its log has the details."""


class UnavailableError(ClusterError, ConnectionError):
    """Something needed is down, starting or overloaded. Trying again may work."""


class UnreachableError(UnavailableError):
    """A server gave no answer."""


class StandbyError(UnavailableError):
    """This server is not the leader. The caller should try the next address."""


class ForeignDatanodeError(ClusterError):
    """A datanode holds the blocks of another cluster than the namenode's."""


class StorageError(ClusterError, OSError):
    """A server's own disk or database is full, failing or in use."""


class ReplicaError(ClusterError, OSError):
    """One datanode could not store or serve a replica. Another may."""

    def __init__(self, node: str, reason: str) -> None:
        super().__init__()
        self.args = (node, reason)
        self.node, self.reason = node, reason

    def __str__(self) -> str:
        return f"{self.node}: {self.reason}"


class PathError(ClusterError, OSError):
    """Something is wrong with one path. `reason` is worded as Hadoop's shell words it."""

    code: ClassVar[int] = errno.EIO
    usual_reason: ClassVar[str] = ""

    def __init__(self, path: str, reason: str = "") -> None:
        self.path, self.reason = path, reason or self.usual_reason
        super().__init__(self.code, self.reason, path)
        self.args = (path, self.reason)

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


class NotFoundError(PathError, FileNotFoundError):
    code, usual_reason = errno.ENOENT, "No such file or directory"


class AlreadyExistsError(PathError, FileExistsError):
    code, usual_reason = errno.EEXIST, "File exists"


class IsDirectoryError(PathError, IsADirectoryError):
    code, usual_reason = errno.EISDIR, "Is a directory"


class NotDirectoryError(PathError, NotADirectoryError):
    code, usual_reason = errno.ENOTDIR, "Is not a directory"


class NotEmptyError(PathError):
    code, usual_reason = errno.ENOTEMPTY, "Directory is not empty"


class InvalidPathError(PathError, ValueError):
    code = errno.EINVAL


class ProtectedPathError(PathError, PermissionError):
    """Doing this would remove the root, a job's input, or files that no job wrote."""

    code = errno.EPERM


class FileBusyError(PathError):
    code, usual_reason = errno.EBUSY, "Another client is appending to it. Try again when it is done"


class UploadLostError(PathError):
    """A write can no longer be finished. Nothing of it was published."""


class BlockUnavailableError(PathError):
    """No replica of one of the file's blocks could be read."""
