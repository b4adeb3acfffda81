"""Feature templates, and the hash that maps each feature to an offset in a weight table.

A prediction reads a few token positions, its *slots*. Each attribute of a slot is an *atom* (an
atomic feature), and a template combines up to four atoms into one feature. A feature's hash is the
offset of its weights, one per class, in a flat table.
"""

from collections.abc import Sequence

import numpy as np

from litmine.linear_models.jit import kernel

_MAX_ATOMS = 4
_HASH_MULTIPLIER, _TEMPLATE_MULTIPLIER = (
    np.uint64(0x9E3779B97F4A7C15),
    np.uint64(0xD6E8FEB86659FD93),
)
_TABLE_PADDING = 1024
"""Entries at the end of the table that no feature hashes to, so that all class weights fit."""
MAX_CLASSES = 255


def compile_templates(
    text: str, slots: Sequence[str], attributes: Sequence[str], extras: Sequence[str] = ()
) -> np.ndarray:
    """Compile templates such as `s0.word+q0.tag` to rows of four atom indices and a template id.

    The atoms are each slot's `attributes`, then `extras`, then `bias`, which is always zero.
    """
    atom_names = [*(f"{slot}.{name}" for slot in slots for name in attributes), *extras, "bias"]
    rows = [[atom_names.index(atom) for atom in template.split("+")] for template in text.split()]
    padded = [row + [len(atom_names) - 1] * (_MAX_ATOMS - len(row)) for row in rows]
    return np.array([[*row, template_id] for template_id, row in enumerate(padded, 1)], np.uint16)


@kernel
def gather_atoms(tokens: np.ndarray, slots: np.ndarray, atoms: np.ndarray) -> None:
    """Copy each slot's attributes to `atoms`. An empty slot (-1) reads the last row of `tokens`."""
    attribute_count = tokens.shape[1]
    for slot in range(len(slots)):
        row = tokens[slots[slot]]
        for attribute in range(attribute_count):
            atoms[np.uint64(slot * attribute_count + attribute)] = row[attribute]


@kernel
def hash_features(
    atoms: np.ndarray, templates: np.ndarray, table_size: int, features: np.ndarray
) -> None:
    """Write each template's offset in the weight table to `features`."""
    offset_range = np.uint64(table_size - _TABLE_PADDING)
    for index in range(len(templates)):
        value = np.uint64(templates[index, _MAX_ATOMS]) * _TEMPLATE_MULTIPLIER
        for position in range(_MAX_ATOMS):
            value = (value + atoms[templates[index, position]]) * _HASH_MULTIPLIER
        features[index] = (value >> np.uint64(32)) * offset_range >> np.uint64(32)
