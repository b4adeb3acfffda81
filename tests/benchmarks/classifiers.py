"""The PPI model against Hsieh's network in plain Keras, and Horovod's scaling."""

import json
import shutil
import time
from itertools import islice

import numpy as np

import litmine
from litmine.classifiers.ppi import masking
from litmine.classifiers.ppi.data import read_ppi_examples
from litmine.sources.gold import iter_gold_files
from litmine.sources.sourcedata import read_panels
from litmine.store.location import Location
from tests.benchmarks.harness import ResultRow, pin_to_one_core, time_command
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE, write_file

PPI_DIRECTORY = DATA_DIRECTORY / "ppi" / "train-test"
TRAIN_PATH, TEST_PATH = PPI_DIRECTORY / "AIMed-train.xml.gz", PPI_DIRECTORY / "AIMed-test.xml"


def _measure_training_rate(work_directory, data_path, *flags):
    """Return training examples per second over a full run, including graph tracing."""
    shutil.rmtree(output_directory := work_directory / "model", ignore_errors=True)
    measurement = time_command(
        LITMINE_EXECUTABLE,
        "train",
        "ppi",
        data_path,
        "--out",
        output_directory,
        "--members=1",
        "--json",
        *flags,
    )
    return json.loads(measurement.stdout)["metrics"]["examples_per_second"]


def _time_call(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def benchmark_ppi(work_directory, full_size):
    """The baseline pads to 100 tokens and runs one pass per pair. Its warm-up is not timed."""
    import keras  # noqa: PLC0415

    training_rate = _measure_training_rate(work_directory, TRAIN_PATH, "--epochs=10")
    train, test = (read_ppi_examples([file]) for file in (TRAIN_PATH, TEST_PATH))
    word_ids = {}

    def encode_padded(rows):
        sequences = [
            [word_ids.setdefault(word, len(word_ids) + 1) for word in example.passages[0]]
            for example in masking.mask_rows(rows)
        ]
        return keras.utils.pad_sequences(sequences, 100)

    x_train, y_train, x_test = (
        encode_padded(train.rows),
        np.array([len(labels) for labels in train.labels]),
        encode_padded(test.rows),
    )
    layers = keras.layers
    encoder_layers = (
        layers.Embedding(len(word_ids) + 1, 200),
        layers.Dropout(0.5),
        layers.Bidirectional(layers.LSTM(400)),
    )
    peer = keras.Sequential([*encoder_layers, layers.Dropout(0.5), layers.Dense(2, "softmax")])
    peer.compile("rmsprop", "sparse_categorical_crossentropy")
    peer.fit(x_train[:32], y_train[:32], batch_size=16, verbose=0)
    example_count = 1024 if full_size else 256
    peer_rate = example_count / _time_call(
        lambda: peer.fit(x_train[:example_count], y_train[:example_count], batch_size=16, verbose=0)
    )
    yield ResultRow("Training, pairs a second", training_rate, "plain Keras", peer_rate)

    model = litmine.Classifier.open("starter:ppi")
    model.probabilities(train.rows[:50])
    peer.predict(x_train[:200], batch_size=128, verbose=0)
    scoring_seconds = _time_call(lambda: model.probabilities(test.rows))
    peer_seconds = _time_call(lambda: peer.predict(x_test, batch_size=128, verbose=0))
    yield ResultRow(
        "Scoring, parsing included, pairs a second",
        len(x_test) / scoring_seconds,
        "plain Keras",
        len(x_test) / peer_seconds,
    )


def benchmark_horovod(work_directory, _full_size):
    """Compare one worker on one core with two workers on two cores."""
    flags = "--network=hsieh", "--cells=256", "--batch-size=256", "--epochs=4", "--freeze"
    with pin_to_one_core():
        single_worker_rate = _measure_training_rate(work_directory, TRAIN_PATH, *flags)
    yield ResultRow(
        "Two workers, pairs a second",
        _measure_training_rate(work_directory, TRAIN_PATH, *flags, "--workers=2"),
        "one worker",
        single_worker_rate,
    )


def benchmark_attention(work_directory, full_size):
    """Predict from a paper's captions whether SourceData tags a panel as immunoprecipitation."""
    documents = []
    for file in islice(
        iter_gold_files(Location.from_path(DATA_DIRECTORY / "methods" / "sourcedata.tar.gz")),
        800 if full_size else 200,
    ):
        panels = list(read_panels(file.parse_xml_root(), file.name))
        terms = {term for panel in panels for tag in panel.assays for term, _ in tag.terms}
        passages = [
            {"infons": {"type": "fig_caption"}, "offset": 0, "text": panel.text} for panel in panels
        ]
        if terms:
            label = {"relevant": "yes" if "BAO_0002508" in terms else "no"}
            documents.append({"id": panels[0].document, "infons": label, "passages": passages})
    data_path = write_file(work_directory / "captions.json", json.dumps({"documents": documents}))
    settings = litmine.TriageSettings(
        network="attention", epochs=8, batch_size=8, learning_rate=0.003
    )
    protocol = litmine.CrossvalSettings(folds=4, max_folds=1)
    metrics = litmine.crossval(
        [data_path], work_directory / "attention", settings, protocol
    ).manifest.metrics
    for name in ("accuracy", "f1"):
        yield ResultRow(
            f"{len(documents)} papers, {name}",
            metrics[name],
            "TF-IDF",
            metrics["baseline"][name],
            as_ratio=False,
        )
