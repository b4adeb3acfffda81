"""`litmine parse`: incremental dependency parsing, of only the passages not yet parsed."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.corpus.lookup import find_corpus
from litmine.corpus.reader import ShardReader
from litmine.parallel import INLINE, Engine
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.conllu import find_treebanks, iter_conllu_batches
from litmine.syntax.parsed import ParsedPart, ParsedShard, store_parsed_part
from litmine.syntax.parser_loader import ParserReference
from litmine.syntax.settings import DEFAULT_PARSER
from litmine.syntax.trees import Trees

STAGE_VERSION = 1
_MAX_LOCAL_TOKENS = 20_000_000
"""Below this, local threads beat Spark, which parallelizes more of the work but has to start."""
_MAX_LOCAL_BYTES = 20 << 20


def parse(
    source: OneOrMany[PathLike],
    out: PathLike,
    *,
    parser: PathLike = DEFAULT_PARSER,
    engine: Engine = INLINE,
) -> Artifact:
    """Parse the corpus `source` with `parser`, or import the CoNLL-U files that `source` names."""
    paths = to_nonempty_list(source, "source")
    if (corpus := find_corpus(paths)) is None:
        return _import_treebanks(find_treebanks(paths), out, engine)
    parser_reference = ParserReference.from_uri(parser)
    inputs = [corpus.artifact.to_input(), parser_reference.input]
    transaction = ArtifactTransaction(out, BuildSpec("parsed", STAGE_VERSION, {}, inputs))
    if up_to_date_artifact := transaction.get_up_to_date_artifact():
        return up_to_date_artifact

    cache = TaskCache(transaction, ParsedShard)
    # A shard's latest result includes all parts of its earlier results, so the longest is kept.
    cached_parts = {
        result.origin: result.parts
        for result in sorted(cache.results.values(), key=lambda result: len(result.parts))
    }
    tasks, estimated_tokens = {}, 0
    for shard in corpus.shards():
        origin = compute_fingerprint(
            STAGE_VERSION, shard.shard.id, parser_reference.input.fingerprint
        )
        tasks[compute_fingerprint(origin, shard.state_fingerprint)] = (
            shard,
            origin,
            cached_parts.get(origin, []),
        )
        estimated_tokens += shard.counts["tokens"] // (20 if origin in cached_parts else 1)
    engine = engine.select_for_workload(
        small=estimated_tokens * (75 if parser_reference.is_spacy else 1) < _MAX_LOCAL_TOKENS
    )
    cached_token_files = {part.tokens for parts in cached_parts.values() for part in parts}
    with transaction.time_step("parse"):
        parse_shard = partial(
            _parse_shard, transaction.files, parser_reference, engine.threads_per_task
        )
        results = cache.run_tasks(engine, "parsing", parse_shard, cache.filter_missing(tasks))
    new_parts = [
        part for result in results for part in result.parts if part.tokens not in cached_token_files
    ]
    return cache.commit(
        list(tasks), counts={"newly_parsed_tokens": sum(part.size for part in new_parts)}
    )


def _parse_shard(
    blob_store: BlobStore,
    parser: ParserReference,
    thread_count: int,
    key: str,
    task: tuple[ShardReader, str, list[ParsedPart]],
) -> ParsedShard:
    """Parse the live passages that no cached part has, and update each part's dropped passages."""
    shard, origin, cached_parts = task
    passages = shard.read_tokenized_passages()
    live_indices = passages["passage"].to_numpy()
    parts, is_unparsed = [], np.ones(len(live_indices), bool)
    for part in cached_parts:
        parsed_indices = np.unique(
            blob_store.read_table(part.sentences, ["passage"])["passage"].to_numpy()
        )
        dropped_indices = np.setdiff1d(parsed_indices, live_indices)
        dropped_file = (
            blob_store.put_array("dropped.npy", dropped_indices) if len(dropped_indices) else None
        )
        parts.append(part.model_copy(update={"dropped": dropped_file}))
        is_unparsed &= ~np.isin(live_indices, parsed_indices)
    unparsed = passages.filter(is_unparsed)
    if len(word_ids := pc.list_flatten(unparsed["tokens"]).combine_chunks().dictionary_encode()):
        words = pa.DictionaryArray.from_arrays(
            word_ids.indices, shard.read_words().take(word_ids.dictionary)
        )
        passage_rows = pc.list_parent_indices(unparsed["sentence_lengths"]).to_numpy()
        sentence_lengths = pc.list_flatten(unparsed["sentence_lengths"]).to_numpy()
        trees = parser.load_parser().parse(words, sentence_lengths, thread_count)
        parts.append(
            store_parsed_part(
                blob_store,
                trees,
                unparsed["id"].take(passage_rows),
                unparsed["passage"].to_numpy()[passage_rows],
            )
        )
    counts = {name: shard.counts[name] for name in ("documents", "sentences", "tokens")}
    return ParsedShard(key=key, origin=origin, parts=parts, counts=counts)


def _import_treebanks(treebanks: list[Location], out: PathLike, engine: Engine) -> Artifact:
    inputs = [fingerprint_file_input(file) for file in treebanks]
    transaction = ArtifactTransaction(out, BuildSpec("parsed", STAGE_VERSION, {}, inputs))
    if up_to_date_artifact := transaction.get_up_to_date_artifact():
        return up_to_date_artifact
    cache = TaskCache(transaction, ParsedShard)
    tasks = {
        compute_fingerprint(STAGE_VERSION, item.uri, item.fingerprint): Location(item.uri)
        for item in inputs
    }
    pending_tasks = cache.filter_missing(tasks)
    byte_count = sum(stat.size for stat in map(Location.stat, pending_tasks.values()) if stat)
    with transaction.time_step("read"):
        import_file = partial(_import_treebank_file, transaction.files)
        engine = engine.select_for_workload(small=byte_count < _MAX_LOCAL_BYTES)
        cache.run_tasks(engine, "reading", import_file, pending_tasks)
    return cache.commit(list(tasks))


def _import_treebank_file(blob_store: BlobStore, key: str, treebank: Location) -> ParsedShard:
    parts, distinct_ids, counts = [], set[str](), {"sentences": 0, "tokens": 0}
    for sentences in iter_conllu_batches(treebank):
        trees = Trees.from_sentences([sentence.tokens for sentence in sentences])
        document_ids = [sentence.document for sentence in sentences]
        parts.append(
            store_parsed_part(
                blob_store, trees, pa.array(document_ids), np.zeros(len(document_ids))
            )
        )
        distinct_ids.update(document_ids)
        counts["sentences"] += len(sentences)
        counts["tokens"] += len(trees.tokens)
    return ParsedShard(
        key=key, origin=key, parts=parts, counts={"documents": len(distinct_ids), **counts}
    )
