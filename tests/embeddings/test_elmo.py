import numpy as np

import litmine
from litmine.embeddings.elmo.inputs import PRESETS
from litmine.embeddings.elmo.network import build_encoder


def test_elmo_perplexity_is_below_unigram_baseline(sample_elmo):
    metrics = litmine.Artifact.open(sample_elmo).manifest.metrics
    assert metrics["perplexity"] < metrics["unigram_perplexity"] / 3
    assert litmine.load_vectors(sample_elmo).dim == PRESETS["small"].projection_dim


def test_mixed_precision_matches_float32_loss_and_stores_float32(sample_elmo, tmp_path):
    float32_manifest = litmine.Artifact.open(sample_elmo).manifest
    settings = litmine.EmbedSettings(
        **float32_manifest.settings | {"precision": "mixed", "epochs": 1}
    )
    mixed_manifest = litmine.embed(sample_elmo.parent / "corpus", tmp_path, settings).manifest
    assert (
        0 < abs(mixed_manifest.metrics["loss"][0] / float32_manifest.metrics["loss"][0] - 1) < 0.05
    )
    layers = litmine.Elmo.open(tmp_path).encoder.layers
    assert {layer.compute_dtype for layer in layers} == {"float32"}


def test_embed_depends_on_sentence_but_not_on_batch(sample_elmo):
    elmo = litmine.Elmo.open(sample_elmo)
    short_sentence, long_sentence = litmine.tokenize(
        ["SYNA1 binds SYNB2.", "We saw no sign that neverseen binds at all."]
    )
    (unbatched,) = elmo.embed([short_sentence])
    long_vectors, batched = elmo.embed([long_sentence, short_sentence])
    assert unbatched.shape == (4, 3, 128)
    np.testing.assert_allclose(batched, unbatched, atol=1e-5)
    in_short = unbatched[short_sentence.index("binds")]
    in_long = long_vectors[long_sentence.index("binds")]
    np.testing.assert_allclose(in_short[0], in_long[0], atol=1e-5)
    assert np.abs(in_short[1:] - in_long[1:]).max(axis=1).min() > 0.05


def test_encoder_directions_are_causal(sample_elmo):
    first, second = litmine.Elmo.open(sample_elmo).embed(
        [["We", "found", "that"], ["We", "binds", "that"]]
    )
    np.testing.assert_allclose(first[0, :, :64], second[0, :, :64], atol=1e-5)
    np.testing.assert_allclose(first[2, :, 64:], second[2, :, 64:], atol=1e-5)


def test_paper_preset_matches_published_size():
    network = build_encoder(PRESETS["paper"])
    assert network.output.shape[2:] == (3, 1024)
    assert round(network.count_params() / 1e5) == 936  # Peters et al. give 93.6 million
