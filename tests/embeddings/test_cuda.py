"""`--device cuda`, on a GPU if there is one and otherwise on the PTX emulator."""

import subprocess
import sys
from functools import partial
from importlib.metadata import distribution

import numpy as np
import pytest

import litmine
from litmine.embeddings.cuda import learning_rate_limits, open_cuda_device
from litmine.embeddings.cuda.learning_rate_limits import LearningRateLimits, compute_rate_limits
from litmine.embeddings.negative_sampling import SkipGramModel
from litmine.embeddings.sampling import WordFrequencies, compute_keep_thresholds
from litmine.embeddings.search.run import search_embeddings
from litmine.embeddings.search.settings import SearchSettings
from litmine.embeddings.search.trial import SimilarityObjective
from litmine.errors import LitmineError
from litmine.store.checkpoint import Checkpoint
from tests.support import run_trials_sequentially

SMALL_SETTINGS = {"dim": 8, "epochs": 1, "sample": 1e-3, "threads": 2}
EMPTY = np.empty(0, np.int64)


@pytest.fixture(autouse=True)
def raise_warp_count(monkeypatch):
    """Use more warps than the small sample would get: faster to emulate, and less stable."""
    monkeypatch.setattr(learning_rate_limits, "_MIN_UPDATES_PER_WARP", 100)
    monkeypatch.setattr("litmine.embeddings.dataset._MIN_UNIT_COUNT", 2)


@pytest.mark.cuda
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "sgns"},
        {"algorithm": "fasttext", "window": 1, "min_n": 6},
        {"algorithm": "deps", "bags": ["prep", "obj", "window"]},
    ],
    ids=lambda options: options["algorithm"],
)
def test_gpu_vectors_correlate_with_cpu_vectors(sample_pairs, tmp_path, options):
    def train_on_device(device):
        settings = litmine.EmbedSettings(**SMALL_SETTINGS, **options, device=device)
        artifact = litmine.embed(sample_pairs, tmp_path / device, settings)
        rows = litmine.load_vectors(artifact).matrix[:60]
        rows = rows - rows.mean(axis=0)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return artifact.manifest.metrics, (rows @ rows.T)[np.triu_indices(60, 1)]

    gpu_metrics, gpu_cosines = train_on_device("cuda")
    cpu_metrics, cpu_cosines = train_on_device("auto")
    assert "device" in gpu_metrics
    assert "device" not in cpu_metrics, "auto must not select a kernel that no GPU has run"
    assert gpu_metrics["loss"][-1] == pytest.approx(cpu_metrics["loss"][-1], rel=0.2)
    assert np.corrcoef(gpu_cosines, cpu_cosines)[0, 1] > 0.7


@pytest.mark.cuda
@pytest.mark.usefixtures("gpu")
def test_resumed_run_uploads_checkpoint(sample_corpus, tmp_path, monkeypatch):
    def save_and_interrupt(checkpoint, arrays, save=Checkpoint.save):
        saved.update(arrays, inputs=arrays["inputs"] + 1)
        save(checkpoint, saved)
        raise KeyboardInterrupt

    settings = litmine.EmbedSettings(
        **SMALL_SETTINGS | {"sample": 1e-5, "epochs": 2}, alpha=1e-4, device="cuda"
    )
    saved = {}
    monkeypatch.setattr(Checkpoint, "save", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        litmine.embed(sample_corpus, tmp_path, settings)
    assert saved["outputs"].any(), "the checkpoint must hold the first epoch's updates"
    matrix = litmine.load_vectors(litmine.embed(sample_corpus, tmp_path, settings)).matrix
    assert 0 < abs(matrix - saved["inputs"]).max() < 0.01


@pytest.mark.cuda
@pytest.mark.usefixtures("gpu")
def test_concurrent_warps_lose_no_update():
    """Starting from zero, each of the 500 updates adds the same value to output row 0."""
    inputs, outputs = np.ones((500, 8), np.float32), np.zeros((2, 8), np.float32)
    single_word_table = np.array([[2**32 - 1, 0]], np.uint32)
    model = SkipGramModel(inputs.ravel(), outputs.ravel(), 8, single_word_table, 1, 1, EMPTY, EMPTY)
    device, starts = open_cuda_device(), np.arange(500, dtype=np.int32)
    limits = LearningRateLimits(200, *np.ones((2, 500), np.float32))
    kernel = device.build_kernel(model, limits, has_tiles=True)
    rates = np.full(500, 1e-7, np.float32)
    _, pair_count = kernel(np.arange(500), starts, starts + 1, rates, np.uint64(1))
    device.download_parameters()
    assert pair_count == 500
    np.testing.assert_allclose(outputs[0], 500 * 0.5e-7, rtol=1e-3)


def test_rate_limits_apply_only_to_frequent_rows_and_shared_subwords():
    counts = 10**9 // np.arange(1, 100_001)
    frequencies = WordFrequencies.from_counts(counts, compute_keep_thresholds(counts, 1e-4))
    model = SkipGramModel(EMPTY, EMPTY, 8, EMPTY, 5, 5, EMPTY, EMPTY)
    limits = compute_rate_limits(model, frequencies, frequencies)
    assert limits.inputs[0] < 0.05 < limits.inputs[500:].min()
    assert limits.outputs[0] < 0.05 < limits.outputs[500:].min()

    word_rows = np.arange(len(counts))
    subword_rows = np.stack([word_rows, np.full(len(counts), len(counts))], axis=1).ravel()
    model = model._replace(
        subword_rows=subword_rows, subword_offsets=np.arange(0, len(subword_rows) + 1, 2)
    )
    input_limits = compute_rate_limits(model, frequencies, frequencies).inputs
    assert input_limits[-1] < input_limits[0] / 10


@pytest.mark.cuda
@pytest.mark.parametrize("has_subwords", [False, True])
def test_kernel_keeps_300_dimensions_in_registers(tmp_path, has_subwords):
    from litmine.embeddings.cuda.kernels import build_kernel  # noqa: PLC0415 (needs the extra)
    from tests.ptx_emulator import compile_ptx  # noqa: PLC0415

    floats, ids = np.empty(0, np.float32), np.empty(0, np.int32)
    model = SkipGramModel(floats, floats, 304, np.empty((0, 2), np.uint32), 5, 5, EMPTY, EMPTY)
    unit = ids, ids, ids, floats, np.uint64(0)
    arguments = model, LearningRateLimits(1, floats, floats), floats, *unit, ids, np.empty((0, 2))
    ptx = compile_ptx(build_kernel(304, has_subwords=has_subwords, has_tiles=False), arguments)
    (tmp_path / "kernel.ptx").write_text(ptx)
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    command = [ptxas, "--verbose", "-arch=sm_90", "kernel.ptx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert " 0 bytes stack frame, 0 bytes spill stores" in result.stderr


@pytest.mark.cuda
def test_embed_reports_insufficient_gpu_memory_or_missing_gpu(sample_corpus, tmp_path):
    from tests.ptx_emulator import cuda, emulate_gpu  # noqa: PLC0415 (needs the extra)

    embed = partial(litmine.embed, sample_corpus, tmp_path, litmine.EmbedSettings(device="cuda"))
    with emulate_gpu(free_bytes=1000), pytest.raises(LitmineError, match="more on the GPU"):
        embed()
    if not cuda.is_available():
        with pytest.raises(LitmineError, match="found no GPU"):
            embed()


def test_embed_reports_missing_cuda_extra(sample_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(LitmineError, match=r"needs the cuda extra.*make install-gpu"):
        litmine.embed(sample_corpus, tmp_path, litmine.EmbedSettings(device="cuda"))


def test_glove_rejects_cuda():
    with pytest.raises(ValueError, match="glove has no GPU kernel"):
        litmine.EmbedSettings(algorithm="glove", device="cuda")


@pytest.mark.cuda
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("algorithm", ["sgns", "glove"])
def test_search_uses_gpu_for_algorithms_with_kernel(sample, sample_corpus, tmp_path, algorithm):
    settings = SearchSettings(
        algorithm=[algorithm], dim=[8], epochs=[1], corpus_fraction=0.2, device="cuda"
    )
    objective, schedule = (
        SimilarityObjective([sample / "similarity.tsv"]),
        partial(run_trials_sequentially, started_candidates=[]),
    )
    search_embeddings(sample_corpus, tmp_path, objective, settings, schedule=schedule)
    metrics = litmine.Artifact.open(tmp_path / "best").manifest.metrics
    assert ("device" in metrics) == (algorithm == "sgns")
