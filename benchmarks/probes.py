"""Small networks, each of which spends its time in one family of operators.

A probe is a trained entry layer, three copies of a block, and a classifier of their mean. The sizes
are odd on purpose: few are a multiple of a vector or a tile.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from workloads import Workload, conv_block

WIDE = 72  # features of a token
DEEP = 40  # channels of an image


class Apply(nn.Module):
    """A function of the input, and of any layers that it needs."""

    def __init__(self, function: Callable[..., Tensor], *layers: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x, *self.layers)


def probe(entry: Callable[[], nn.Module], block: Callable[[], nn.Module], *axes: int) -> nn.Module:
    blocks = [block() for _ in range(3)]
    head = nn.Linear(WIDE if axes == (1,) else DEEP, 10)
    return nn.Sequential(entry(), *blocks, Apply(lambda x: x.mean(axes)), head)


def on_images(block: Callable[[], nn.Module]) -> Workload:
    return Workload(
        lambda: probe(lambda: nn.Conv2d(3, DEEP, 3, padding=1), block, 2, 3), (3, 3, 36, 44)
    )


def on_signals(block: Callable[[], nn.Module]) -> Workload:
    return Workload(lambda: probe(lambda: nn.Conv1d(6, DEEP, 5, padding=2), block, 2), (6, 6, 500))


def on_tokens(block: Callable[[], nn.Module], tokens: int = 150) -> Workload:
    return Workload(lambda: probe(lambda: nn.Linear(20, WIDE), block, 1), (6, tokens, 20), "adam")


def mixed(*layers: nn.Module, inputs: int = DEEP) -> nn.Module:
    return nn.Sequential(*layers, nn.Conv2d(inputs, DEEP, 1))


def projected(*layers: nn.Module, inputs: int = WIDE) -> nn.Module:
    return nn.Sequential(*layers, nn.Linear(inputs, WIDE))


def recurrent(layer: nn.Module) -> nn.Module:
    return Apply(lambda x, steps: steps(x)[0], layer)


def attention(x: Tensor, project: nn.Module) -> Tensor:
    """Causal, with three heads."""
    queries, keys, values = project(x).unflatten(2, (3, 3, -1)).permute(2, 0, 3, 1, 4)
    y = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
    return x + y.transpose(1, 2).flatten(2)


def rotate(x: Tensor) -> Tensor:
    """A rotary position embedding."""
    angles = torch.arange(150.0)[:, None] * torch.linspace(0.01, 1, WIDE)
    first, second = x.chunk(2, 2)
    return x * angles.cos() + torch.cat([-second, first], 2) * angles.sin()


def rms_norm(x: Tensor, holder: nn.Module) -> Tensor:
    return x * torch.rsqrt(x.pow(2).mean(2, keepdim=True) + 1e-6) * holder.weight


def shuffle_channels(x: Tensor) -> Tensor:
    return x.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


def resized(mode: str) -> nn.Module:
    return mixed(nn.AvgPool2d(2), nn.Upsample(scale_factor=2, mode=mode))


def embedding() -> nn.Module:
    return probe(lambda: nn.Embedding(20_000, WIDE), lambda: projected(nn.ReLU()), 1)


PROBES = {
    "conv 5x5": on_images(lambda: conv_block(DEEP, DEEP, 5, padding=2)),
    "conv 1x7": on_images(lambda: conv_block(DEEP, DEEP, (1, 7), padding=(0, 3))),
    "conv dilated": on_images(lambda: conv_block(DEEP, DEEP, 3, padding=2, dilation=2)),
    "conv grouped": on_images(lambda: conv_block(DEEP, DEEP, 3, padding=1, groups=5)),
    "conv depthwise 7x7": on_images(lambda: conv_block(DEEP, DEEP, 7, padding=3, groups=DEEP)),
    "conv transposed": on_images(
        lambda: nn.Sequential(
            nn.MaxPool2d(2), nn.ConvTranspose2d(DEEP, DEEP, 4, 2, 1), nn.BatchNorm2d(DEEP)
        )
    ),
    "conv 1-D": on_signals(
        lambda: nn.Sequential(
            nn.Conv1d(DEEP, DEEP, 3, padding=4, dilation=4), nn.BatchNorm1d(DEEP), nn.ReLU()
        )
    ),
    "FC": on_tokens(lambda: projected(nn.Linear(WIDE, 300), nn.ReLU(), inputs=300)),
    "attention": on_tokens(lambda: Apply(attention, nn.Linear(WIDE, 3 * WIDE))),
    "LSTM": on_tokens(lambda: recurrent(nn.LSTM(WIDE, WIDE, batch_first=True)), 60),
    "LSTM both ways": on_tokens(
        lambda: recurrent(nn.LSTM(WIDE, WIDE // 2, batch_first=True, bidirectional=True)), 60
    ),
    "GRU": on_tokens(lambda: recurrent(nn.GRU(WIDE, WIDE, batch_first=True)), 60),
    "max pool": on_images(lambda: mixed(nn.MaxPool2d(3, 1, 1))),
    "average pool": on_images(lambda: mixed(nn.AvgPool2d(3, 1, 1))),
    "layer norm": on_tokens(lambda: projected(nn.LayerNorm(WIDE))),
    "RMS norm": on_tokens(lambda: projected(Apply(rms_norm, nn.RMSNorm(WIDE)))),
    "group norm": on_images(lambda: mixed(nn.GroupNorm(5, DEEP), nn.SiLU())),
    "instance norm": on_images(lambda: mixed(nn.InstanceNorm2d(DEEP, affine=True), nn.ReLU())),
    "softmax of channels": on_images(lambda: mixed(nn.Softmax(1))),
    "PRelu": on_images(lambda: mixed(nn.PReLU(DEEP))),
    "Elu": on_images(lambda: mixed(nn.ELU())),
    "Mish": on_images(lambda: mixed(nn.Mish())),
    "Gelu by tanh": on_tokens(lambda: projected(nn.GELU("tanh"))),
    "gates": on_tokens(lambda: nn.Sequential(nn.Linear(WIDE, 2 * WIDE), nn.GLU())),
    "rotary embedding": on_tokens(lambda: projected(Apply(rotate))),
    "Where": on_images(lambda: mixed(Apply(lambda x: torch.where(x > 0, x, x * 0.3)))),
    "ReduceMax": on_images(lambda: mixed(Apply(lambda x: x * x.amax(1, True).sigmoid()))),
    "variance": on_signals(
        lambda: nn.Sequential(Apply(lambda x: x / x.std(2, keepdim=True)), nn.Conv1d(DEEP, DEEP, 1))
    ),
    "CumSum": on_tokens(lambda: projected(Apply(lambda x: x.cumsum(1) / 150))),
    "Concat": on_images(
        lambda: mixed(
            Apply(lambda x, grow: torch.cat([x, grow(x)], 1), nn.Conv2d(DEEP, 12, 1)), inputs=52
        )
    ),
    "channel shuffle": on_images(lambda: mixed(Apply(shuffle_channels))),
    "DepthToSpace": on_images(
        lambda: nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(DEEP, 4 * DEEP, 1), nn.PixelShuffle(2))
    ),
    "Pad by reflection": on_images(
        lambda: nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(DEEP, DEEP, 3, groups=DEEP))
    ),
    "embedding": Workload(embedding, (6, 150), "adam", vocabulary=20_000),
    "Resize nearest": on_images(lambda: resized("nearest")),
    "Resize linear": on_images(lambda: resized("bilinear")),
    "Resize cubic": on_images(lambda: resized("bicubic")),
}
