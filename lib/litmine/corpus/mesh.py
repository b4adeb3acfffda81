"""Resolve MeSH subtrees to descriptors, from any of NLM's tree file formats."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from litmine.errors import InputError
from litmine.sources.chunking import RECORD_CHUNK_BYTES, RecordChunk, split_at_terminators
from litmine.sources.streams import DecompressedStream, open_stream, read_all_text
from litmine.sources.table_reader import parse_rows
from litmine.sources.xml import iter_xml_records, read_prolog
from litmine.store.location import PathLike

_PRESETS = {
    # Burns's 13 subtrees. The paper prints D08 for Carbohydrates and G06 for Genetic Phenomena.
    "molecular": "A11 D05.500 D05.875 D06 D08 D09 D10 D12 D13 D23 D26 G03 G05".split()
}
_TREE_NUMBER = re.compile(r"[A-Z](?:[0-9]{2}(?:\.[0-9]+)*)?")
_DESCRIPTOR_ID = re.compile(r"D[0-9]{6,9}")
_RECORD_END_TAG = b"</DescriptorRecord>"

_TreeNode = tuple[str | None, str, str]
"""`(descriptor_id, name, tree_number)`. A descriptor has one node per tree number."""


def find_subtree_descriptors(roots: Sequence[str], tree_path: PathLike) -> pa.Table:
    """Return the `id` and `name` of each descriptor in the subtrees `roots` of `tree_path`.

    A root is a preset, a tree number, a descriptor id or a descriptor name.
    """
    with open_stream(tree_path) as stream:
        is_xml = ".xml" in stream.name.lower()
        nodes = list(_parse_xml_nodes(stream) if is_xml else _parse_table_nodes(stream))
        if not nodes:
            raise InputError(
                "the file has no MeSH tree numbers. `litmine fetch mesh` downloads them."
            )
    prefixes: tuple[str, ...] = ()
    for root in roots:
        query = root.strip().upper()
        tree_numbers = [
            tree_number
            for descriptor_id, name, tree_number in nodes
            if query in (descriptor_id, name.upper())
        ]
        if _TREE_NUMBER.fullmatch(query) and any(node[2].startswith(query) for node in nodes):
            tree_numbers = [query]
        if not (tree_numbers := _PRESETS.get(query.lower(), tree_numbers)):
            raise InputError(
                f"{tree_path} has no MeSH subtree '{root}'. Pass a tree number, a descriptor id or "
                f"name, or a preset ({', '.join(_PRESETS)})."
            )
        prefixes += tuple(
            tree_number if len(tree_number) == 1 else f"{tree_number}."
            for tree_number in tree_numbers
        )
    descriptors = sorted(
        {
            (name, descriptor_id)
            for descriptor_id, name, tree_number in nodes
            if f"{tree_number}.".startswith(prefixes)
        }
    )
    return pa.table(
        {
            "id": pa.array([descriptor_id for _, descriptor_id in descriptors], pa.string()),
            "name": pa.array([name for name, _ in descriptors], pa.string()),
        }
    )


def _parse_table_nodes(stream: DecompressedStream) -> Iterator[_TreeNode]:
    """Parse `mtrees.bin`, or a table whose rows have a name, a tree number and an optional id."""
    for _, cells in parse_rows(read_all_text(stream)):
        tree_number = next(
            (cell for cell in reversed(cells) if len(cell) > 1 and _TREE_NUMBER.fullmatch(cell)),
            None,
        )
        descriptor_id = next(filter(_DESCRIPTOR_ID.fullmatch, cells), None)
        name = next(
            (cell for cell in cells if cell and cell not in (tree_number, descriptor_id)), None
        )
        if tree_number and name:
            yield descriptor_id, name, tree_number


def _parse_xml_nodes(stream: DecompressedStream) -> Iterator[_TreeNode]:
    """Parse NLM's `desc20NN.xml`."""
    head = stream.read(RECORD_CHUNK_BYTES)
    prolog = read_prolog(head)
    for chunk, is_last in split_at_terminators(head[prolog.end :], stream, (_RECORD_END_TAG,)):
        content, closing_tag, _ = (
            chunk.rpartition(b"</DescriptorRecordSet>") if is_last else (chunk, b">", b"")
        )
        if not closing_tag:
            raise InputError("the file is truncated, or is not MeSH's descriptor XML.")
        for record in iter_xml_records(
            RecordChunk("mesh", stream.name, 0, 1, content), _RECORD_END_TAG
        ):
            name = record.child("DescriptorName").child_value("String")
            for tree_number in record.child("TreeNumberList").children():
                if not (name and tree_number.child_value()):
                    raise InputError("a descriptor has no name or no tree number.")
                yield record.child_value("DescriptorUI"), name, tree_number.child_value()
