"""What a session takes and reports."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

# One array, several in the model's order, or several by name.
Arrays: TypeAlias = NDArray[Any] | Sequence[NDArray[Any]] | Mapping[str, NDArray[Any]]


class Metrics(NamedTuple):
    """The batch's mean loss, and the accuracy (NaN without classes) over that many labels."""

    loss: float
    accuracy: float
    labels: int


class Port(NamedTuple):
    """An input or output. A free axis is -1, and the shape is None where the rank is unknown."""

    name: str
    dtype: str
    shape: tuple[int, ...] | None


class Parameter(NamedTuple):
    name: str
    shape: tuple[int, ...]
    trains: bool
    reason: str


class Memory(NamedTuple):
    """In bytes."""

    total: int
    parameters: int
    optimizer: int
    activations: int


class LoadReport(NamedTuple):
    """The names of a checkpoint's parameters."""

    carried: list[str]
    skipped: list[str]
