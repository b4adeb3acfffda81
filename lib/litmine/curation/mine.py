"""`litmine mine`: add a corpus's new and changed papers to a backlog, and list its queue."""

import logging
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.corpus.build import build_corpus
from litmine.corpus.lookup import QUEUE_CORPUS_DIRECTORY, find_corpus
from litmine.corpus.reader import ID_COLUMNS, Corpus
from litmine.corpus.settings import CorpusSettings
from litmine.curation.backlog_update import BacklogUpdate
from litmine.curation.corpus_scan import scan_corpus
from litmine.curation.exclusions import Exclusions
from litmine.curation.mining_tasks import STAGE_VERSION
from litmine.curation.novelty import KnownPairs
from litmine.curation.paper_matching import contains_papers
from litmine.curation.queue import Queue, build_ranking, select_papers
from litmine.curation.report.page import publish_report
from litmine.curation.schema import NOVELTY_COUNT_COLUMNS
from litmine.curation.settings import MineSettings
from litmine.errors import InputError
from litmine.extraction.extractor import load_extractor
from litmine.extraction.models import ModelSelection
from litmine.ledger.log import Ledger
from litmine.parallel import INLINE, Engine
from litmine.sources.input_discovery import find_files
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, File, Input, tag_inputs_with_role
from litmine.store.pins import add_pins, remove_pins
from litmine.store.transaction import ArtifactTransaction

log = logging.getLogger(__name__)
_SKIPPED_PREFIXES = ("skipped_files.", "skipped_records.")
_RETRACTIONS_SCHEMA = pa.schema({"id": pa.string(), "title": pa.string()})


class _Inputs(NamedTuple):
    corpus: Corpus
    models: ModelSelection
    ledgers: list[Artifact]
    exclusion_files: list[Input]
    known_files: list[Input]


def mine(
    inputs: OneOrMany[PathLike],
    out: PathLike,
    settings: MineSettings | None = None,
    *,
    models: OneOrMany[PathLike] = (),
    proteins: OneOrMany[PathLike] = (),
    exclude: OneOrMany[PathLike] = (),
    known: OneOrMany[PathLike] = (),
    engine: Engine = INLINE,
) -> Queue:
    """Mine a corpus or literature files into the backlog at `out`, and return its queue.

    `exclude` takes ledgers, decision tables, lists of ids and MITAB. `known` takes MITAB.
    """
    sources, settings = to_nonempty_list(inputs, "inputs"), settings or MineSettings()
    # This claims `out` for a queue, before a corpus is written below it.
    claim = ArtifactTransaction(out, BuildSpec("queue", STAGE_VERSION, {}, []))
    state = claim.previous.manifest.state if claim.previous else {}
    pinned_models = state.get("models", ()) if settings.follow else ()
    selection = ModelSelection.from_uris(
        to_list(models), to_list(proteins), settings.taxon, pinned_models
    )
    ledgers, exclusion_files = _open_exclusions(to_list(exclude), state, settings)
    known_files = [*map(fingerprint_file_input, find_files(to_list(known)))] or [
        Input(uri=uri, fingerprint=fingerprint)
        for uri, fingerprint in state.get("known", {}).items()
    ]
    if (settings.novelty or settings.order == "novelty") and not known_files:
        raise InputError("--novelty and --order novelty need --known FILE, a team's own MITAB.")
    corpus = find_corpus(sources) or build_corpus(
        sources, claim.root / QUEUE_CORPUS_DIRECTORY, CorpusSettings(max_drop=1), engine=engine
    )
    manifest_inputs = [
        corpus.artifact.to_input(),
        *selection.inputs,
        *filter(None, [selection.ranker]),
        *(ledger.to_input() for ledger in ledgers),
        *exclusion_files,
        *tag_inputs_with_role("known", known_files),
    ]
    transaction = ArtifactTransaction(
        out,
        BuildSpec("queue", STAGE_VERSION, settings.model_dump(mode="json"), manifest_inputs),
        base_version=claim.previous.manifest.version if claim.previous else 0,
    )
    skipped_counts = _report_skipped_files(corpus, claim.root)
    if not (artifact := transaction.get_up_to_date_artifact()):
        add_pins(selection.names, claim.root)
        run_inputs = _Inputs(corpus, selection, ledgers, exclusion_files, known_files)
        artifact = _update_queue(transaction, run_inputs, settings, skipped_counts, engine)
        remove_pins({*state.get("models", ())} - {*selection.names}, claim.root)
    publish_report(queue := Queue(artifact))
    return queue


def _open_exclusions(
    paths: Sequence[PathLike], state: dict[str, Any], settings: MineSettings
) -> tuple[list[Artifact], list[Input]]:
    """Return the ledgers and the other files in `paths`. With no ledger, those of `state` apply."""
    artifacts = {path: Artifact.open_if_exists(path) for path in paths}
    ledgers = [Artifact.open(artifact, "ledger") for artifact in artifacts.values() if artifact]
    for uri in () if ledgers or settings.reset_exclude else state.get("ledgers", ()):
        if not (ledger := Artifact.open_if_exists(uri)):
            raise InputError(
                f"{uri}, the ledger that this queue excludes, is missing. Pass its new path as "
                "--exclude, or add --reset-exclude."
            )
        ledgers.append(ledger)
    file_paths = [path for path, artifact in artifacts.items() if not artifact]
    return ledgers, [*map(fingerprint_file_input, file_paths)]


def _report_skipped_files(corpus: Corpus, queue_root: Location) -> dict[str, int]:
    """Warn of the input files that were not read, and return their counts."""
    if corpus.artifact.root != queue_root / QUEUE_CORPUS_DIRECTORY:
        return {}
    counts = corpus.artifact.manifest.counts
    skipped = {name: count for name, count in counts.items() if name.startswith(_SKIPPED_PREFIXES)}
    if skipped:
        reasons = (f"{name} {count:,}" for name, count in skipped.items())
        log.warning("Some inputs were not mined: %s", ", ".join(reasons))
    return skipped


def _update_queue(
    transaction: ArtifactTransaction,
    inputs: _Inputs,
    settings: MineSettings,
    skipped_counts: dict[str, int],
    engine: Engine,
) -> Artifact:
    previous, since = transaction.previous, settings.since
    if previous and settings.follow:
        since = max(date.fromisoformat(previous.manifest.state["mined_to"]), since or date.min)
    # An invalid file fails here, before any task starts.
    dictionary = load_extractor(inputs.models).dictionary
    ledgers = [*map(Ledger.open, inputs.ledgers)]
    exclusions = Exclusions.concatenate(
        [
            *map(Exclusions.from_ledger, ledgers),
            Exclusions.from_paths(item.uri for item in inputs.exclusion_files),
        ]
    )
    known_state = {item.uri: item.fingerprint for item in inputs.known_files}
    is_known_changed = known_state != (previous.manifest.state.get("known", {}) if previous else {})
    files: dict[str, File] = {}
    if is_known_changed:
        known_pairs = KnownPairs.from_files([item.uri for item in inputs.known_files], dictionary)
        files["known"] = transaction.files.put_table("known.parquet", known_pairs.to_table())
    elif previous and known_state:
        files["known"] = previous.manifest.files["known"]
        known_pairs = KnownPairs.from_table(previous.table("known"))

    with transaction.time_step("scan"):
        update = BacklogUpdate(transaction, inputs.models, engine)
        scan = scan_corpus(inputs.corpus, update.index, previous, since, engine)
        candidates = update.apply_scan(scan)
    with transaction.time_step("score"):
        update.mine_papers(inputs.corpus, candidates, exclusions)
        update.score_papers(exclusions)
    with transaction.time_step("rank"):
        if known_state:
            update.count_novelty(known_pairs, is_changed=is_known_changed)
        update.finish(exclusions)
        index, is_decided = update.index, update.index["decided"].to_numpy()
        paper_indices = select_papers(index, is_decided, settings)
        tables = scan.tables | {
            "backlog": index,
            "ranking": build_ranking(index, paper_indices, update.version),
            "retractions": _find_retractions(index, scan.tables["retracted"], exclusions, ledgers),
        }
        files |= {
            name: transaction.files.put_table(f"{name}.parquet", table)
            for name, table in tables.items()
        }

    is_withdrawn = index["withdrawn"].to_numpy() & ~is_decided
    counts = {
        "papers": len(paper_indices),
        "carried_over": pc.sum(tables["ranking"]["carried_over"], min_count=0).as_py(),
        "undecided": int(np.sum(~is_decided & ~is_withdrawn)),
        "backlog": len(index),
        "dropped.decided": int(is_decided.sum()),
        "dropped.withdrawn": int(is_withdrawn.sum()),
        "retracted_after_acceptance": len(tables["retractions"]),
        **{
            f"pairs.{novelty}": pc.sum(index[name].take(paper_indices), min_count=0).as_py()
            for novelty, name in NOVELTY_COUNT_COLUMNS.items()
            if known_state
        },
        **{f"scored.{name}": count for name, count in update.scored_counts.items()},
        **skipped_counts,
    }
    state = {
        "ranked_by": "triage",
        "models": inputs.models.names,
        "triage": inputs.models.triage,
        "proteins": [location.uri for location in inputs.models.tables],
        "mined_to": inputs.corpus.artifact.manifest.state["refreshed"],
        "ledgers": [item.name if item.is_pinned else item.root.uri for item in inputs.ledgers],
        "known": known_state,
    }
    return update.cache.commit([batch.key for batch in update.batches], files, counts, state=state)


def _find_retractions(
    index: pa.Table, corpus_retracted: pa.Table, exclusions: Exclusions, ledgers: Sequence[Ledger]
) -> pa.Table:
    """Return the accepted papers that the backlog or the corpus has as retracted."""
    retracted = pa.concat_tables(
        table.select(ID_COLUMNS) for table in (index.filter(index["retracted"]), corpus_retracted)
    )
    accepted = exclusions.papers.filter(exclusions.papers["accepted"])
    ids = accepted["id"].filter(contains_papers(retracted, accepted)).unique().to_pylist()
    titles = {
        paper_id: state.paper["title"]
        for ledger in (ledgers if ids else ())
        for paper_id, state in zip(ids, ledger.iter_papers(ids), strict=True)
        if "title" in state.paper
    }
    rows = [{"id": paper_id, "title": titles.get(paper_id, "")} for paper_id in ids]
    return pa.Table.from_pylist(rows, _RETRACTIONS_SCHEMA)
