from pathlib import Path

import pytest


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def model(root):
    return root / "examples/new_camera/classifier.onnx"
