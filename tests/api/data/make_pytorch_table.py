"""Writes pytorch.txt, which tests/api/recipes_test.cc holds hone to. Needs PyTorch.

Each line is a name, each step's loss, and then the values that train. The test builds the same
networks and data from the same formulas.
"""

from pathlib import Path

import torch
import torch.nn.functional as F  # noqa: N812
from torch.optim import SGD, Adam, AdamW, lr_scheduler

torch.set_default_dtype(torch.float64)

RANK, ALPHA = 2, 3
BATCHES = [4, 3, 4, 2, 4, 4]
CLASS_WEIGHTS = torch.tensor([0.5, 2.0, 1.25])


def wave(salt, *shape):
    places = torch.arange(torch.Size(shape).numel())
    return torch.sin(salt + 0.7 * places * places).reshape(shape)


def classes(step, *shape):
    return ((torch.arange(torch.Size(shape).numel()) * 2 + step) % 3).reshape(shape)


def probabilities(step, batch):
    shares = wave(step + 20, batch, 3) + 1
    return shares / shares.sum(1, keepdim=True)


class Network:
    """4 features -> 3 -> tanh -> 3, by row, by token ([N, 2, C]) or by pixel ([N, C, 2, 1])."""

    def __init__(self, kind="row", lora=False):
        self.kind = kind
        shapes = [(3, 4), (3,), (3, 3), (3,)]
        if kind == "token":
            shapes[0] = (4, 3)  # MatMul holds its weights transposed
        if lora:
            shapes += [(RANK, 4), (3, RANK), (RANK, 3), (3, RANK)]
        sizes = [torch.Size(shape).numel() for shape in shapes]
        parts = (wave(1, sum(sizes)) / 2).split(sizes)
        self.values = [
            part.reshape(shape).clone() for part, shape in zip(parts, shapes, strict=True)
        ]
        self.trained = [value.requires_grad_() for value in self.values[4 if lora else 0 :]]

    def layer(self, x, index):
        weight, bias = self.values[2 * index : 2 * index + 2]
        y = F.linear(x, weight.T if self.kind == "token" else weight, bias)
        if len(self.values) > 4:
            a, b = self.values[4 + 2 * index : 6 + 2 * index]
            y = y + ALPHA / RANK * F.linear(F.linear(x, a), b)
        return y

    def __call__(self, step, batch):
        """The scores, with the classes along axis 1, and the hidden values."""
        shape = {"row": (4,), "token": (2, 4), "pixel": (4, 2, 1)}[self.kind]
        x = wave(step + 2, batch, *shape)
        hidden = torch.tanh(self.layer(x.movedim(1, -1) if self.kind == "pixel" else x, 0))
        return self.layer(hidden, 1).movedim(-1, 1), hidden


def cross_entropy(**options):
    return lambda y, _, step: F.cross_entropy(y, classes(step, len(y), *y.shape[2:]), **options)


def soft(loss, **options):
    return lambda y, _, step: loss(y, probabilities(step, len(y)), **options)


def regression(loss, **options):
    return lambda y, _, step: loss(y, wave(step + 30, *y.shape), **options)


def kl(y, teacher):
    softened = F.softmax(teacher.log() / 2, 1)
    return 4 * F.kl_div(F.log_softmax(y / 2, 1), softened, reduction="batchmean")


PLAIN = cross_entropy()


def train(loss=PLAIN, network=None, optimizer=None, schedule=None, clip=None, steps_per_update=1):
    network = network or Network()
    optimizer = (optimizer or (lambda values: SGD(values, lr=0.5)))(network.trained)
    schedule = schedule and schedule(optimizer)
    losses = []
    for step, batch in enumerate(BATCHES):
        value = loss(*network(step, batch), step)
        losses.append(value.item())
        first = step - step % steps_per_update
        (value * batch / sum(BATCHES[first : first + steps_per_update])).backward()
        if (step + 1) % steps_per_update == 0:
            if clip:
                torch.nn.utils.clip_grad_norm_(network.trained, clip)
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
    return losses + torch.cat([value.flatten() for value in network.trained]).tolist()


def after_warmup(decay):
    return lambda optimizer: lr_scheduler.SequentialLR(
        optimizer, [lr_scheduler.LinearLR(optimizer, 1 / 2, total_iters=1), decay(optimizer)], [2]
    )


def grouped(values):
    w1, b1, w2, b2 = values
    groups = [
        {"params": [w1], "lr": 0.01},
        {"params": [b1], "lr": 0.01, "weight_decay": 0},
        {"params": [w2]},
        {"params": [b2], "weight_decay": 0},
    ]
    return AdamW(groups, lr=0.1, weight_decay=0.5)


def reestimated():
    layers = torch.nn.Sequential(torch.nn.BatchNorm2d(4), torch.nn.ReLU(), torch.nn.BatchNorm2d(4))
    torch.optim.swa_utils.update_bn([wave(step + 2, 4, 4, 2, 1) for step in range(3)], layers)
    return torch.cat([value for value in layers.buffers() if value.dim() == 1]).tolist()


SHAPED = {"weight": CLASS_WEIGHTS, "label_smoothing": 0.2}
TABLE = {
    "cross_entropy": train(),
    "smoothed": train(cross_entropy(label_smoothing=0.2)),
    "weighted": train(cross_entropy(weight=CLASS_WEIGHTS)),
    "ignoring": train(cross_entropy(ignore_index=1)),
    "by_token": train(cross_entropy(ignore_index=1, **SHAPED), Network("token")),
    "by_pixel": train(cross_entropy(ignore_index=1, **SHAPED), Network("pixel")),
    "soft": train(soft(F.cross_entropy)),
    "soft_smoothed_weighted": train(soft(F.cross_entropy, **SHAPED)),
    "binary": train(soft(F.binary_cross_entropy_with_logits)),
    "kl": train(soft(kl)),
    "mse": train(regression(F.mse_loss)),
    "l1": train(regression(F.l1_loss)),
    "huber": train(regression(F.huber_loss, delta=0.5)),
    "distillation": train(lambda y, h, s: 0.25 * PLAIN(y, h, s) + 0.75 * soft(kl)(y, h, s)),
    "two_outputs": train(lambda y, h, s: PLAIN(y, h, s) + 3 * regression(F.mse_loss)(h, h, s)),
    "own_loss": train(lambda y, _, __: (y**4).mean()),
    "momentum": train(optimizer=lambda v: SGD(v, lr=0.5, momentum=0.9, weight_decay=0.1)),
    "nesterov": train(
        optimizer=lambda v: SGD(v, lr=0.5, momentum=0.9, weight_decay=0.1, nesterov=True)
    ),
    "adam": train(optimizer=lambda v: Adam(v, lr=0.1, weight_decay=0.1)),
    "adamw_in_groups": train(optimizer=grouped),
    "clipped": train(clip=0.5),
    "accumulated": train(steps_per_update=3),
    "accumulated_clipped_scheduled": train(
        optimizer=lambda v: Adam(v, lr=0.1, eps=0.01),
        schedule=lambda o: lr_scheduler.ExponentialLR(o, 0.5),
        clip=0.2,
        steps_per_update=2,
    ),
    "warmup": train(schedule=lambda o: lr_scheduler.LinearLR(o, 1 / 4, total_iters=3)),
    "step": train(schedule=after_warmup(lambda o: lr_scheduler.StepLR(o, 2, 0.3))),
    "exponential": train(schedule=after_warmup(lambda o: lr_scheduler.ExponentialLR(o, 0.7))),
    "cosine": train(schedule=after_warmup(lambda o: lr_scheduler.CosineAnnealingLR(o, 4, 0.05))),
    **{f"lora_by_{kind}": train(network=Network(kind, True)) for kind in ("row", "token", "pixel")},
    "reestimated": reestimated(),
}

lines = (" ".join([name, *(f"{value:.7g}" for value in row)]) + "\n" for name, row in TABLE.items())
Path(__file__).with_name("pytorch.txt").write_text("".join(lines))
