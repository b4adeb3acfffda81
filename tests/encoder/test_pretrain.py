from itertools import islice

import numpy as np
import pytest

import litmine
from litmine.encoder.masked_text import SequenceStream, mask_sequences
from litmine.encoder.source import EncoderSource
from litmine.encoder.tokenizer import SubwordTokenizer
from litmine.errors import InputError
from litmine.store.checkpoint import Checkpoint
from litmine.training import loop
from litmine_jobs.cli.app import app
from tests.support import write_file
from tests.tiny_encoder import write_sample_encoder

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{index}" for index in range(1000))]
TOKENIZER = SubwordTokenizer.from_vocabulary(PIECES, True)


def build_numbered_corpus(directory, document_count):
    """Return a corpus in which each document repeats a word of its own 15 times."""
    records = (
        f"PMID- {index + 1}\nTI  - {f'w{index} ' * 15}\n\n" for index in range(document_count)
    )
    path = write_file(directory / "records.nbib", "".join(records))
    return litmine.Corpus.open(litmine.build_corpus(path, directory / "corpus"))


def test_stream_covers_each_training_document_once_per_pass(tmp_path):
    stream = SequenceStream.from_corpus(build_numbered_corpus(tmp_path, 1000), TOKENIZER, 18)
    first_pass, second_pass = np.split(np.stack(list(islice(stream.iter_sequences(1), 1900))), 2)
    assert sorted([*first_pass[:, 1], *stream.validation_sequences[:, 1]]) == list(range(5, 1005))
    assert sorted(first_pass[:, 1]) == sorted(second_pass[:, 1]) != first_pass[:, 1].tolist()
    assert (first_pass != second_pass).any()
    assert (first_pass[:, [0, -2, -1]] == [2, 3, 3]).all()


@pytest.mark.parametrize("document_count", [1, 3])
def test_too_small_corpus_raises(tmp_path, document_count):
    with pytest.raises(InputError, match="too little text"):
        SequenceStream.from_corpus(build_numbered_corpus(tmp_path, document_count), TOKENIZER, 64)


def test_masking_hides_only_ordinary_tokens_at_berts_rates():
    rng = np.random.default_rng(0)
    sequences = rng.integers(5, len(PIECES), (500, 102), dtype=np.int32)
    sequences[:, [0, 50, -1]] = 2, 3, 3
    masked, positions, targets = mask_sequences(sequences, TOKENIZER, 0.15, rng)
    replacements = np.take_along_axis(masked, positions, axis=1)
    assert (targets.shape, targets.min()) == ((500, 15), 5)
    assert (replacements == 4).mean() == pytest.approx(0.8, abs=0.02)
    assert (replacements == targets).mean() == pytest.approx(0.1, abs=0.02)
    np.put_along_axis(masked, positions, targets, axis=1)
    assert (masked == sequences).all()


def test_pretrain_resumes_and_gives_encoder_with_lower_loss(
    sample, sample_corpus, tmp_path, monkeypatch
):
    command = (
        f"pretrain {sample_corpus} --encoder {write_sample_encoder(tmp_path / 'bert', sample)} "
        f"--out {tmp_path / 'out'} --steps 150 --batch-size 16 --max-tokens 32 --layers 1"
    ).split()
    saved_step_counts, save = [], Checkpoint.save

    def save_and_interrupt(self, arrays):
        saved_step_counts.append(int(arrays["within"][0]))
        if saved_step_counts[-1] == 10:
            save(self, arrays)
            raise InterruptedError

    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", -1)
    monkeypatch.setattr(Checkpoint, "save", save_and_interrupt)
    with pytest.raises(InterruptedError):
        app(command)
    artifact = app(command)
    assert saved_step_counts == [*range(1, 151), 0]
    metrics = artifact.manifest.metrics
    baseline = min(metrics["initial_validation_loss"], metrics["unigram_validation_loss"])
    assert metrics["validation_loss"] < baseline - 0.05
    assert app(command).manifest.version == 1
    assert not list((tmp_path / "out").rglob("checkpoint*"))
    encoder = EncoderSource.from_uri(tmp_path / "out").load_encoder()
    assert (encoder.config.layer_count, encoder.has_language_model_head) == (1, True)
