"""A GPU emulator that interprets the PTX to which the kernels compile for an H100.

Each instruction is one NumPy operation over the threads of all warps that have reached it. It
detects wrong arithmetic, out-of-bounds addresses and lost updates, and models no timing or caches.
"""

import operator
import re
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numba import cuda
from numba.cuda.typing.typeof import typeof

from litmine.embeddings.cuda import device, kernels

COMPUTE_CAPABILITY = 9, 0
OFFSET_BITS = 40
"""An address is the index of an array, followed by a byte offset of this many bits."""
PTX_DTYPES = {"pred": np.dtype(bool)} | {
    f"{ptx_code}{bits}": np.dtype(f"{numpy_code}{bits // 8}")
    for ptx_code, numpy_code in zip("subf", "iuuf", strict=True)
    for bits in (32, 64)
}
REGISTER_DTYPES = {"p": bool, "r": np.uint32, "rd": np.uint64, "f": np.float32, "fd": np.float64}
OPERATIONS = {
    **{
        name: getattr(operator, name)
        for name in "add sub mul neg abs xor eq ne lt le gt ge".split()
    },
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "rem": np.fmod,
    "min": np.fmin,
    "max": np.fmax,
    "ex2": np.exp2,
    "lg2": np.log2,
    "rcp": np.reciprocal,
    "div": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "shl": lambda a, b: a << b.astype(a.dtype),
    "shr": lambda a, b: a >> b.astype(a.dtype),
    "selp": lambda a, b, predicate: np.where(predicate, a, b),
    **dict.fromkeys(["mov", "cvt", "cvta"], lambda a: a),
}


def cast_values(values, dtype):
    """Reinterpret `values` as `dtype`, or convert them if its size differs. Keep predicates."""
    if values.dtype == bool:
        return values
    return values.view(dtype) if values.itemsize == dtype.itemsize else values.astype(dtype)


def compile_ptx(kernel, arguments):
    return _compile_signature(kernel, tuple(map(typeof, arguments)))


@cache
def _compile_signature(kernel, signature):
    h100 = SimpleNamespace(compute_capability=COMPUTE_CAPABILITY)
    with patch("numba.cuda.dispatcher.get_current_device", lambda: h100):
        options = {"fastmath": kernel.targetoptions["fastmath"], "device": False, "abi": "numba"}
        return cuda.compile(
            kernel.py_func, signature, cc=COMPUTE_CAPABILITY, output="ptx", **options
        )[0]


class PtxInterpreter:
    """One launch of the kernel in `ptx`, with one warp per block."""

    def __init__(self, ptx, warp_count, arguments):
        self.arrays, self.threads = [None], np.arange(warp_count * 32)
        self.parameters = list(self._flatten_argument(arguments))
        self.registers = {
            "%laneid": np.uint32(self.threads % 32),
            "%ctaid.x": np.uint32(self.threads // 32),
        }
        body = re.sub(r"//.*|\.(reg|pragma).*|[{}]", "", ptx[ptx.index("\n{") :])
        self.instructions, self.labels = [], {}
        statements = re.findall(r"(\$\w+):|(@\S+ )?([\w.]+)([^;]*);", body)
        for label, guard, opcode, operands in statements:
            if label:
                self.labels[label] = len(self.instructions)
            else:
                self.instructions.append(
                    (guard.strip(), opcode.split("."), operands.replace(",", "").split())
                )

    def _flatten_argument(self, value):
        """Yield the scalar parameters that represent `value` in Numba's calling convention."""
        if isinstance(value, tuple):
            for item in value:
                yield from self._flatten_argument(item)
        elif isinstance(value, np.ndarray):
            self.arrays.append(value.reshape(-1))
            address = len(self.arrays) - 1 << OFFSET_BITS
            yield from (0, 0, value.size, value.itemsize, address, *value.shape, *value.strides)
        else:
            yield int(value)

    def run_kernel(self):
        """Always run the threads with the lowest program counter, so that branches reconverge."""
        threads_by_pc, branch_targets = {0: self.threads}, set(self.labels.values())
        while threads_by_pc:
            threads = np.sort(threads_by_pc.pop(pc := min(threads_by_pc)))
            while True:
                guard, opcode, operands = self.instructions[pc]
                pc += 1
                if opcode[0] in ("bra", "ret") or pc in branch_targets:
                    break
                assert not guard
                self._execute_instruction(opcode, operands, threads)
            is_taken = np.full(len(threads), opcode[0] in ("bra", "ret"))
            if not is_taken.any():
                self._execute_instruction(opcode, operands, threads)
            elif guard:
                is_taken = self.registers[guard.lstrip("@!")][threads] != ("!" in guard)
            target_pc = self.labels[operands[0]] if opcode[0] == "bra" else None
            for next_pc, subset in ((target_pc, threads[is_taken]), (pc, threads[~is_taken])):
                if next_pc is not None and len(subset):
                    queued_threads = threads_by_pc.get(next_pc, subset[:0])
                    threads_by_pc[next_pc] = np.append(queued_threads, subset)

    def _get_register(self, name):
        if name not in self.registers:
            dtype = REGISTER_DTYPES[name.strip("%0123456789")]
            self.registers[name] = np.zeros(len(self.threads), dtype)
        return self.registers[name]

    def _read_operand(self, operand, dtype, threads):
        if operand.startswith("%"):
            return cast_values(self._get_register(operand)[threads], dtype)
        bits = int(operand[2:], 16) if operand[:2] in ("0f", "0d") else int(operand)
        return cast_values(np.array([bits % 2**64], np.uint64).astype(f"u{dtype.itemsize}"), dtype)

    def _resolve_address(self, operand, dtype, threads):
        """Return `(array, indices)` for a memory operand such as `[%rd1+4]`."""
        register, _, offset = operand.strip("[]").partition("+")
        addresses = self._read_operand(register, PTX_DTYPES["s64"], threads) + int(offset or 0)
        array_index = addresses[0] >> OFFSET_BITS
        indices, misalignments = divmod(addresses - (array_index << OFFSET_BITS), dtype.itemsize)
        assert indices.min() >= 0
        assert not misalignments.any()
        return self.arrays[array_index].view(dtype), indices

    def _execute_instruction(self, opcode, operands, threads):
        dtype, (destination, *sources) = PTX_DTYPES[opcode[-1]], operands
        if opcode[:2] == ["ld", "param"]:
            parameter = self.parameters[int(sources[0].strip("]").split("_")[-1])]
            result = self._read_operand(str(parameter), dtype, threads)
        elif opcode[0] == "ld":
            result = operator.getitem(*self._resolve_address(sources[0], dtype, threads))
        elif opcode[0] == "st":
            return operator.setitem(
                *self._resolve_address(destination, dtype, threads),
                self._read_operand(sources[0], dtype, threads),
            )
        elif opcode[:3] == ["atom", "global", "add"]:
            array, indices = self._resolve_address(sources[0], dtype, threads)
            addends = np.broadcast_to(self._read_operand(sources[1], dtype, threads), len(threads))
            # The returned values are correct only if all threads add to one address.
            result = array[indices] + np.cumsum(addends, dtype=dtype) - addends
            np.add.at(array, indices, addends)
        elif opcode[0] == "shfl":
            assert (np.bincount(threads // 32) % 32 == 0).all(), "all 32 lanes must execute shfl"
            lane = self._read_operand(sources[1], dtype, threads)
            source_threads = {"bfly": threads ^ lane, "idx": threads // 32 * 32 + lane}[opcode[2]]
            destination = destination.split("|")[0]
            result = self._read_operand(sources[0], dtype, source_threads)
        else:
            values = [self._read_operand(operand, dtype, threads) for operand in sources]
            if opcode[1] in ("hi", "wide"):
                product = values[0].astype(object) * values[1].astype(object)
                shift = 8 * dtype.itemsize * (opcode[1] == "hi")
                result = (product >> shift).astype(f"{dtype.kind}8")
            else:
                with np.errstate(all="ignore"):
                    result = OPERATIONS[opcode[opcode[0] == "setp"]](*values)
            if opcode[0] == "cvt":
                result = result.astype(PTX_DTYPES[opcode[-2]])
        register = self._get_register(destination)
        return operator.setitem(register, threads, cast_values(result, register.dtype))


class EmulatedDeviceArray(np.ndarray):
    def copy_to_host(self, array=None, stream=None):
        array = np.empty(self.shape, self.dtype) if array is None else array
        array[:] = self
        return array


class EmulatedKernel:
    def __init__(self, kernel):
        self.kernel = kernel

    def __getitem__(self, launch_config):
        def launch_kernel(*arguments):
            assert launch_config[1] == 32
            ptx = compile_ptx(self.kernel, arguments)
            PtxInterpreter(ptx, launch_config[0], arguments).run_kernel()

        return launch_kernel


@contextmanager
def emulate_gpu(free_bytes=80e9):
    """Make `CudaDevice` use the emulator inside the `with` block."""
    build_kernel, memory_info = kernels.build_kernel, SimpleNamespace(free=free_bytes)
    driver = SimpleNamespace(
        is_available=lambda: True,
        get_current_device=lambda: SimpleNamespace(name="emulator"),
        current_context=lambda: SimpleNamespace(get_memory_info=lambda: memory_info),
        per_thread_default_stream=lambda: SimpleNamespace(synchronize=lambda: None),
        to_device=lambda array, stream: array.copy().view(EmulatedDeviceArray),
    )

    def build_emulated_kernel(*args, **kwargs):
        return EmulatedKernel(build_kernel(*args, **kwargs))

    with (
        patch.object(device, "cuda", driver),
        patch.object(kernels, "build_kernel", build_emulated_kernel),
    ):
        yield
