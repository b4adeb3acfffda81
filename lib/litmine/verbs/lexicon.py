"""`litmine verbs`: building a verb lexicon from seed classes and candidate verbs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from litmine.embeddings.formats import get_vectors_input, load_vectors
from litmine.errors import InputError
from litmine.parallel import INLINE, Engine
from litmine.sources.table_writer import write_delimited
from litmine.store.artifact import Artifact, fingerprint_input
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.parsed import Parsed
from litmine.verbs import frames
from litmine.verbs.centroids import NearestCentroidClassifier, score_classes
from litmine.verbs.classes import VerbClasses, read_candidates, read_classes
from litmine.verbs.review import VerbReview, build_validation_table, read_review

STAGE_VERSION = 1
_SCHEMA = pa.schema(
    dict.fromkeys(["verb", "class", "class_name", "status"], pa.string())
    | {"distance": pa.float64(), "margin": pa.float64(), "runner_up": pa.string()}
)


def build_lexicon(
    vectors: PathLike,
    out: PathLike,
    *,
    classes: PathLike,
    candidates: PathLike,
    parsed: PathLike | None = None,
    review: PathLike | None = None,
    engine: Engine = INLINE,
) -> Artifact:
    """Assign `candidates` to `classes` by nearest centroid, and return the lexicon at `out`.

    `classes` may be an earlier lexicon, whose confirmed and discarded verbs are carried over.
    """
    input_paths = [classes, candidates, parsed, review]
    inputs = [
        get_vectors_input(vectors),
        *(fingerprint_input(path) for path in input_paths if path),
    ]
    transaction = ArtifactTransaction(out, BuildSpec("lexicon", STAGE_VERSION, {}, inputs))
    if current := transaction.get_up_to_date_artifact():
        return current
    (seed_classes, discarded), candidate_classes = (
        read_classes(classes),
        read_candidates(candidates),
    )
    centroids = NearestCentroidClassifier(load_vectors(vectors), seed_classes)
    metrics: dict[str, Any] = score_classes(centroids, seed_classes, candidate_classes)
    decisions = read_review(review, seed_classes) if review else {}
    if review and not decisions:
        raise InputError(f"{review}: the 'decision' column is blank in every row.")
    earlier_discards = dict.fromkeys(discarded, VerbReview("", "discard", None))
    rows = list(
        _iter_verb_rows(
            seed_classes, list(candidate_classes), centroids, earlier_discards | decisions
        )
    )
    class_order = {class_id: index for index, class_id in enumerate(seed_classes)}
    rows.sort(
        key=lambda row: (
            class_order.get(row["class"], len(seed_classes)),
            row["status"] != "seed",
            row.get("distance", 0),
        )
    )

    tables = {
        "verbs": pa.Table.from_pylist(rows, _SCHEMA),
        "frames": frames.FRAME_SCHEMA.empty_table(),
    }
    if parsed:
        with transaction.time_step("frames"):
            tables["frames"] = frames.find_frames(
                Parsed.open(parsed), [row["verb"] for row in rows], engine
            )
    if decisions:
        tables["validation"] = build_validation_table(list(decisions.values()), seed_classes)
        metrics["reviewed_correct"] = tables["validation"]["percent_correct"][-1].as_py() / 100
    counts = {"classes": len(seed_classes), **Counter(row["status"] for row in rows)}
    files = {
        name: transaction.files.put_table(f"{name}.parquet", table)
        for name, table in tables.items()
    }
    return transaction.commit(files, counts=counts, metrics=metrics)


def _iter_verb_rows(
    classes: VerbClasses,
    candidates: Sequence[str],
    centroids: NearestCentroidClassifier,
    decisions: Mapping[str, VerbReview],
) -> Iterator[dict[str, Any]]:
    class_by_seed = {
        verb: class_id for class_id, verb_class in classes.items() for verb in verb_class.seeds
    }
    for verb in dict.fromkeys([*class_by_seed, *candidates, *decisions]):
        assignment, assignment_fields = (
            None if verb in class_by_seed else centroids.assign_class(verb),
            {},
        )
        class_id, status = (
            (class_by_seed[verb], "seed") if verb in class_by_seed else (None, "no_vector")
        )
        if assignment:
            class_id, status = assignment.nearest, "proposed"
            assignment_fields = {
                "distance": assignment.distance,
                "margin": assignment.margin,
                "runner_up": assignment.runner_up,
            }
        if reviewed := decisions.get(verb):
            class_id = reviewed.final_class
            status = {"accept": "accepted", "discard": "discarded"}.get(
                reviewed.decision, "reassigned"
            )
        class_name = classes[class_id].name if class_id else None
        yield {
            "verb": verb,
            "class": class_id,
            "class_name": class_name,
            "status": status,
            **assignment_fields,
        }


def read_lexicon_entries(lexicon: Artifact) -> list[dict[str, Any]]:
    """Return each verb's row, with its frames and their examples under `frames`."""
    frames_by_verb = defaultdict(list)
    for row in lexicon.table("frames").to_pylist():
        frames_by_verb[row.pop("verb")].append(row)
    return [
        row | {"frames": frames_by_verb[row["verb"]]} for row in lexicon.table("verbs").to_pylist()
    ]


def write_json(lexicon: Artifact, sink: BinaryIO) -> None:
    sink.write(json.dumps(read_lexicon_entries(lexicon), ensure_ascii=False, indent=1).encode())


def write_tsv(lexicon: Artifact, sink: BinaryIO) -> None:
    rows = (
        [
            *(row[name] for name in _SCHEMA.names),
            " ".join(frame["frame"] for frame in row["frames"]),
        ]
        for row in read_lexicon_entries(lexicon)
    )
    write_delimited([*_SCHEMA.names, "frames"], rows, sink, "\t")
