"""How to open and train a model. Each field means what its namesake in hone.h does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

Backend = Literal["cpu", "reference", "vulkan"]
Initializer = Literal["xavier", "kaiming"]
Loss = Literal["auto", "cross_entropy", "mse", "binary_cross_entropy", "l1", "huber", "kl"]
Pixels = Literal["none", "grey", "rgb", "bgr", "rgba", "bgra"]


@dataclass(slots=True)
class Sgd:
    kind: ClassVar[str] = "sgd"
    learning_rate: float = 1e-3
    momentum: float = 0
    weight_decay: float = 0
    nesterov: bool = False


@dataclass(slots=True)
class Adam:
    kind: ClassVar[str] = "adam"
    learning_rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0


@dataclass(slots=True)
class AdamW(Adam):
    kind: ClassVar[str] = "adamw"
    weight_decay: float = 0.01


@dataclass(slots=True)
class Schedule:
    """What becomes of the learning rate, counted in the optimizer's updates."""

    kind: Literal["constant", "step", "exponential", "cosine"] = "constant"
    warmup_updates: int = 0
    decay_updates: int = 0
    decay_factor: float = 0


@dataclass(slots=True)
class Group:
    """Factors on the learning rate and the weight decay of the weights that a glob matches."""

    glob: str
    rate_factor: float = 1
    decay_factor: float = 1


@dataclass(slots=True, kw_only=True)
class LossTerm:
    """The loss on one output, or on those that no other term names."""

    output: str | None = None
    kind: Loss = "auto"
    weight: float = 1
    label_smoothing: float = 0
    class_weights: Sequence[float] = ()
    ignored_label: int | None = None
    huber_delta: float = 1
    temperature: float = 1


@dataclass(slots=True, kw_only=True)
class Presets:
    """What trains, beside the globs of `Options.train`."""

    head: bool = False
    last_layers: int = 0
    biases: bool = False
    norms: bool = False


@dataclass(slots=True, kw_only=True)
class BatchNormOptions:
    momentum: float | None = None
    frozen: bool = False
    biased_variance: bool = False


@dataclass(slots=True, kw_only=True)
class Preprocessing:
    """(x - mean) * scale and a change of pixel format, which become part of the model."""

    input: str | None = None
    mean: Sequence[float] = ()
    scale: Sequence[float] = ()
    channels_last: bool = False
    pixels: Pixels = "none"
    model_pixels: Pixels = "none"
    channel_axis: int = 0


@dataclass(slots=True, kw_only=True)
class Options:
    optimizer: Sgd | Adam = field(default_factory=Adam)
    schedule: Schedule = field(default_factory=Schedule)
    groups: Sequence[Group] = ()
    clip_norm: float = 0
    steps_per_update: int = 1
    keep_gradients: bool = False
    loss: Loss = "auto"
    loss_terms: Sequence[LossTerm] = ()
    presets: Presets = field(default_factory=Presets)
    train: Sequence[str] = ()
    freeze: Sequence[str] = ()
    batch_norm: BatchNormOptions = field(default_factory=BatchNormOptions)
    backend: Backend = "cpu"
    device: int = 0
    pipeline_cache: str | None = None
    threads: int = 0
    memory_budget: int = 0
    seed: int = 0
    outputs: Sequence[str] = ()
    input_shapes: Sequence[str] = ()
    input_batch: int = 0
    preprocessing: Sequence[Preprocessing] = ()
