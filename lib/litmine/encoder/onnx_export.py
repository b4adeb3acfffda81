"""Export of a fine-tuned encoder as an ONNX graph with int8 weights and fused operators.

The graph scores one unpadded sequence per run. Most activations are quantized with one scale per
tensor, so in a batch a sequence's score would depend on the other sequences.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from litmine.encoder.pretrained import EncoderConfig, Weights
from litmine.encoder.quantized import MAX_TOKENS_KEY

_MAX_QUANTIZED_VALUE = 63
"""AVX2 adds two uint8-by-int8 products in 16 bits, which overflows with weights up to 127."""
_MIN_SCALE = 1e-12
_FUSED_DOMAIN = "com.microsoft"
_OPSETS = {"": 21, _FUSED_DOMAIN: 1}
_IR_VERSION = 10


def _quantize_vectors(matrix: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `(values, scales)`, with one scale for each vector along `axis`."""
    scales = np.abs(matrix).max(axis=axis, keepdims=True) / np.float32(_MAX_QUANTIZED_VALUE)
    scales[scales == 0] = 1
    return np.rint(matrix / scales).astype(np.int8), scales


class _GraphBuilder:
    """Each method appends nodes, and returns the name of their output."""

    def __init__(self, config: EncoderConfig, weights: Weights) -> None:
        self.config, self.weights = config, weights
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """An array in `inputs` becomes a constant."""
        output = f"{operator}{len(self.nodes)}"
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}.{index}")
            if not isinstance(value, str):
                self.initializers.append(numpy_helper.from_array(value, names[-1]))
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _add_product(self, name: str, x: str, *bias: np.ndarray) -> str:
        kernel, scales = _quantize_vectors(self.weights[f"{name}.kernel"], axis=0)
        zero_point = ""  # an omitted input
        return self.add_node(
            "DynamicQuantizeMatMul", x, kernel, scales[0], zero_point, *bias, domain=_FUSED_DOMAIN
        )

    def add_dense(self, name: str, x: str) -> str:
        return self._add_product(name, x, self.weights[f"{name}.bias"])

    def add_token_scaled_dense(self, name: str, x: str) -> str:
        """Like `add_dense`, but quantize `x` with one scale per token.

        In the feed-forward layers, a few tokens have far larger activations than the others. With
        one scale for all tokens, MiniLM's final states have twice the error.
        """
        peaks = self.add_node("ReduceMax", self.add_node("Abs", x), np.array([-1], np.int64))
        scales = self.add_node("Max", peaks, np.array(_MIN_SCALE, np.float32))
        product = self._add_product(name, self.add_node("Div", x, scales))
        return self.add_node(
            "Add", self.add_node("Mul", product, scales), self.weights[f"{name}.bias"]
        )

    def add_residual_norm(self, name: str, x: str, residual: str) -> str:
        parameters = self.weights[f"{name}.gamma"], self.weights[f"{name}.beta"]
        return self.add_node(
            "SkipLayerNormalization",
            x,
            residual,
            *parameters,
            epsilon=self.config.epsilon,
            domain=_FUSED_DOMAIN,
        )

    def add_embeddings(self, max_tokens: int) -> str:
        words, scales = _quantize_vectors(self.weights["words.embeddings"], axis=1)
        values = self.add_node(
            "Cast", self.add_node("Gather", words, "token_ids"), to=TensorProto.FLOAT
        )
        states = self.add_node("Mul", values, self.add_node("Gather", scales, "token_ids"))
        positions = self.add_node(
            "Slice",
            self.weights["positions.embeddings"][None, :max_tokens],
            np.zeros(2, np.int64),
            self.add_node("Shape", "token_ids"),
        )
        return self.add_residual_norm("embedding_norm", states, positions)

    def add_block(self, prefix: str, queries: str, states: str) -> str:
        context = self.add_node(
            "MultiHeadAttention",
            self.add_dense(f"{prefix}.query", queries),
            self.add_dense(f"{prefix}.key", states),
            self.add_dense(f"{prefix}.value", states),
            num_heads=self.config.head_count,
            domain=_FUSED_DOMAIN,
        )
        update = self.add_dense(f"{prefix}.attention_output", context)
        x = self.add_residual_norm(f"{prefix}.attention_norm", update, queries)
        update = self.add_node("Gelu", self.add_token_scaled_dense(f"{prefix}.intermediate", x))
        update = self.add_token_scaled_dense(f"{prefix}.output", update)
        return self.add_residual_norm(f"{prefix}.output_norm", update, x)


def export_classifier(config: EncoderConfig, weights: Weights, max_tokens: int) -> bytes:
    """Return the serialized graph of `build_classifier_network` with `weights`.

    Its inputs are `token_ids`, of shape `(1, token_count)`, and `positions`, of shape
    `(position_count,)`. Its output has the shape `(1, class_count)`.
    """
    builder = _GraphBuilder(config, weights)
    states = builder.add_embeddings(max_tokens)
    for index in range(config.layer_count):
        is_last = index == config.layer_count - 1
        queries = builder.add_node("Gather", states, "positions", axis=1) if is_last else states
        states = builder.add_block(f"layer{index}", queries, states)
    logits = builder.add_node(
        "Gemm", builder.add_node("Flatten", states), weights["head.kernel"], weights["head.bias"]
    )

    def declare_input(name: str, shape: Sequence[int | str]) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.INT32, shape)

    graph = helper.make_graph(
        builder.nodes,
        "encoder",
        [declare_input("token_ids", [1, "tokens"]), declare_input("positions", ["positions"])],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, len(weights["head.bias"])])],
        builder.initializers,
    )
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    helper.set_model_props(model, {MAX_TOKENS_KEY: str(max_tokens)})
    return bytes(model.SerializeToString())
