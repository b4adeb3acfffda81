"""Every stage reports a concurrent commit as `ConflictError`, whichever file access it interrupts."""

import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

import litmine
from litmine.corpus import ingest
from litmine.embeddings.search.run import search_embeddings
from litmine.embeddings.search.settings import SearchSettings
from litmine.embeddings.search.trial import SimilarityObjective
from litmine.errors import ConflictError, StorageError
from litmine.store.artifact import Artifact
from litmine.store.location import Location
from litmine.store.manifest import BuildSpec
from litmine.store.prune import PruneSettings, prune
from litmine.store.transaction import ArtifactTransaction
from litmine.verbs.context_search import search_contexts
from litmine.verbs.settings import ContextSettings
from tests.support import build_citation_xml, build_pubmed_xml, run_trials_sequentially, write_file

BUILD_SPEC = BuildSpec("example", 1, {}, [])
SCHEDULE = partial(run_trials_sequentially, started_candidates=[])
METHOD_SETTINGS = litmine.MethodSettings(members=1, cells=4, epochs=2)


@pytest.fixture(scope="module")
def inputs(sample, tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    corpus = litmine.build_corpus([sample / "papers/articles.xml"], directory / "corpus")
    parsed = litmine.parse(corpus, directory / "parsed")
    method_rows = (sample / "methods-train.tsv").read_text().splitlines(keepends=True)[:81]
    return SimpleNamespace(
        sample=sample,
        papers=[
            write_file(
                directory / f"{start}.xml",
                build_pubmed_xml(*map(build_citation_xml, range(start, start + 99))),
            )
            for start in (1, 100)
        ],
        corpus=corpus,
        elmo_corpus=litmine.build_corpus(
            [sample / "papers"], directory / "elmo-corpus", litmine.CorpusSettings(max_year=2003)
        ),
        pairs=litmine.make_pairs(parsed, directory / "pairs"),
        parsed=parsed,
        methods=[write_file(directory / "methods.tsv", "".join(method_rows))],
    )


def run_corpus(inputs, out, file_count=2):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ingest, "MAX_TASK_BYTES", 1000)
        litmine.build_corpus(inputs.papers[:file_count], out)


def run_embed(inputs, out, algorithm):
    dimensions = {} if algorithm == "elmo" else {"dim": 8}
    settings = litmine.EmbedSettings(algorithm=algorithm, epochs=2, **dimensions)
    source = {"deps": inputs.pairs, "elmo": inputs.elmo_corpus}.get(algorithm, inputs.corpus)
    litmine.embed(source, out, settings)


def run_embedding_search(inputs, out, objective_type=SimilarityObjective, schedule=SCHEDULE):
    settings = SearchSettings(algorithm=["sgns", "glove"], dim=[8], epochs=[2], strategy="grid")
    objective = objective_type([inputs.sample / "similarity.tsv"])
    return search_embeddings(inputs.corpus, out, objective, settings, schedule=schedule)


def run_context_search(inputs, out):
    settings = ContextSettings(dim=8, epochs=2, sample=0, bags=["obj"], threshold=-1)
    search_contexts(inputs.pairs, out, [inputs.sample / "lemmas.tsv"], settings, schedule=SCHEDULE)


def run_crossval(inputs, out):
    protocol = litmine.CrossvalSettings(folds=2, max_folds=1)
    litmine.crossval(inputs.methods, out, METHOD_SETTINGS, protocol)


def run_mine(inputs, out, top=5):
    litmine.mine(inputs.corpus.artifact.root, out, litmine.MineSettings(top=top))


STAGES = {
    "corpus": run_corpus,
    "parse": lambda inputs, out: litmine.parse(inputs.corpus, out),
    "pairs": lambda inputs, out: litmine.make_pairs(inputs.parsed, out),
    **{
        f"embed-{algorithm}": partial(run_embed, algorithm=algorithm)
        for algorithm in ("sgns", "fasttext", "glove", "deps", "elmo")
    },
    "search-embeddings": run_embedding_search,
    "search-contexts": run_context_search,
    "train": lambda inputs, out: litmine.train_classifier(inputs.methods, out, METHOD_SETTINGS),
    "crossval": run_crossval,
    "mine": run_mine,
}
PREVIOUS_VERSIONS = {"corpus": partial(run_corpus, file_count=1), "mine": partial(run_mine, top=4)}
"""For the stages that read the version that they replace."""
TENSORFLOW_STAGES = {"embed-elmo", "train", "crossval"}
"""Too slow to run again for each file that they write outside `scratch/`."""


def commit_and_prune(out):
    """Act as a concurrent writer, then delete every data file, record and scratch file."""
    kind = (Location.from_path(out) / ".litmine").read().decode()
    committed = ArtifactTransaction(out, BuildSpec(kind, 0, {}, [])).commit({})
    prune(out, PruneSettings(keep=1, grace_hours=0))
    return committed


@contextmanager
def intercept_accesses(out, callback):
    """Call `callback((method, path pattern))` before each read or write in `out`, until a commit."""
    root, lock, state = Location.from_path(out), threading.RLock(), SimpleNamespace(is_active=True)

    def wrap_method(name):
        method = getattr(Location, name)

        def call_method(location, *arguments):
            path = location.relative_to(root)
            with lock:
                if state.is_active and path != location.uri and location.name != ".litmine":
                    state.is_active = False  # the callback's own accesses are not intercepted
                    if path != "manifest.json":
                        callback((name, re.sub("[0-9a-f]{16,}", "*", path)))
                        state.is_active = True
            return method(location, *arguments)

        return call_method

    def skip_locked_writes(location, *arguments):
        """The callback cannot commit to an artifact whose lock this thread holds."""
        state.is_active &= location != root / "manifest.json"
        return replace_if(location, *arguments)

    replace_if = Location.compare_and_swap
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Location, "compare_and_swap", skip_locked_writes)
        for name in (Location.open.__name__, Location.move_from.__name__):
            patch.setattr(Location, name, wrap_method(name))
        yield


@pytest.mark.parametrize("stage", STAGES)
def test_stage_raises_conflict_error_at_every_file_access(stage, inputs, tmp_path):
    (template := tmp_path / "template").mkdir()
    if stage in PREVIOUS_VERSIONS:
        PREVIOUS_VERSIONS[stage](inputs, template)
    accesses = []
    with intercept_accesses(out := shutil.copytree(template, tmp_path / "out"), accesses.append):
        STAGES[stage](inputs, out)
    assert not list(out.glob("scratch/**/*")), "the commit deletes all scratch content"
    if stage in TENSORFLOW_STAGES:
        accesses = [
            (method, path) for method, path in accesses if method == "open" or "scratch" in path
        ]
    assert accesses

    def run_with_concurrent_commit(access, out):
        committed = []

        def commit_once(current_access):
            if current_access == access and not committed:
                committed.append(commit_and_prune(out))

        with intercept_accesses(out, commit_once):
            try:
                STAGES[stage](inputs, out)
            except ConflictError as error:
                assert str(error).startswith(f"{out} was changed")  # noqa: PT017
                assert Artifact.open(out).manifest.key == committed[0].manifest.key
                return None
            except Exception as error:
                return repr(error)
        return "no error"

    failures = {
        access: failure
        for index, access in enumerate(dict.fromkeys(accesses))
        if (
            failure := run_with_concurrent_commit(
                access, shutil.copytree(template, tmp_path / str(index))
            )
        )
    }
    assert failures == {}


@pytest.mark.parametrize("error_type", [RuntimeError, OSError, litmine.LitmineError])
def test_step_converts_an_engine_error_only_after_a_concurrent_commit(tmp_path, error_type):
    def fail_step(before_failure):
        with ArtifactTransaction(tmp_path, BUILD_SPEC).time_step("step"):
            before_failure()
            raise error_type("a worker failed")

    with pytest.raises(error_type, match="a worker failed"):
        fail_step(lambda: None)
    with pytest.raises(ConflictError) as raised:
        fail_step(partial(commit_and_prune, tmp_path))
    assert raised.value.exit_status == 75


def test_step_does_not_start_after_a_concurrent_commit(out):
    transaction = ArtifactTransaction(out, BUILD_SPEC)
    commit_and_prune(out)
    with pytest.raises(ConflictError), transaction.time_step("step"):
        pytest.fail("the step ran")


def test_missing_file_is_a_conflict_only_after_a_concurrent_commit(out):
    first_transaction = ArtifactTransaction(out, BUILD_SPEC)
    first_transaction.commit(
        {"value": (previous_file := first_transaction.files.put_bytes("value.json", b"1"))}
    )
    transaction = ArtifactTransaction(out, BUILD_SPEC)
    stored_files = [
        (transaction.previous.files, previous_file),
        (transaction.files, transaction.files.put_bytes("value.json", b"2")),
        (transaction.scratch_files, transaction.scratch_files.put_bytes("ids.int32", b"3")),
    ]
    for blob_store, file in stored_files:
        (blob_store.root / file.path).delete()
    for expected_error in (StorageError, ConflictError):
        for blob_store, file in stored_files:
            for read in (
                blob_store.read_bytes,
                blob_store.get_local_path,
                blob_store.memory_map_array,
                blob_store.verify_file,
            ):
                with pytest.raises(expected_error):
                    read(file)
        commit_and_prune(out)


def test_file_deleted_between_open_and_read_on_s3_is_a_conflict(bucket, monkeypatch):
    transaction = ArtifactTransaction(bucket, BUILD_SPEC)
    content = bytes(2 << 20)  # larger than the range that opening an object prefetches
    file, open_location = transaction.files.put_bytes("value.bin", content), Location.open

    def open_then_commit(location):
        monkeypatch.undo()
        source = open_location(location)
        commit_and_prune(bucket)
        return source

    monkeypatch.setattr(Location, "open", open_then_commit)
    with pytest.raises(ConflictError):
        transaction.files.read_bytes(file)


def test_stale_transaction_does_not_restore_a_pruned_version(out):
    ArtifactTransaction(out, BUILD_SPEC).commit({})
    transaction = ArtifactTransaction(out, BUILD_SPEC)
    commit_and_prune(out)
    with pytest.raises(ConflictError):
        transaction.commit({})
    assert not list((transaction.root / "versions").iter_files())


@pytest.mark.parametrize(
    ("interference", "hook"),
    [("commit", "interim"), ("delete", "interim"), ("delete", "final"), ("delete_data", "final")],
)
def test_trial_survives_a_concurrent_search_in_its_directory(inputs, tmp_path, interference, hook):
    pending = []

    def modify_trial(current_hook):
        if current_hook != hook or not pending:
            return
        trials, candidate = pending.pop()
        if interference == "commit":
            trials.use_vectors(candidate, Artifact.verify_checksums)
        elif interference == "delete":
            trials.delete_vectors(candidate)
        else:
            shutil.rmtree(f"{trials.get_vectors_location(candidate)}/data")

    class InterferingObjective(SimilarityObjective):
        def compute_interim_metrics(self, vectors):
            modify_trial("interim")
            return super().compute_interim_metrics(vectors)

        def compute_final_metrics(self, vectors):
            modify_trial("final")
            return super().compute_final_metrics(Artifact.open(vectors.root))

    def run_schedule(searcher):
        pending.append((searcher.runner, next(iter(searcher.grid_points))))
        SCHEDULE(searcher)

    manifest = run_embedding_search(
        inputs, tmp_path / "a", InterferingObjective, run_schedule
    ).manifest
    assert not pending
    assert manifest.counts["finished"] == 2
    assert manifest.metrics == run_embedding_search(inputs, tmp_path / "b").manifest.metrics


def test_stale_search_does_not_replace_the_best_vectors(inputs, tmp_path):
    def run_schedule(searcher):
        SCHEDULE(searcher)
        commit_and_prune(tmp_path)

    with pytest.raises(ConflictError):
        run_embedding_search(inputs, tmp_path, schedule=run_schedule)
    assert Artifact.open_if_exists(tmp_path / "best") is None


def test_search_keeps_user_files_in_the_trial_directories(inputs, tmp_path):
    user_files = []

    def run_schedule(searcher):
        for candidate in searcher.grid_points:
            user_files.append(searcher.runner.get_vectors_location(candidate) / "notes.txt")
            user_files[-1].write(b"notes")
        SCHEDULE(searcher)

    assert (
        run_embedding_search(inputs, tmp_path, schedule=run_schedule).manifest.counts["finished"]
        == 2
    )
    assert {
        file_stat.location for file_stat in Location.from_path(tmp_path / "scratch").iter_files()
    } == set(user_files)
