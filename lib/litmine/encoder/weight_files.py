"""Readers for the two weight formats of the Hugging Face hub, which return float32 arrays.

Most biomedical encoders predate safetensors and have only `pytorch_model.bin`. That format is a
pickle, so it is read with an allowlist of the globals of a state dict, and runs none of its code.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
import safetensors
from numpy.typing import DTypeLike

from litmine.encoder.pretrained import Weights

_BFLOAT16 = np.dtype("<u2")
"""NumPy has no bfloat16, whose bits are the upper half of a float32."""
_SAFETENSORS_DTYPES: dict[str, DTypeLike] = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": _BFLOAT16,
}
_STORAGE_DTYPES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": _BFLOAT16,
    "LongStorage": "<i8",
}
_LEGACY_HEADER_PICKLE_COUNT = 3


def _to_float32(array: np.ndarray) -> np.ndarray:
    if array.dtype == _BFLOAT16:
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32, copy=False)


def read_safetensors_weights(content: bytes) -> Weights:
    """Return the floating-point tensors of a `.safetensors` file."""
    try:
        tensors = safetensors.deserialize(content)
    except safetensors.SafetensorError as error:
        raise ValueError(f"model.safetensors is damaged ({error})") from error
    return {
        name: _to_float32(np.frombuffer(tensor["data"], dtype).reshape(tensor["shape"]))
        for name, tensor in tensors
        if (dtype := _SAFETENSORS_DTYPES.get(tensor["dtype"])) is not None
    }


class _TensorView(NamedTuple):
    storage_key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """Like `offset`, in elements."""

    def to_array(self, storage: np.ndarray) -> np.ndarray:
        strides = [stride * storage.itemsize for stride in self.strides]
        byte_offset = self.offset * storage.itemsize
        array: np.ndarray = np.ndarray(self.shape, storage.dtype, storage, byte_offset, strides)
        if array.size > storage.size and array.dtype.kind != "i":  # position ids are broadcast
            raise ValueError("a tensor is larger than its storage")
        return array


class _StateDictUnpickler(pickle.Unpickler):
    """Loads tensors as `_TensorView`, and records the dtype of each storage."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.storage_dtypes: dict[str, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _TensorView(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_DTYPES:
                return name
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not a tensor")

    def persistent_load(self, reference: Any) -> Any:
        _, storage_type, key, *_ = reference
        self.storage_dtypes[key] = _STORAGE_DTYPES[storage_type]
        return key


def read_pytorch_weights(content: bytes) -> Weights:
    """Return the floating-point tensors of a state dict that `torch.save` wrote."""
    try:
        is_zip = content.startswith(b"PK")
        views, storages = (_read_zip_format if is_zip else _read_legacy_format)(io.BytesIO(content))
        arrays = {name: view.to_array(storages[view.storage_key]) for name, view in views.items()}
    except Exception as error:  # unpickling damaged data can raise any exception type
        raise ValueError(f"pytorch_model.bin is not a PyTorch state dict ({error})") from error
    return {name: _to_float32(array) for name, array in arrays.items() if array.dtype.kind != "i"}


def _read_zip_format(stream: io.BytesIO) -> tuple[dict[str, _TensorView], dict[str, np.ndarray]]:
    """Read the format of PyTorch 1.6 and later: `data.pkl`, and a member for each storage."""
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(stream.getvalue()):
            raise ValueError("its members are compressed")
        root = archive.namelist()[0].partition("/")[0]
        unpickler = _StateDictUnpickler(io.BytesIO(archive.read(f"{root}/data.pkl")))
        views = unpickler.load()
        return views, {
            key: np.frombuffer(archive.read(f"{root}/data/{key}"), dtype)
            for key, dtype in unpickler.storage_dtypes.items()
        }


def _read_legacy_format(stream: io.BytesIO) -> tuple[dict[str, _TensorView], dict[str, np.ndarray]]:
    """Read a header, the state dict, the storage keys, and each storage's length and elements."""
    for _ in range(_LEGACY_HEADER_PICKLE_COUNT):
        _StateDictUnpickler(stream).load()
    unpickler = _StateDictUnpickler(stream)
    views, storages = unpickler.load(), {}
    for key in _StateDictUnpickler(stream).load():
        dtype = np.dtype(unpickler.storage_dtypes[key])
        element_count = int.from_bytes(stream.read(8), "little")
        storages[key] = np.frombuffer(stream.read(element_count * dtype.itemsize), dtype)
    return views, storages
