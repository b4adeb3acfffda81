"""The tables of a queue. docs/formats.md describes the exported fields."""

import pyarrow as pa

from litmine.extraction.schema import MINED_PAPER

PAIR_LISTS = ("pairs", "other_relations")
NOVELTY_COUNT_COLUMNS = {"new": "new_pairs", "known": "known_pairs", "curated": "curated_pairs"}


def _add_novelty(field: pa.Field) -> pa.Field:
    if field.name not in PAIR_LISTS:
        return field
    return field.with_type(pa.list_(pa.struct([*field.type.value_type, ("novelty", pa.string())])))


BACKLOG_PAPER = pa.schema(map(_add_novelty, MINED_PAPER))
"""A mined paper whose pairs have a `novelty`."""
QUEUED_PAPER = pa.schema([("rank", pa.int64()), *BACKLOG_PAPER, ("carried_over", pa.bool_())])

SUMMARY = pa.schema(
    [
        *map(MINED_PAPER.field, "id pmid pmcid doi hash year full_text retracted".split()),
        *map(MINED_PAPER.field, ["score", "evidence_score"]),
        ("pair_count", pa.int32()),
    ]
)
"""The fields of a mined paper that selecting and ranking need."""
BACKLOG = pa.schema(
    [
        *SUMMARY,
        *((name, pa.int32()) for name in NOVELTY_COUNT_COLUMNS.values()),
        ("batch", pa.int32()),
        ("row", pa.int32()),
        ("ranker", pa.string()),
        ("shard", pa.string()),
        ("added", pa.date32()),
        ("added_version", pa.int32()),
        ("withdrawn", pa.bool_()),
        ("decided", pa.bool_()),
    ]
)
"""A row for each paper that ever entered the queue.

`batch` and `row` locate its prediction. `ranker` is the fingerprint of the model that gave `score`,
and `shard` is the corpus shard in which it was last seen. A paper is `withdrawn` while its corpus
has deleted it or does not select it. `decided` is as of this version of the queue.
"""
UPDATED_COLUMNS = ("id", "pmid", "pmcid", "doi", "retracted", "score")
"""The columns of `BACKLOG` that can change without a new prediction, and so override it."""

INTERACTION = pa.schema(
    [
        ("row", pa.int32()),
        ("pair_index", pa.int32()),
        ("in_pairs", pa.bool_()),
        *(
            (f"{side}_{name}", pa.int32() if name == "taxon" else pa.string())
            for side in "ab"
            for name in ("key", "name", "id", "taxon")
        ),
        *((name, pa.string()) for name in ("type", "assertion", "reason")),
        ("score", pa.float64()),
        *((name, pa.list_(pa.string())) for name in ("method_codes", "method_names")),
    ]
)
"""A pair of the paper at `row`. `pair_index` is into its `pairs` or its `other_relations`."""
