"""`litmine pairs`: Levy and Goldberg's (word, context) pairs, one file per shard and context bag.

Each arc yields two pairs: `regulate obj_cell` for its head, and the inverse
`cell objI_regulate` for its dependent.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.vocabulary import sum_counts_distributed
from litmine.parallel import INLINE, Engine
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec, File, Input
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.arcs import CollapsedArcs, collapse_arcs
from litmine.syntax.bags import DEFAULT_BAGS_PATH, LabelRules, read_label_rules
from litmine.syntax.pair_store import BagFiles, PairShard
from litmine.syntax.parsed import Parsed, ParsedPartReader, encode_lowercase_words, filter_tokens
from litmine.syntax.settings import PairsSettings

STAGE_VERSION = 1
_MAX_LOCAL_TOKENS = 25_000_000
_ROWS_PER_PARTITION = 3_000_000
_RARE_CONTEXT_COUNT = "dropped.rare_context"


def make_pairs(
    source: PathLike,
    out: PathLike,
    settings: PairsSettings | None = None,
    *,
    labels: PathLike | None = None,
    engine: Engine = INLINE,
) -> Artifact:
    """Extract the (word, context) pairs of the parsed corpus `source`, and commit them to `out`.

    `labels` is a table that maps dependency labels to context bags, replacing the default one.
    """
    settings, parsed = settings or PairsSettings(), Parsed.open(source)
    rules = read_label_rules(labels or DEFAULT_BAGS_PATH)
    rules_input = Input(uri=str(labels or "bags.tsv"), fingerprint=compute_fingerprint(rules))
    setting_values = settings.model_dump(mode="json")
    inputs = [parsed.artifact.to_input(), rules_input]
    transaction = ArtifactTransaction(
        out, BuildSpec("pairs", STAGE_VERSION, setting_values, inputs)
    )
    if up_to_date_artifact := transaction.get_up_to_date_artifact():
        return up_to_date_artifact

    cache = TaskCache(transaction, PairShard)
    key_prefix = (STAGE_VERSION, settings.words, rules_input.fingerprint)
    tasks = {
        compute_fingerprint(key_prefix, reader.part.model_dump()): reader
        for reader in parsed.shards()
    }
    engine = engine.select_for_workload(
        small=parsed.artifact.manifest.counts.get("tokens", 0) < _MAX_LOCAL_TOKENS
    )
    with transaction.time_step("pairs"):
        column = "lemma" if settings.words == "lemmas" else "word"
        extract_pairs = partial(_extract_shard_pairs, transaction.files, rules, column)
        cache.run_tasks(engine, "making pairs", extract_pairs, cache.filter_missing(tasks))
    with transaction.time_step("count"):
        shards = [cache.results[key] for key in tasks]
        row_count = sum(bag.size for shard in shards for bag in shard.bags.values())
        read_counts = partial(_iter_shard_counts, transaction.files)
        store_partition = partial(_store_vocabulary_partition, transaction.files)
        partition_count = row_count // _ROWS_PER_PARTITION + 1
        partitions = sum_counts_distributed(
            engine, shards, read_counts, settings.min_count, partition_count, store_partition
        )
    counts = Counter({"words": 0, "contexts": 0, _RARE_CONTEXT_COUNT: 0})
    for _, partition_counts in partitions:
        counts.update(partition_counts)
    counts[_RARE_CONTEXT_COUNT] += sum(
        count
        for shard in shards
        for name, count in shard.counts.items()
        if name.startswith("pairs.")
    )
    files = sorted((file for file, _ in partitions), key=lambda file: file.path)
    index_file = transaction.files.put_json(
        "vocabulary.json", [file.model_dump() for file in files], None
    )
    return cache.commit(list(tasks), {"vocabulary": index_file}, counts, inventory=files)


def _store_vocabulary_partition(
    blob_store: BlobStore, item_counts: pa.Table
) -> tuple[File, dict[str, int]]:
    """Store a partition of the vocabulary. Return its file and its terms of the manifest's counts.

    Its rare-context term is minus its retained pairs, to which the caller adds all pairs.
    """
    key_fields = pc.split_pattern(item_counts["word"], " ", max_splits=1)
    bags, items = pc.list_element(key_fields, 0), pc.list_element(key_fields, 1)
    table = pa.table({"bag": bags, "word": items, "count": item_counts["count"]})
    context_counts = item_counts["count"].filter(pc.not_equal(bags, "")).to_numpy()
    counts = {"words": len(table) - len(context_counts), "contexts": len(context_counts)}
    return blob_store.put_table("vocabulary.parquet", table), counts | {
        _RARE_CONTEXT_COUNT: -int(context_counts.sum())
    }


def _iter_shard_counts(blob_store: BlobStore, shard: PairShard) -> Iterator[pa.Table]:
    """Yield counts keyed by "BAG ITEM", with an empty bag for words, so one shuffle sums all."""
    for bag, file in {
        "": shard.words,
        **{name: bag_files.contexts for name, bag_files in shard.bags.items()},
    }.items():
        items, counts = blob_store.read_table(file).columns
        yield pa.table({"word": pc.binary_join_element_wise(bag, items, " "), "count": counts})


def _extract_shard_pairs(
    blob_store: BlobStore, rules: LabelRules, column: str, key: str, reader: ParsedPartReader
) -> PairShard:
    trees, _ = reader.read_trees()
    words, word_ids, is_word = encode_lowercase_words(trees, column)
    arcs, text = collapse_arcs(trees, rules), filter_tokens(word_ids, is_word, trees.bounds)
    bags, counts = {}, {f"dropped.{reason}": count for reason, count in arcs.dropped_counts.items()}
    for bag in sorted(set(arcs.bags)):
        pairs, contexts = _build_bag_pairs(arcs, bag, word_ids, words)
        bags[bag] = BagFiles(
            pairs=_store_table(blob_store, f"{bag}.parquet", pairs),
            contexts=_store_table(blob_store, f"{bag}-contexts.parquet", contexts),
            size=len(contexts),
        )
        counts[f"pairs.{bag}"] = len(pairs)
    sentences = pa.ListArray.from_arrays(np.append(0, np.cumsum(text.lengths)), text.tokens)
    return PairShard(
        key=key,
        words=_store_table(blob_store, "words.parquet", text.count_words(words)),
        text=_store_table(blob_store, "text.parquet", pa.table({"words": sentences})),
        bags=bags,
        counts=counts | {"tokens": len(text.tokens)},
    )


def _store_table(blob_store: BlobStore, name: str, table: pa.Table) -> File:
    return blob_store.put_table(name, table, use_dictionary=False, write_statistics=False)


def _build_bag_pairs(
    arcs: CollapsedArcs, bag: str, word_ids: np.ndarray, words: pa.StringArray
) -> tuple[pa.Table, pa.Table]:
    """Return the (word id, context id) pairs of `bag`, and each context's string and count.

    `word_ids` has each token's index into `words`.
    """
    is_in_bag = np.array([name == bag for name in arcs.bags])[arcs.relations]
    heads, dependents, relations = (
        word_ids[arcs.heads[is_in_bag]],
        word_ids[arcs.dependents[is_in_bag]],
        arcs.relations[is_in_bag],
    )
    prefixes = pa.array([f"{name}{suffix}" for name in arcs.relation_names for suffix in ("", "I")])
    # A context is encoded as `prefix_id * len(words) + word_id`.
    prefix_offsets = np.concatenate([2 * relations, 2 * relations + 1]) * len(words)
    contexts = pa.array(prefix_offsets + np.concatenate([dependents, heads])).dictionary_encode()
    prefix_ids, context_word_ids = np.divmod(contexts.dictionary.to_numpy(), len(words))
    context_strings = pc.binary_join_element_wise(
        prefixes.take(prefix_ids), words.take(context_word_ids), "_"
    )
    return (
        pa.table({"word": np.concatenate([heads, dependents]), "context": contexts.indices}),
        pa.table({"context": context_strings, "count": np.bincount(contexts.indices.to_numpy())}),
    )
