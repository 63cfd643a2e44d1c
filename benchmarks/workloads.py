"""The models that hone is timed on, in PyTorch. Their weights are random, which changes no time."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn


def conv_block(
    inputs: int, outputs: int, kernel: int | tuple[int, int], **options: object
) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, bias=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def mlp() -> nn.Module:
    hidden = [nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU()]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(256, 10))


def small_cnn() -> nn.Module:
    first = [conv_block(1, 32, 3, padding=1), nn.MaxPool2d(2)]
    second = [conv_block(32, 64, 3, padding=1), nn.MaxPool2d(2)]
    head = [nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)]
    return nn.Sequential(*first, *second, *head)


def keyword_spotter() -> nn.Module:
    """A depthwise-separable network over 49 frames of 10 cepstral coefficients."""
    layers = [conv_block(1, 64, (10, 4), stride=2, padding=(5, 1))]
    for _ in range(4):
        layers += [conv_block(64, 64, 3, padding=1, groups=64), conv_block(64, 64, 1)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 12))


class Transformer(nn.Module):
    """Classifies a sequence of feature vectors by the mean of its encoding."""

    def __init__(self, features: int = 40, width: int = 128) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True)
        self.embed = nn.Linear(features, width)
        self.encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        self.head = nn.Linear(width, 10)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(self.embed(x)).mean(1))


class Lstm(nn.Module):
    """Classifies a sequence of feature vectors by its last state."""

    def __init__(self, features: int = 40, width: int = 128) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, width, 2, batch_first=True)
        self.head = nn.Linear(width, 10)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1])


class UNet(nn.Module):
    """Classifies each pixel."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128)) -> None:
        super().__init__()
        narrow = widths[-2::-1]
        self.down = nn.ModuleList(map(self.stage, (3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in narrow)
        self.up = nn.ModuleList(self.stage(2 * width, width) for width in narrow)
        self.head = nn.Conv2d(widths[0], 10, 1)

    @staticmethod
    def stage(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            conv_block(inputs, outputs, 3, padding=1), conv_block(outputs, outputs, 3, padding=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        skipped = []
        for down in self.down[:-1]:
            skipped.append(down(x))
            x = nn.functional.max_pool2d(skipped[-1], 2)
        x = self.down[-1](x)
        for grow, up in zip(self.grow, self.up, strict=True):
            x = up(torch.cat([skipped.pop(), grow(x)], 1))
        return self.head(x)


@dataclass(frozen=True)
class Workload:
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]  # of a batch
    optimizer: str = "sgd"  # with momentum 0.9, or "adam"
    vocabulary: int = 0  # if its input is token numbers

    def inputs(self, batch: int) -> Tensor:
        shape = (batch, *self.shape[1:])
        return torch.randint(self.vocabulary, shape) if self.vocabulary else torch.randn(shape)

    def model(self) -> nn.Module:
        """Without its random layers, which an inference export leaves out too."""
        torch.manual_seed(0)
        model = self.build()
        for layer in model.modules():
            if isinstance(layer, nn.Dropout | torchvision.ops.StochasticDepth):
                layer.p = 0.0
        return model

    def export(self, path: Path) -> None:
        """Writes what an app would ship: an inference graph for one sample, batch norm kept."""
        torch.backends.mha.set_fastpath_enabled(False)  # that path cannot be exported
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                self.model().eval(),
                (self.inputs(1),),
                path,
                dynamo=False,
                do_constant_folding=False,
                opset_version=17,
            )


def classifier(name: str, batch: int, side: int) -> Workload:
    return Workload(
        lambda: torchvision.models.get_model(name, num_classes=10), (batch, 3, side, side)
    )


WORKLOADS = {
    "mlp": Workload(mlp, (32, 1, 28, 28), "adam"),
    "small_cnn": Workload(small_cnn, (32, 1, 28, 28)),
    "keyword_spotter": Workload(keyword_spotter, (32, 1, 49, 10), "adam"),
    "mobilenet_v2": classifier("mobilenet_v2", 8, 224),
    "mobilenet_v3_small": classifier("mobilenet_v3_small", 16, 224),
    "resnet18": classifier("resnet18", 8, 224),
    "transformer": Workload(Transformer, (16, 64, 40), "adam"),
    "lstm": Workload(Lstm, (32, 50, 40), "adam"),
    "unet": Workload(UNet, (4, 3, 128, 128)),
}


def find_workload(name: str) -> Workload:
    """One of WORKLOADS, or any torchvision classifier as MODEL:BATCH:SIDE."""
    if name in WORKLOADS:
        return WORKLOADS[name]
    model, batch, side = name.split(":")
    return classifier(model, int(batch), int(side))
