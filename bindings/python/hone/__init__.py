"""Fine-tunes ONNX and Caffe2 inference models, with the library that an app links."""

from hone._native import Session, Snapshot, version
from hone.errors import (
    BadFileError,
    CancelledError,
    DeviceLostError,
    Error,
    FileAccessError,
    InvalidArgumentError,
    NotFiniteError,
    OutOfMemoryError,
    UnsupportedError,
)
from hone.options import (
    Adam,
    AdamW,
    BatchNormOptions,
    Group,
    LossTerm,
    Options,
    Preprocessing,
    Presets,
    Schedule,
    Sgd,
)
from hone.records import Arrays, LoadReport, Memory, Metrics, Parameter, Port

__version__ = version()

__all__ = [
    "Adam",
    "AdamW",
    "Arrays",
    "BadFileError",
    "BatchNormOptions",
    "CancelledError",
    "DeviceLostError",
    "Error",
    "FileAccessError",
    "Group",
    "InvalidArgumentError",
    "LoadReport",
    "LossTerm",
    "Memory",
    "Metrics",
    "NotFiniteError",
    "Options",
    "OutOfMemoryError",
    "Parameter",
    "Port",
    "Preprocessing",
    "Presets",
    "Schedule",
    "Session",
    "Sgd",
    "Snapshot",
    "UnsupportedError",
]
