"""Fashion-MNIST in uneven shards, and what a device does with one. Nothing here knows Flower.

The data is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
"""

import gzip
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import hone

BATCH = 32
EPOCHS_A_ROUND = 2
SIDE = 28

# How many photos of each class a device has: shirts, shoes and bags, and dresses and trousers.
SHARDS = np.array(
    [
        [600, 30, 600, 30, 600, 30, 600, 30, 30, 30],
        [20, 20, 20, 20, 20, 400, 20, 400, 400, 400],
        [15, 400, 15, 400, 15, 15, 15, 15, 15, 15],
    ]
)

Weights: TypeAlias = NDArray[np.float32]


class Photos(NamedTuple):
    pixels: NDArray[np.uint8]
    labels: NDArray[np.uint8]


def read_split(folder: Path, split: str) -> Photos:
    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        contents = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(contents, np.uint8, offset=header_bytes)

    return Photos(read("images-idx3", 16).reshape(-1, SIDE, SIDE, 1), read("labels-idx1", 8))


def read_shard(folder: Path, device: int) -> Photos:
    """No two devices share a photo."""
    photos = read_split(folder, "train")
    starts = SHARDS[:device].sum(axis=0)
    chosen = np.concatenate(
        [
            np.flatnonzero(photos.labels == label)[start : start + count]
            for label, (start, count) in enumerate(zip(starts, SHARDS[device], strict=True))
        ]
    )
    return Photos(photos.pixels[chosen], photos.labels[chosen])


def open_model(model: Path) -> hone.Session:
    options = hone.Options(
        optimizer=hone.Sgd(learning_rate=0.02),
        preprocessing=[hone.Preprocessing(pixels="grey", scale=[1 / 255])],
        threads=1,
    )
    return hone.Session(model, options)


def fresh_weights(model: Path) -> Weights:
    """All that training changes, so the running statistics travel with the weights."""
    session = open_model(model)
    session.reinitialize(seed=0)
    return session.values(frozen=False)


def train(model: Path, weights: Weights, photos: Photos, round_number: int) -> Weights:
    session = open_model(model)
    session.set_values(weights, frozen=False)
    random = np.random.default_rng(round_number)
    for _ in range(EPOCHS_A_ROUND):
        order = random.permutation(len(photos.labels))
        for batch in np.array_split(order, len(order) // BATCH):
            session.train_step(photos.pixels[batch], photos.labels[batch])
    return session.values(frozen=False)


def accuracy(model: Path, weights: Weights, photos: Photos) -> float:
    session = open_model(model)
    session.set_values(weights, frozen=False)
    right = 0.0
    for first in range(0, len(photos.labels), 250):
        batch = slice(first, first + 250)
        metrics = session.evaluate(photos.pixels[batch], photos.labels[batch])
        right += metrics.accuracy * metrics.labels
    return right / len(photos.labels)
