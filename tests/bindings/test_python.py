"""The installed Python package."""

import gc
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import hone

IMAGES = np.random.default_rng(0).random((8, 1, 28, 28), np.float32)
LABELS = np.arange(8)


def first_loss(model, images=IMAGES, labels=LABELS, **options):
    return hone.Session(model, hone.Options(**options)).train_step(images, labels)


def test_fine_tunes_and_exports(model, tmp_path):
    session = hone.Session(model, hone.Options(batch_norm=hone.BatchNormOptions(momentum=0.5)))
    assert session.evaluate(IMAGES, LABELS).accuracy < 0.5
    for _ in range(40):
        session.train_step(IMAGES, LABELS)
    session.export_onnx(tmp_path / "tuned 😀.onnx")

    [logits] = hone.Session((tmp_path / "tuned 😀.onnx").read_bytes()).infer(IMAGES)
    assert logits.dtype == np.float32
    assert list(logits.argmax(1)) == list(LABELS)


@pytest.mark.parametrize(
    "images",
    [
        [IMAGES],
        {"image": IMAGES},
        IMAGES.astype(np.float64),
        IMAGES.astype(">f4"),
        np.asfortranarray(IMAGES),
        IMAGES[:, 0],
        IMAGES.transpose(0, 2, 3, 1),
        np.repeat(IMAGES, 2, axis=0)[::2],
        np.frombuffer(IMAGES.tobytes(), np.float32).reshape(IMAGES.shape),
        np.frombuffer(b"." + IMAGES.tobytes(), np.float32, offset=1).reshape(IMAGES.shape),
    ],
    ids=["list", "dict", "f8", ">f4", "fortran", "grey", "nhwc", "strided", "const", "unaligned"],
)
def test_takes_the_same_values_in_any_form(model, images):
    assert first_loss(model, images) == first_loss(model)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "u4", "u8", "f2", ">f2", ">f8"])
def test_takes_data_and_labels_of_every_type(model, dtype):
    images, labels = IMAGES.round(), LABELS % 2
    clean = first_loss(model, images, labels)
    for form in (labels, labels[:, None], np.eye(10)[labels]):
        loss = first_loss(model, images.astype(dtype), form.astype(dtype), loss="cross_entropy")
        assert loss == pytest.approx(clean, 1e-5)


def test_names_that_are_not_utf8_stay_text(model):
    odd = model.read_bytes().replace(b"image", b"\x1b\xff\0\xc3\xa9")
    session = hone.Session(odd)
    [port] = session.inputs
    assert port.name == "\x1b\\xff\\x00é"
    session.train_step({port.name: IMAGES}, LABELS)
    with pytest.raises(hone.InvalidArgumentError, match=r'"\\x1b\\xff\\x00é" has shape'):
        session.infer(LABELS)


@pytest.mark.parametrize("labels", [list(range(8)), LABELS.astype(complex), LABELS.astype(str)])
def test_refuses_what_is_not_an_array_of_real_numbers(model, labels):
    with pytest.raises(TypeError, match="array"):
        first_loss(model, labels=labels)


def test_does_not_copy_a_dense_batch(model):
    session, images = hone.Session(model), np.zeros((256, 1, 28, 28), np.float32)
    labels = np.zeros(256, np.int64)
    tracemalloc.start()
    session.train_step(images, labels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < images.nbytes / 100


def test_outputs_outlive_later_calls_and_the_session(model):
    session = hone.Session(model)
    [logits] = session.infer(IMAGES)
    expected = logits.copy()
    session.infer(IMAGES * 2)
    del session
    gc.collect()
    assert np.array_equal(logits, expected)


def test_another_thread_runs_during_a_step_and_cancels_it(model):
    session, started, errors = hone.Session(model), threading.Event(), []

    def train():
        started.set()
        try:
            for _ in range(10_000):
                session.train_step(IMAGES, LABELS)
        except hone.CancelledError as error:
            errors.append(error)

    # Threads now switch only where one lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=train)
    thread.start()
    started.wait()
    session.set_cancelled(True)
    thread.join()
    sys.setswitchinterval(interval)
    assert errors


def test_failures_have_their_class_and_change_nothing(model, tmp_path):
    session = hone.Session(model)
    before = session.values()
    with pytest.raises(hone.InvalidArgumentError, match="label"):
        session.train_step(IMAGES, LABELS + 5)
    with pytest.raises(hone.NotFiniteError):
        session.train_step(IMAGES * np.nan, LABELS)
    with pytest.raises(hone.BadFileError):
        session.load_checkpoint(b"not a checkpoint")
    with pytest.raises(OSError, match="missing"):
        session.load_checkpoint(tmp_path / "missing")
    with pytest.raises(MemoryError):
        first_loss(model, memory_budget=1000)
    assert np.array_equal(session.values(), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": "hinge"}, "loss: .*hinge.* cross_entropy"),
        ({"train": "head.*"}, "train: 'head.*' is not a list"),
        ({"freeze": ["head\0"]}, "freeze: .*NUL"),
        ({"seed": -1}, "seed: -1"),
        ({"threads": 2**40}, "threads: .*out of range"),
        ({"optimizer": "adam"}, "optimizer: "),
    ],
)
def test_a_bad_option_is_named(model, options, cause):
    with pytest.raises(hone.InvalidArgumentError, match=cause):
        hone.Session(model, hone.Options(**options))


def test_options_reach_the_library(model):
    options = hone.Options(
        optimizer=hone.Sgd(learning_rate=0.5),
        schedule=hone.Schedule(warmup_updates=4),
        groups=[hone.Group("head.bias", rate_factor=2)],
        presets=hone.Presets(head=True),
        keep_gradients=True,
    )
    session = hone.Session(model, options)
    assert [each.name for each in session.parameters if each.trains] == ["head.weight", "head.bias"]
    before = session.values("head.bias")
    session.train_step(IMAGES, LABELS)
    change = session.values("head.bias") - before
    assert change == pytest.approx(-0.5 / 4 * 2 * session.gradients("head.bias"), abs=1e-6)

    plain = first_loss(model)
    assert first_loss(model, loss_terms=[hone.LossTerm(weight=3)]) == pytest.approx(3 * plain)
    halve = hone.Preprocessing(scale=[0.5])
    assert first_loss(model, IMAGES * 2, preprocessing=[halve]) == pytest.approx(plain, 1e-4)
    assert first_loss(model, backend="reference") == pytest.approx(plain, 1e-4)


def test_the_defaults_are_the_librarys(model):
    sessions = [hone.Session(model), hone.Session(model, hone.Options())]
    for session in sessions * 2:
        session.train_step(IMAGES, LABELS)
    assert sessions[0].checkpoint_bytes() == sessions[1].checkpoint_bytes()


def test_values_carry_weights_and_statistics_to_another_session(model):
    trained, other = hone.Session(model), hone.Session(model)
    trained.train_step(IMAGES, LABELS)
    other.set_values(trained.values(frozen=False), frozen=False)
    assert other.evaluate(IMAGES, LABELS) == trained.evaluate(IMAGES, LABELS)


def test_checkpoints_and_snapshots_bring_a_state_back(model, tmp_path):
    session = hone.Session(model)
    session.replace_head(12)
    session.set_note("next", "7")
    session.train_step(IMAGES, LABELS)
    session.save_checkpoint(tmp_path / "state")
    snapshot, values = session.snapshot(), session.values()
    session.reinitialize(initializer="kaiming")
    session.roll_back(snapshot)
    assert np.array_equal(session.values(), values)

    resumed = hone.Session(str(model))
    resumed.load_checkpoint(tmp_path / "state")
    assert (resumed.step_count, resumed.note("next"), resumed.note("other")) == (1, "7", None)
    assert np.array_equal(resumed.values(), values)
    assert "head.weight" in hone.Session(model).load_by_name(session.checkpoint_bytes()).carried


def test_features_stand_in_for_the_inputs(model):
    session = hone.Session(model, hone.Options(presets=hone.Presets(head=True)))
    features = session.extract_features(IMAGES)
    assert session.infer(features)[0] == pytest.approx(session.infer(IMAGES)[0], abs=1e-4)


def test_trains_on_a_loss_of_the_callers_own(model):
    session = hone.Session(model)
    [before] = session.forward(IMAGES)
    session.backward(IMAGES, before)
    assert np.square(session.forward(IMAGES)[0]).sum() < np.square(before).sum()


def test_describes_the_model(model):
    session = hone.Session(model, hone.Options(input_batch=-1))
    assert session.inputs == [hone.Port("image", "float32", (-1, 1, 28, 28))]
    assert [port.name for port in session.outputs] == ["logits"]
    assert session.blockers == []
    assert session.estimate_memory(IMAGES, LABELS).total > session.estimate_memory(IMAGES).total


def test_its_types_catch_a_mistake_and_pass_the_flower_example(root, tmp_path):
    (tmp_path / "wrong.py").write_text('import hone\nloss: str = hone.Session("m").step_count\n')
    command = [sys.executable, "-m", "mypy", "--strict", root / "examples/federated/task.py"]
    result = subprocess.run([*command, "wrong.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "wrong.py:2: error: Incompatible types" in result.stdout
    assert "Found 1 error " in result.stdout, result.stdout
