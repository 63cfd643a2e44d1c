"""The losses and the fine-tuning strategies, each as hone takes it and as PyTorch spells it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from workloads import WORKLOADS, Workload, classifier

import hone

LAYERS = nn.Conv2d | nn.Linear
NORMS = nn.BatchNorm2d | nn.LayerNorm


def classes_like(output: Tensor) -> Tensor:
    return torch.randn_like(output).argmax(1)


@dataclass(frozen=True)
class Recipe:
    workload: Workload
    options: dict[str, Any] = field(default_factory=dict)  # of hone.Options
    lora_rank: int = 0
    loss: Callable[[Tensor, Tensor], Tensor] = functional.cross_entropy
    labels_like: Callable[[Tensor], Tensor] = classes_like
    thaw: Callable[[nn.Module], None] | None = None  # picks what trains in a frozen model


def thaw_last(count: int, model: nn.Module) -> None:
    parts = [part for part in model.modules() if isinstance(part, LAYERS | NORMS)]
    first = [place for place, part in enumerate(parts) if isinstance(part, LAYERS)][-count]
    for part in parts[first:]:
        part.train().requires_grad_()


def thaw_norms(model: nn.Module) -> None:
    for part in model.modules():
        if isinstance(part, NORMS):
            part.train().requires_grad_()


def thaw_biases(model: nn.Module) -> None:
    for part in model.modules():
        if isinstance(part, LAYERS | NORMS) and part.bias is not None:
            part.train().bias.requires_grad_()


def add_lora(rank: int, model: nn.Module) -> None:
    for part in list(model.modules()):
        if isinstance(part, nn.Linear):
            kind = nn.Linear
        elif isinstance(part, nn.Conv2d) and part.kernel_size == (1, 1):
            kind = partial(nn.Conv2d, kernel_size=1)
        else:
            continue
        outputs, inputs = part.weight.shape[:2]
        part.lora = nn.Sequential(kind(inputs, rank, bias=False), kind(rank, outputs, bias=False))
        nn.init.zeros_(part.lora[1].weight)
        part.register_forward_hook(lambda layer, x, y: y + layer.lora(*x))


def last_layers(count: int) -> Recipe:
    options = {"presets": hone.Presets(last_layers=count)}
    return Recipe(WORKLOADS["mobilenet_v2"], options, thaw=partial(thaw_last, count))


def loss_on(
    workload: Workload,
    loss: Callable[[Tensor, Tensor], Tensor],
    labels_like: Callable[[Tensor], Tensor] = classes_like,
    **term: Any,
) -> Recipe:
    options = {"loss_terms": [hone.LossTerm(**term)]}
    return Recipe(workload, options, loss=loss, labels_like=labels_like)


def probabilities_like(output: Tensor) -> Tensor:
    return torch.randn_like(output).softmax(1)


def distill(scores: Tensor, teacher: Tensor) -> Tensor:
    return functional.kl_div(scores.log_softmax(1), teacher, reduction="batchmean")


# One thin layer each, so that the loss is most of the work.
ROWS = Workload(lambda: nn.Linear(12, 3000), (50, 12))
PIXELS = Workload(lambda: nn.Conv2d(3, 21, 1), (2, 3, 60, 76))
SMOOTHED = partial(functional.cross_entropy, label_smoothing=0.1)

LOSSES = {
    "cross-entropy": Recipe(ROWS),
    "cross-entropy of pixels": Recipe(PIXELS),
    "smoothed labels": loss_on(ROWS, SMOOTHED, label_smoothing=0.1),
    "ignored pixels": loss_on(
        PIXELS, partial(functional.cross_entropy, ignore_index=0), ignored_label=0
    ),
    "soft labels": loss_on(
        ROWS, functional.cross_entropy, probabilities_like, kind="cross_entropy"
    ),
    "KL": loss_on(ROWS, distill, probabilities_like, kind="kl"),
    "binary cross-entropy": loss_on(
        PIXELS,
        functional.binary_cross_entropy_with_logits,
        torch.rand_like,
        kind="binary_cross_entropy",
    ),
    "MSE": loss_on(PIXELS, functional.mse_loss, torch.rand_like, kind="mse"),
    "L1": loss_on(PIXELS, functional.l1_loss, torch.rand_like, kind="l1"),
    "Huber": loss_on(PIXELS, functional.huber_loss, torch.rand_like, kind="huber"),
}

BACKBONE = classifier("mnasnet0_75", 2, 144)

STRATEGIES = {
    "everything": Recipe(BACKBONE),
    "head": Recipe(BACKBONE, {"presets": hone.Presets(head=True)}, thaw=partial(thaw_last, 1)),
    "last 8 layers": Recipe(
        BACKBONE, {"presets": hone.Presets(last_layers=8)}, thaw=partial(thaw_last, 8)
    ),
    "biases": Recipe(BACKBONE, {"presets": hone.Presets(biases=True)}, thaw=thaw_biases),
    "norms": Recipe(BACKBONE, {"presets": hone.Presets(norms=True)}, thaw=thaw_norms),
    "LoRA": Recipe(BACKBONE, lora_rank=8, thaw=partial(add_lora, 8)),
    "clipping": Recipe(BACKBONE, {"clip_norm": 1.0}),
    "MobileNetV2, head": last_layers(1),
    "MobileNetV2, last 5": last_layers(5),
    "MobileNetV2, last 11": last_layers(11),
}
