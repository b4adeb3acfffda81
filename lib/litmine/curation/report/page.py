"""Write a queue as one web page that loads nothing else."""

import base64
import hashlib
import json
import re
import shlex
from importlib.resources import files
from itertools import islice
from typing import BinaryIO
from urllib.parse import urlencode

from jinja2 import Environment

from litmine.curation.queue import Queue
from litmine.curation.report.evidence import RelationRow, group_by_evidence
from litmine.curation.report.rendering import (
    ENVIRONMENT_OPTIONS,
    TEMPLATE_LOADER,
    configure_environment,
)
from litmine.curation.report.search_data import SearchDataBuilder
from litmine.curation.search.matches import list_relations
from litmine.curation.search.query import MAX_NAME_WORDS
from litmine.entities.gene_names import GREEK_LETTER_NAMES

MAX_PAPERS = 20_000
_MAX_CARD_CHARACTERS = 50_000_000
"""The page ends early if its papers' markup reaches this size, as thousands of full texts do."""
_DETAILED_PAPER_COUNT = 500
"""A later paper has one sentence for each pair and no captions or links, which saves space."""
_VERSION_SEARCH_BYTES = 200


def write_report(queue: Queue, sink: BinaryIO) -> None:
    search_data, environment = SearchDataBuilder(queue.backlog.dictionary), _create_environment()
    configure_environment(
        environment,
        lambda pair: (
            "#" + urlencode([("pair", search_data.get_group(pair[side])) for side in "ab"])
        ),
        lambda protein: "#" + urlencode({"q": protein["name"]}),
    )
    render_card = vars(environment.get_template("report_card.html").module)["render_card"]
    added_dates = queue.backlog.index["added"].take(queue.ranking["paper_index"][:MAX_PAPERS])
    papers, character_count = [], 0
    for paper, added in zip(islice(queue, MAX_PAPERS), added_dates.to_pylist(), strict=True):
        rows = [RelationRow(relation) for relation in list_relations(paper)]
        is_detailed = paper["rank"] <= _DETAILED_PAPER_COUNT
        groups = group_by_evidence(rows, f"p{paper['rank']}-", None if is_detailed else 1)
        card = render_card(paper, groups, is_detailed)
        papers.append(search_data.describe_paper(paper) | {"added": str(added), "html": card})
        if (character_count := character_count + len(card)) >= _MAX_CARD_CHARACTERS:
            break
    data = search_data.build_lookup_tables() | {
        "papers": papers,
        "greekLetters": {chr(code): name for code, name in GREEK_LETTER_NAMES.items()},
        "maxNameWords": MAX_NAME_WORDS,
    }
    style, script = (_read_static_file(name) for name in ("litmine.css", "report.js"))
    page = environment.get_template("report.html").render(
        version=_format_version(queue),
        manifest=queue.artifact.manifest,
        review_command=_format_review_command(queue),
        shown_count=len(papers),
        total_count=len(queue),
        has_novelty=queue.backlog.known_pairs is not None,
        retractions=queue.artifact.table("retractions").to_pylist(),
        method_names=search_data.method_names,
        taxa=[taxon for taxon, _ in search_data.taxon_counts.most_common()],
        style=style,
        script=script,
        style_hash=_hash_source(style),
        script_hash=_hash_source(script),
        data=_serialize_for_script(data),
    )
    sink.write(page.encode())


def publish_report(queue: Queue) -> None:
    """Write the latest version of `queue` to `queue.report`, which belongs to no version.

    The page names its version, so a crash or a slower concurrent writer cannot leave an old one.
    """
    while not _is_published(queue := Queue.open(queue.artifact.root)):
        with queue.report.create() as sink:
            write_report(queue, sink)


def _create_environment() -> Environment:
    return Environment(loader=TEMPLATE_LOADER, **ENVIRONMENT_OPTIONS)


def _read_static_file(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def _hash_source(source: str) -> str:
    """Return the Content Security Policy source that allows the inline element with `source`."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _serialize_for_script(data: object) -> str:
    """Return JSON without `</script` and `<!--`, which alone can affect its script element."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return re.sub(r"(?i)<(?=!|/?script)", r"\\u003c", text)


def _format_review_command(queue: Queue) -> str:
    """The page is shared, so it omits the local directories above the queue."""
    root = queue.artifact.root
    paths = (root.uri, (root.parent / "ledger").uri) if root.is_remote else (root.name, "ledger")
    return shlex.join(["litmine", "review", paths[0], "--ledger", paths[1]])


def _format_version(queue: Queue) -> str:
    return f"version {queue.artifact.manifest.version}, {queue.artifact.manifest.key}"


def _is_published(queue: Queue) -> bool:
    if not queue.report.stat():
        return False
    with queue.report.open() as page:
        return _format_version(queue).encode() in page.read(_VERSION_SEARCH_BYTES)
