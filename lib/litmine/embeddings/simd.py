"""SIMD operations on eight float32 values for Numba, as LLVM vectors, which compile for any CPU.

Auto-vectorization neither keeps a dozen accumulators in registers nor sums six vectors at once, and
the kernels' speed depends on both. Arrays are flat, and `offset` counts elements. Intrinsics are
named after their instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
CACHE_LINE_FLOATS = 16
"""The number of float32 values in a 64-byte cache line."""
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)

kernel = njit(cache=True, nogil=True, error_model="numpy")
inline_kernel = njit(cache=True, nogil=True, error_model="numpy", inline="always")


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOAT_VECTOR)


_vector_type = _VectorType()


def pad_to_lanes(dim: int) -> int:
    return -(-dim // LANES) * LANES


def allocate_aligned_zeros(row_count: int, width: int) -> np.ndarray:
    """Return a float32 matrix of zeros whose first element is aligned to a cache line."""
    buffer = np.zeros(row_count * width + CACHE_LINE_FLOATS, np.float32)
    start = -buffer.ctypes.data // 4 % CACHE_LINE_FLOATS
    return buffer[start : start + row_count * width].reshape(row_count, width)


def _emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), arguments
    )


def _emit_address(
    context: Any, builder: Any, signature: Any, arguments: Any, element_type: Any
) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), element_type.as_pointer())


def _emit_shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, LANES), order))


@intrinsic
def load(_typing_context: Any, array: Any, offset: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _emit_address(context, builder, signature, arguments, _FLOAT_VECTOR), align=4
        )

    return _vector_type(array, types.intp), generate_code


@intrinsic
def store(_typing_context: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2],
            _emit_address(context, builder, signature, arguments, _FLOAT_VECTOR),
            align=4,
        )

    return types.void(array, types.intp, _vector_type), generate_code


@intrinsic
def prefetch(_typing_context: Any, array: Any, offset: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, signature, arguments, ir.IntType(8))
        is_write, locality, is_data_cache = _INT32(1), _INT32(3), _INT32(1)
        _emit_call(
            builder, "llvm.prefetch.p0", ir.VoidType(), address, is_write, locality, is_data_cache
        )

    return types.void(array, types.intp), generate_code


@inline_kernel
def prefetch_row(matrix: np.ndarray, row_offset: int, width: int) -> None:
    """Start loading `matrix[row_offset : row_offset + width]` into the cache."""
    for offset in range(row_offset, row_offset + width, CACHE_LINE_FLOATS):
        prefetch(matrix, offset)


@intrinsic
def splat(_typing_context: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first_lane = builder.insert_element(_FLOAT_VECTOR(ir.Undefined), arguments[0], _INT32(0))
        return _emit_shuffle(builder, first_lane, first_lane, [0] * LANES)

    return _vector_type(types.float32), generate_code


@intrinsic
def fma(_typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`."""
    return _vector_type(a, b, c), lambda _context, builder, _signature, arguments: _emit_call(
        builder, "llvm.fmuladd.v8f32", _FLOAT_VECTOR, *arguments
    )


@intrinsic
def sqrt(_typing_context: Any, a: Any) -> Any:
    return _vector_type(a), lambda _context, builder, _signature, arguments: _emit_call(
        builder, "llvm.sqrt.v8f32", _FLOAT_VECTOR, *arguments
    )


@intrinsic
def clip(_typing_context: Any, a: Any, low: Any, high: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value, minimum, maximum = arguments
        value = builder.select(builder.fcmp_ordered("<", value, minimum), minimum, value)
        return builder.select(builder.fcmp_ordered(">", value, maximum), maximum, value)

    return _vector_type(a, low, high), generate_code


@intrinsic
def sum_lanes(_typing_context: Any, a: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        for step in (4, 2, 1):
            shuffled = _emit_shuffle(builder, value, value, [lane ^ step for lane in range(LANES)])
            value = builder.fadd(value, shuffled)
        return builder.extract_element(value, _INT32(0))

    return types.float32(a), generate_code


@intrinsic
def sum_six_vectors(_typing_context: Any, vectors: Any) -> Any:
    """Return a vector whose first six lanes are the horizontal sums of the six `vectors`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def add_lane_pairs(a: Any, b: Any, left_lanes: list[int], step: int) -> Any:
            right_lanes = [lane + step for lane in left_lanes]
            return builder.fadd(
                _emit_shuffle(builder, a, b, left_lanes), _emit_shuffle(builder, a, b, right_lanes)
            )

        even_lanes = [0, 2, 8, 10, 4, 6, 12, 14]
        operands = cgutils.unpack_tuple(builder, arguments[0])
        ab, cd, ef = (
            add_lane_pairs(operands[index], operands[index + 1], even_lanes, 1)
            for index in (0, 2, 4)
        )
        return add_lane_pairs(
            add_lane_pairs(ab, cd, even_lanes, 1),
            add_lane_pairs(ef, ef, even_lanes, 1),
            [0, 1, 2, 3, 8, 9, 10, 11],
            4,
        )

    return _vector_type(vectors), generate_code


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply_instruction(_typing_context: Any, a: Any, b: Any) -> Any:
        return _vector_type(a, b), lambda _context, builder, _signature, arguments: getattr(
            builder, instruction
        )(*arguments)

    @overload(python_operator)
    def _(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: apply_instruction(a, b)) if a == b == _vector_type else None  # noqa: PLW0108


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
