"""Appending to a ledger, and the state that its events resolve to."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import litmine
from litmine.errors import LitmineError, StorageError
from litmine.ledger.events import Event
from litmine.ledger.log import Ledger
from litmine.ledger.state import Status, resolve_paper
from litmine.store.artifact import Artifact
from tests.fixtures.format_v1.workspace import extract_archive

PAIR = {"a": {"name": "MDM2"}, "b": {"name": "TP53"}, "type": "binding", "enzyme": None}


def create_event(action, curator="ann", paper="1", **fields):
    paper = {"id": paper} if isinstance(paper, str) else paper
    return Event(action=action, curator=curator, paper=paper, **fields)


def create_pair_event(action, curator="ann", keys=("pair x",), pair=PAIR, **changes):
    return create_event(
        action,
        curator,
        pair_keys=keys,
        interaction=pair | changes,
        replaced_values={name: pair[name] for name in changes},
    )


def get_decisions(ledger):
    return {row["id"]: row["accepted"] for row in ledger.read_paper_table().to_pylist()}


def test_concurrent_writers_and_checkpoints_lose_no_event(out):
    def append_events(curator):
        ledger = Ledger.open_or_create(out)
        for paper_id in range(6):
            ledger.append([create_event("accept", curator, str(paper_id))])
            if paper_id % 3 == 0:
                ledger.checkpoint()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append_events, ["ann", "bo", "cy"]))
    ledger = Ledger.open(out)
    assert ledger.position == len({event.id for event in ledger.read_events()}) == 18
    assert [len(state.votes) for state in ledger.iter_papers()] == [3] * 6


def test_append_survives_sigkill(tmp_path):
    script = (
        "import os, sys; from litmine.ledger.log import Event, Ledger;"
        "event = Event(action='accept', curator='ann', paper={'id': '1'});"
        "Ledger.open_or_create(sys.argv[1]).append([event]); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == -9
    assert get_decisions(Ledger.open(tmp_path)) == {"1": True}


def test_read_events_starts_at_position_across_checkpoints_and_prune(tmp_path):
    writer, reader = Ledger.open_or_create(tmp_path), Ledger.open(tmp_path)
    events = [create_event("reject", paper=str(index), note="a\u2028b") for index in range(200)]
    for start, end in [(0, 130), (130, 131), (131, 133), (133, 140)]:
        writer.append(events[start:end])
        writer.checkpoint()
    writer.append(events[140:])
    assert (reader.position, reader.refresh()) == (0, 200)
    litmine.prune(tmp_path, litmine.PruneSettings(keep=1, grace_hours=0))
    for start in (0, 64, 132, 150, 200):
        assert list(Ledger.open(tmp_path).read_events(start)) == events[start:]


def test_fingerprint_includes_log_unless_version_is_pinned(tmp_path):
    ledger = Ledger.open_or_create(tmp_path)
    ledger.append([create_event("accept")])
    version = ledger.checkpoint()
    previous_input = version.to_input()
    ledger.append([create_event("reject")])
    assert Artifact.open(tmp_path).to_input() != previous_input
    assert Artifact.open(version.name).to_input() == previous_input
    assert get_decisions(Ledger.open(version.name)) == {"1": True}
    with pytest.raises(LitmineError, match="fixed version"):
        Ledger.open(version.name).append([create_event("accept")])


def test_damaged_log_entry_is_reported(tmp_path):
    Ledger.open_or_create(tmp_path).append([create_event("accept")])
    (tmp_path / "log" / "000000000000.jsonl").write_text('{"id": ')
    with pytest.raises(StorageError, match="damaged entry"):
        Ledger.open(tmp_path)


def test_decisions_under_different_ids_of_one_paper_are_merged(tmp_path):
    ledger = Ledger.open_or_create(tmp_path)
    ledger.append([create_event("reject", paper="doi:10.1/x"), create_event("reject", paper="9")])
    ledger.checkpoint()
    assert ledger.get_paper({"id": "5", "doi": "10.1/x"}).accepted is False
    ledger.append([create_event("reject", paper={"id": "PMC2", "doi": "10.1/x"})])
    ledger.append([create_event("accept", paper={"id": "5", "pmcid": "PMC2"})])
    assert get_decisions(Ledger.open(tmp_path)) == get_decisions(ledger) == {"5": True, "9": False}
    assert ledger.get_paper("doi:10.1/x").paper["id"] == "5"


def test_resolution_undo_and_redo():
    events = [create_event("skip")]

    def add_event(event):
        events.append(event)
        return resolve_paper("1", events).status

    assert add_event(create_event("note", note="See Fig. 2")) is Status.SKIPPED
    assert add_event(create_event("accept")) is Status.ACCEPTED
    assert add_event(create_event("reject", "bo")) is Status.CONFLICT
    assert add_event(create_event("reject", "cy", resolves=True)) is Status.REJECTED
    assert add_event(create_event("undo", undoes=events[-1].id)) is Status.CONFLICT
    assert add_event(create_event("undo", undoes=events[-1].id)) is Status.REJECTED


@pytest.mark.parametrize(
    ("full_text", "expected"),
    [(True, Status.REJECTED), (False, Status.CONFLICT), (None, Status.CONFLICT)],
)
def test_only_vote_on_full_text_overrides_vote_on_abstract(full_text, expected):
    events = [
        create_event("accept", full_text=False),
        create_event("reject", "bo", full_text=full_text),
    ]
    assert resolve_paper("1", events).status is expected


def test_corrections_merge_by_field_and_follow_swapped_sides():
    swapped_pair = PAIR | {"a": PAIR["b"], "b": PAIR["a"]}
    events = [
        create_pair_event("accept", keys=["pair old"], a={"name": "MDM4"}, enzyme="a"),
        create_pair_event(
            "accept", "bo", ["pair x", "pair old"], swapped_pair, type="modification"
        ),
    ]
    (pair,) = resolve_paper("1", events).pairs.values()
    assert pair.prediction == swapped_pair
    assert pair.interaction == {
        "a": {"name": "TP53"},
        "b": {"name": "MDM4"},
        "type": "modification",
        "enzyme": "b",
    }


def test_version_1_ledger_resolves_to_its_stored_tables(tmp_path):
    extract_archive(tmp_path)
    stored = Artifact.open(tmp_path / "ledger")
    for artifact in (stored, Ledger.open(stored).checkpoint()):
        ledger = Ledger.open(artifact)
        tables = {
            "papers": ledger.read_paper_table().filter(
                [state.votes != [] for state in ledger.iter_papers()]
            ),
            "pairs": ledger.read_pair_table(),
            "conflicts": ledger.read_conflicts(),
        }
        for name, table in tables.items():
            columns = [
                column for column in stored.table(name).column_names if column in table.column_names
            ]
            assert (
                table.select(columns).to_pylist() == stored.table(name).select(columns).to_pylist()
            )
        assert ledger.get_paper("900000002").paper["abstract"].startswith("SYNA3 recruits")
