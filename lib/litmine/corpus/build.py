"""Build a corpus. The same function resumes it, refreshes it and changes its selection."""

import logging
from collections import Counter
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.corpus.ingest import ReadFailure, ingest_sources
from litmine.corpus.ingest_log import EMPTY_RANKS, IngestRecord, SourceRanks, assign_sources
from litmine.corpus.live_rows import PreviousVersion, RankedShard, update_live_tables
from litmine.corpus.mesh import find_subtree_descriptors
from litmine.corpus.reader import Corpus, ShardReader, read_shards
from litmine.corpus.schema import SHARDS_SCHEMA, STAGE_VERSION, Shard
from litmine.corpus.selection import Selection
from litmine.corpus.settings import SELECTION_FIELDS, CorpusSettings
from litmine.errors import InputError, LitmineError
from litmine.parallel import INLINE, Engine, map_in_batches
from litmine.sources.input_discovery import find_inputs
from litmine.sources.source_table import SourceTable
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, Input
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction

log = logging.getLogger(__name__)
_MAX_RECORDED_INPUTS = 50
_MAX_REPORTED_FAILURES = 5
_SMALL_SHARD_COUNT = 100


def build_corpus(
    inputs: OneOrMany[PathLike],
    out: PathLike,
    settings: CorpusSettings | None = None,
    *,
    engine: Engine = INLINE,
    today: date | None = None,
) -> Corpus:
    """Build or refresh the corpus of `inputs` in `out`, reading only new and changed files."""
    inputs = to_nonempty_list(inputs, "inputs")
    previous = Artifact.open_if_exists(out)
    base_version = previous.manifest.version if previous else 0
    requested_settings = settings or CorpusSettings()
    settings = _inherit_selection(requested_settings, previous)
    sources, skipped_file_counts = find_inputs(inputs)
    ranks = SourceRanks.from_sources(sources)
    inputs_fingerprint = ranks.compute_order_fingerprint()
    manifest_inputs = [
        Input(uri=Location.from_path(path).uri, fingerprint=inputs_fingerprint)
        for path in inputs[:_MAX_RECORDED_INPUTS]
    ]
    # An inherited MeSH selection keeps its descriptors, so it needs no tree file.
    inherited_mesh = previous if settings.mesh and not requested_settings.mesh_tree else None
    mesh_tree_file = None if inherited_mesh else _find_mesh_tree_file(settings)
    if inherited_mesh:
        manifest_inputs.append(inherited_mesh.manifest.inputs[-1])
    elif mesh_tree_file:
        manifest_inputs.append(fingerprint_file_input(mesh_tree_file))
    build_spec = BuildSpec(
        "corpus",
        STAGE_VERSION,
        settings.model_dump(mode="json"),
        manifest_inputs,
        unkeyed_settings=("max_drop",),
    )
    transaction = ArtifactTransaction(out, build_spec, base_version=base_version)
    if (
        current := transaction.get_up_to_date_artifact()
    ) and "damaged" not in current.manifest.files:
        return Corpus.open(current)
    descriptors = inherited_mesh.table("mesh") if inherited_mesh else None
    if mesh_tree_file:
        descriptors = find_subtree_descriptors(settings.mesh, mesh_tree_file)
    selection = Selection(settings, descriptors)

    with transaction.time_step("read"):
        cache = TaskCache(transaction, IngestRecord)
        assignment, read_file_count, failures = _ingest_missing_sources(
            transaction, cache, sources, ranks, engine
        )
    if failures and not (settings.skip_damaged and assignment):
        raise InputError(_format_failures(failures, has_saved_files=bool(assignment)))
    for failure in failures:
        log.warning("Skipped %s", failure.cause)

    previous_shards = (
        {shard.id: shard for shard in read_shards(transaction.previous)}
        if transaction.previous
        else {}
    )
    with transaction.time_step("resolve"):
        ranked_shards = _rank_shards(cache.results, assignment, previous_shards)
        today = today or datetime.now(UTC).date()
        epoch_day = (today - date(1970, 1, 1)).days
        previous_version = None
        if transaction.previous and _is_append_only(transaction.previous, cache, assignment, ranks):
            previous_version = PreviousVersion(
                previous_shards, transaction.previous.manifest.counts
            )
        shards, counts = update_live_tables(
            ranked_shards, transaction.files, epoch_day, engine, previous_version
        )
        shards = [
            shard
            for shard, ranked_shard in zip(shards, ranked_shards, strict=True)
            if ranked_shard.ranks
        ]
    _check_max_drop(counts, transaction, settings)
    with transaction.time_step("select"):
        shards = _update_shard_counts(shards, previous_shards, selection, transaction, engine)

    for record_key, assigned_ranks in assignment.items():
        record = cache.results[record_key]
        for file_key, skipped_counts in record.skipped.items():
            skipped_file_counts.update(skipped_counts if file_key in assigned_ranks.keys else {})
    counts.update({"files": len(sources), "refresh.files_read": read_file_count, "documents": 0})
    for reason, count in skipped_file_counts.items():  # "skipped_records.*" has its own prefix
        counts[reason if "." in reason else f"skipped_files.{reason}"] += count
    for shard in shards:
        counts.update(shard.counts)
    if not counts["live_documents"] and not transaction.previous:
        raise InputError(f"{', '.join(map(str, inputs[:3]))}: no documents were found.")
    if not counts["documents"]:
        log.warning("The selection excludes every document. See the unselected.* counts.")

    shard_rows = [shard.model_dump() for shard in shards]
    tables = {
        "shards": pa.Table.from_pylist(shard_rows, SHARDS_SCHEMA),
        "mesh": selection.descriptors,
    }
    if failures:
        tables["damaged"] = pa.Table.from_pylist([failure._asdict() for failure in failures])
        counts["skipped_files.damaged"] = len(failures)
    artifact = transaction.commit(
        {
            name: transaction.files.put_table(f"{name}.parquet", table)
            for name, table in tables.items()
            if table is not None
        },
        counts=dict(sorted(counts.items(), key=lambda item: ("." in item[0], item[0]))),
        state={"refreshed": today.isoformat()},
        inventory=[
            *cache.get_record_files(assignment),
            *(file for shard in shards for file in shard.files),
        ],
    )
    return Corpus(artifact, selection)


def _inherit_selection(settings: CorpusSettings, previous: Artifact | None) -> CorpusSettings:
    """Return `settings`, with `previous`'s value for each selection field that is not given."""
    if settings.reset_selection or not previous or previous.manifest.kind != "corpus":
        return settings
    previous_settings = CorpusSettings(**previous.manifest.settings)
    inherited_values = {
        name: value
        for name in SELECTION_FIELDS
        if name not in settings.model_fields_set
        and (value := getattr(previous_settings, name)) != getattr(settings, name)
    }
    if inherited_values:
        log.info(
            "Keeping the corpus's %s. --reset-selection drops them", ", ".join(inherited_values)
        )
    return settings.model_copy(update=inherited_values)


def _find_mesh_tree_file(settings: CorpusSettings) -> PathLike | None:
    """Return the MeSH tree file that the selection needs: in a mirror, the latest year's."""
    if not (settings.mesh and settings.mesh_tree):
        return None
    if mirror := Artifact.open_if_exists(settings.mesh_tree):
        tree_files = [
            file_stat.location
            for file_stat in mirror.root.iter_files()
            if file_stat.location.name.startswith("desc")
        ]
        return max(tree_files, default=settings.mesh_tree)
    return settings.mesh_tree


def _ingest_missing_sources(
    transaction: ArtifactTransaction,
    cache: TaskCache[IngestRecord],
    sources: SourceTable,
    ranks: SourceRanks,
    engine: Engine,
) -> tuple[dict[str, SourceRanks], int, list[ReadFailure]]:
    """Return the sources of each record, the number of files read, and the unreadable files."""
    assignment = assign_sources(cache, ranks)
    is_unread = np.ones(len(sources), bool)
    for assigned_ranks in assignment.values():
        is_unread[assigned_ranks.ranks] = False
    if not (missing_sources := sources.select_rows(np.flatnonzero(is_unread))):
        return assignment, 0, []
    log.info("Reading %s of %s files", f"{len(missing_sources):,}", f"{len(sources):,}")
    failures = ingest_sources(missing_sources, transaction.files, cache, engine)
    return assign_sources(cache, ranks), len(missing_sources) - len(failures), failures


def _is_append_only(
    previous: Artifact,
    cache: TaskCache[IngestRecord],
    assignment: dict[str, SourceRanks],
    ranks: SourceRanks,
) -> bool:
    """Return whether `previous`'s input files are unchanged, in order, and keep their shards."""
    # Records of concurrent runs can overlap, so one may lose all of its sources to another.
    if not cache.committed_keys <= assignment.keys():
        return False
    records = (cache.results[key] for key in cache.committed_keys)
    committed_source_keys = np.fromiter(
        (key for record in records for key in record.sources), np.int64
    )
    return (
        ranks.compute_order_fingerprint(np.isin(ranks.keys, committed_source_keys))
        == previous.manifest.inputs[0].fingerprint
    )


def _format_failures(failures: list[ReadFailure], *, has_saved_files: bool) -> str:
    lines = [failure.cause for failure in failures[:_MAX_REPORTED_FAILURES]]
    if len(failures) > _MAX_REPORTED_FAILURES:
        lines.append(f"...and {len(failures) - _MAX_REPORTED_FAILURES:,} more damaged files.")
    if has_saved_files:
        lines.append("The other files are saved. Fix these and run again, or add --skip-damaged.")
    return "\n".join(lines)


def _rank_shards(
    records: dict[str, IngestRecord],
    assignment: dict[str, SourceRanks],
    previous_shards: dict[str, Shard],
) -> list[RankedShard]:
    """Return the shards in input order, then the removed shards that still have live rows."""
    ranked_shards: dict[str, RankedShard] = {}
    for key in sorted(
        assignment, key=lambda key: (assignment[key].ranks.min(), records[key].piece)
    ):
        for shard in records[key].shards:
            # Two runs that grouped files differently can still have written an identical shard.
            shard_ranks = (
                ranked_shards[shard.id].ranks | assignment[key]
                if shard.id in ranked_shards
                else assignment[key]
            )
            ranked_shards[shard.id] = RankedShard(previous_shards.get(shard.id, shard), shard_ranks)
    removed_shards = [
        shard for shard in previous_shards.values() if shard.id not in ranked_shards and shard.live
    ]
    return [*ranked_shards.values(), *(RankedShard(shard, EMPTY_RANKS) for shard in removed_shards)]


def _check_max_drop(
    counts: Counter[str], transaction: ArtifactTransaction, settings: CorpusSettings
) -> None:
    """Raise if the refresh removes more than the fraction `settings.max_drop` of the documents."""
    previous_count = (
        transaction.previous.manifest.counts.get("live_documents", 0) if transaction.previous else 0
    )
    if (removed_count := counts["refresh.removed"]) > settings.max_drop * previous_count:
        raise LitmineError(
            f"This refresh would remove {removed_count:,} of the {previous_count:,} documents in "
            f"{transaction.root} ({removed_count / previous_count:.1%}): they are deleted, or "
            "their files are no longer among the inputs. Nothing was changed. If that is "
            "intended, add --max-drop 1."
        )


def _update_shard_counts(
    shards: list[Shard],
    previous_shards: dict[str, Shard],
    selection: Selection,
    transaction: ArtifactTransaction,
    engine: Engine,
) -> list[Shard]:
    """Return `shards`, with new counts for those whose live rows or selection have changed."""
    if not transaction.previous or Corpus.open(transaction.previous).selection != selection:
        previous_shards = {}
    stale_shards = [
        shard for shard in shards if shard.live and shard != previous_shards.get(shard.id)
    ]
    readers = [ShardReader(transaction.files, shard, selection) for shard in stale_shards]
    engine = engine.select_for_workload(small=len(stale_shards) < _SMALL_SHARD_COUNT)
    results = map_in_batches(engine, "counting", ShardReader.compute_counts, readers)
    counts_by_shard_id = {
        shard.id: dict(shard_counts)
        for shard, shard_counts in zip(stale_shards, results, strict=True)
    }
    return [
        shard.model_copy(
            update={"counts": counts_by_shard_id.get(shard.id, shard.counts if shard.live else {})}
        )
        for shard in shards
    ]
