import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from litmine.linear_models.feature_hashing import (
    MAX_CLASSES,
    compile_templates,
    gather_atoms,
    hash_features,
)

TEMPLATES = compile_templates("bias a.word b.tag+a.word gap", "ab", ["word", "tag"], ["gap"])


def test_compile_templates_pads_atom_indices_and_appends_template_id():
    assert TEMPLATES.tolist() == [
        [5, 5, 5, 5, 1],
        [0, 5, 5, 5, 2],
        [3, 0, 5, 5, 3],
        [4, 5, 5, 5, 4],
    ]


def test_gather_atoms_reads_last_row_for_empty_slot():
    tokens, atoms = np.array([[1, 2], [3, 4], [8, 9]], np.uint64), np.zeros(5, np.uint64)
    gather_atoms(tokens, np.array([1, -1]), atoms)
    assert atoms.tolist() == [3, 4, 8, 9, 0]


@given(st.lists(st.integers(0, 2**64 - 1), min_size=5, max_size=5), st.integers(11, 24))
def test_hash_features_matches_python_integer_arithmetic(values, size_bits):
    atoms, table_size, expected = [*values, 0], 1 << size_bits, []
    for *atom_indices, template_id in TEMPLATES.tolist():
        value = template_id * 0xD6E8FEB86659FD93
        for index in atom_indices:
            value = (value + atoms[index]) * 0x9E3779B97F4A7C15 % 2**64
        expected.append((value >> 32) * (table_size - 1024) >> 32)
    feature_ids = np.empty(len(TEMPLATES), np.uint32)
    hash_features(np.array(atoms, np.uint64), TEMPLATES, table_size, feature_ids)
    assert feature_ids.tolist() == expected
    assert feature_ids.max() + MAX_CLASSES <= table_size
