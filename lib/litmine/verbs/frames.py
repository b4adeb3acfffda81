"""Each verb's most frequent subcategorization frames, such as `subj#obj#prep`, with examples."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.parallel import Engine, PartitionedTables, partition_rows
from litmine.syntax.arcs import collapse_arcs
from litmine.syntax.bags import DEFAULT_BAGS_PATH, read_label_rules
from litmine.syntax.parsed import Parsed, ParsedPartReader, encode_lowercase_words
from litmine.syntax.trees import Trees, is_verb

_MAX_FRAMES, _MAX_EXAMPLES = 10, 3
FRAME_SLOTS = ("subj", "obj", "comp", "prep", "pcomp", "conj")
"""In the order used in frame names. The subject of a passive counts as the object."""
FRAME_SCHEMA = pa.schema(
    {
        "verb": pa.string(),
        "frame": pa.string(),
        "count": pa.int64(),
        "examples": pa.list_(pa.struct({"document": pa.string(), "text": pa.string()})),
    }
)
_PREFERRED_EXAMPLE_TOKENS = 18
_MIN_DISTRIBUTED_TOKENS = 60_000_000
_PARTITION_COUNT = 16


def find_frames(parsed: Parsed, verbs: Sequence[str], engine: Engine) -> pa.Table:
    token_count = parsed.artifact.manifest.counts.get("tokens", 0)
    map_part, reduce_partition = (
        partial(_count_frames, pa.array(verbs, pa.string())),
        partial(_select_top_frames, verbs),
    )
    tables = engine.select_for_workload(small=token_count < _MIN_DISTRIBUTED_TOKENS).shuffle(
        "finding frames", parsed.shards(), map_part, [], reduce_partition, _PARTITION_COUNT
    )
    sort_keys = [("verb", "ascending"), ("count", "descending"), ("frame", "ascending")]
    return pa.concat_tables([FRAME_SCHEMA.empty_table(), *tables]).sort_by(sort_keys)


def _compute_frame_masks(trees: Trees) -> np.ndarray:
    """Return a bit mask per token of the `FRAME_SLOTS` that its dependents fill."""
    arcs, frames = (
        collapse_arcs(trees, read_label_rules(DEFAULT_BAGS_PATH)),
        np.zeros(len(trees.tokens), np.int64),
    )
    bits = np.array(
        [1 << FRAME_SLOTS.index(bag) if bag in FRAME_SLOTS else 0 for bag in arcs.bags], np.int64
    )
    np.bitwise_or.at(frames, arcs.heads, bits[arcs.relations])
    return frames


def _count_frames(verbs: pa.StringArray, part: ParsedPartReader) -> PartitionedTables:
    """Return up to `_MAX_EXAMPLES` rows per `(verb, frame)`. The first carries the `count`."""
    trees, sentences = part.read_trees()
    (lemmas, lemma_ids, _), (tag_ids, tag_names), frames = (
        encode_lowercase_words(trees, "lemma"),
        trees.get_encoded_column("tag"),
        _compute_frame_masks(trees),
    )
    verb_ids = pc.index_in(lemmas, verbs).fill_null(-1).to_numpy()[lemma_ids]
    rows = np.flatnonzero((verb_ids >= 0) & is_verb(tag_names.to_pylist())[tag_ids] & (frames > 0))
    keys = verb_ids[rows].astype(np.int64) << len(FRAME_SLOTS) | frames[rows]
    sentence_indices = np.searchsorted(trees.bounds, rows, "right") - 1
    length_deviation = np.abs(trees.lengths[sentence_indices] - _PREFERRED_EXAMPLE_TOKENS)
    order = np.lexsort([length_deviation, keys])
    _, group_starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    ranks = np.arange(len(order)) - np.repeat(group_starts, counts)
    example_rows = order[ranks < _MAX_EXAMPLES]
    words = pa.ListArray.from_arrays(trees.bounds, trees.tokens["word"].combine_chunks())
    columns = {
        "key": keys[example_rows],
        "count": np.where(ranks == 0, np.repeat(counts, counts), 0)[ranks < _MAX_EXAMPLES],
        "misfit": length_deviation[example_rows],
        "document": sentences["document"].take(sentence_indices[example_rows]),
        "text": pc.binary_join(
            words.take(sentence_indices[example_rows]).cast(pa.list_(pa.string())), " "
        ),
    }
    return partition_rows(
        pa.table(columns), (keys[example_rows] >> len(FRAME_SLOTS)) % _PARTITION_COUNT
    )


def _select_top_frames(verbs: Sequence[str], _partition: int, occurrences: pa.Table) -> pa.Table:
    ordered = occurrences.sort_by(
        [(name, "ascending") for name in ("key", "misfit", "text", "document")]
    )
    keys, group_starts, group_sizes = np.unique(
        ordered["key"].to_numpy(), return_index=True, return_counts=True
    )
    counts, rows = np.add.reduceat(ordered["count"].to_numpy(), group_starts), []
    for verb_id, key_indices in groupby(
        range(len(keys)), key=lambda index: keys[index] >> len(FRAME_SLOTS)
    ):
        for index in sorted(key_indices, key=lambda index: -counts[index])[:_MAX_FRAMES]:
            best_rows = ordered.slice(
                group_starts[index], min(group_sizes[index], 4 * _MAX_EXAMPLES)
            ).select(["document", "text"])
            examples = list({row["text"]: row for row in best_rows.to_pylist()}.values())[
                :_MAX_EXAMPLES
            ]
            frame = "#".join(slot for bit, slot in enumerate(FRAME_SLOTS) if keys[index] >> bit & 1)
            rows.append(
                {
                    "verb": verbs[verb_id],
                    "frame": frame,
                    "count": counts[index],
                    "examples": examples,
                }
            )
    return pa.Table.from_pylist(rows, FRAME_SCHEMA)
