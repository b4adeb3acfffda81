"""The readers of safetensors and PyTorch files."""

import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

from litmine.encoder.weight_files import read_pytorch_weights, read_safetensors_weights
from tests.support import PROJECT_ROOT

PYTORCH_FILES = [
    PROJECT_ROOT / "tests" / "fixtures" / "pytorch" / f"{name}_format.bin"
    for name in ("zip", "legacy")
]
"""`torch.save` of PyTorch 2.10 wrote these, with and without `_use_new_zipfile_serialization`."""


@pytest.mark.parametrize("path", PYTORCH_FILES, ids=lambda path: path.stem)
def test_pytorch_reader_handles_views_and_dtypes(path):
    weights = read_pytorch_weights(path.read_bytes())
    assert {name: array.tolist() for name, array in weights.items()} == {
        "weight": [[0, 1, 2], [3, 4, 5]],
        "transposed": [[1, 4], [2, 5]],
        **{name: [-1, 2.5] for name in ("bias", "half", "bfloat16", "parameter")},
    }
    assert {array.dtype for array in weights.values()} == {np.dtype(np.float32)}


@pytest.mark.parametrize("path", PYTORCH_FILES, ids=lambda path: path.stem)
def test_pytorch_reader_rejects_truncated_file(path):
    content = path.read_bytes()
    for length in range(0, len(content), 37):
        with pytest.raises(ValueError, match="not a PyTorch state dict"):
            read_pytorch_weights(content[:length])


def test_pytorch_reader_calls_no_other_global(tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    with pytest.raises(ValueError, match="mkdir, which is not a tensor"):
        read_pytorch_weights(pickle.dumps(DirectoryCreator()))
    assert not (tmp_path / "created").exists()


def test_safetensors_reader_converts_floats_and_omits_integers():
    content = safetensors.numpy.save({"half": np.float16([[1.5, -2]]), "ids": np.arange(3)})
    ((name, array),) = read_safetensors_weights(content).items()
    assert (name, array.dtype, array.tolist()) == ("half", np.float32, [[1.5, -2]])
