"""Seeded random histories of mine, export, decide, prune and kill, against a simple model."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import litmine
from litmine.store.artifact import Artifact
from litmine.store.location import Location
from tests.curation.support import (
    BINDS,
    get_decisions,
    get_ids,
    read_accepted_rows,
    read_sheet,
    write_abstracts,
)
from tests.support import edit_workbook_rows

KILL_POINTS = st.none() | st.integers(0, 24)


class SimulatedKill(BaseException):
    """No handler of `Exception` runs, as after SIGKILL."""


def run_until_killed(command, kill_point):
    """Call `command`, but stop it before its file write or deletion number `kill_point`."""
    operation_indices = count()

    def wrap_operation(operation):
        def run_operation(*arguments):
            if kill_point is not None and next(operation_indices) >= kill_point:
                raise SimulatedKill
            return operation(*arguments)

        return run_operation

    with pytest.MonkeyPatch.context() as patcher, suppress(SimulatedKill):
        for name in ("move_from", "delete"):
            patcher.setattr(Location, name, wrap_operation(getattr(Location, name)))
        command()
        return True
    return False


class CurationHistory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(prefix="litmine-history-"))
        self.queue_path, self.ledger_path = self.directory / "Q", self.directory / "L"
        self.file_numbers = count(1)
        self.mined_ids, self.workbooks = set(), []
        self.decisions, self.accepted_pairs = {}, {}

    def teardown(self):
        shutil.rmtree(self.directory)

    @initialize()
    def start_first_week(self):
        self.mine({1, 2, 3}, top=2, follow=False, excludes=False, kill_point=None)
        self.export()

    @rule(
        pmids=st.sets(st.integers(1, 9), min_size=1, max_size=3),
        top=st.none() | st.integers(1, 2),
        follow=st.booleans(),
        excludes=st.booleans(),
        kill_point=KILL_POINTS,
    )
    def mine(self, pmids, top, follow, excludes, kill_point):
        number = next(self.file_numbers)
        abstracts = dict.fromkeys(sorted(pmids), BINDS + " More text." * (number % 2))
        path = write_abstracts(self.directory / f"{number}.xml", abstracts)
        exclude = [self.ledger_path] if excludes and self.decisions else []
        mine_settings = litmine.MineSettings(top=top, follow=follow)
        if run_until_killed(
            lambda: litmine.mine(path, self.queue_path, mine_settings, exclude=exclude), kill_point
        ):
            self.mined_ids |= set(map(str, pmids))

    @rule()
    def export(self):
        self.workbooks.append(self.directory / f"week{next(self.file_numbers)}.xlsx")
        litmine.export(self.queue_path, out=self.workbooks[-1])

    @rule(
        data=st.data(),
        accepted=st.booleans(),
        correction=st.sampled_from([None, "PALB2", "RAD51"]),
        kill_point=st.none() | st.integers(0, 6),
    )
    def decide(self, data, accepted, correction, kill_point):
        """Edit any workbook. After a kill, the command is run again, as its message asks."""
        workbook = data.draw(st.sampled_from(self.workbooks))
        if not (rows := read_sheet(workbook, "Pairs")):
            return
        row = data.draw(st.sampled_from(rows))
        cells = {"decision": "yes" if accepted else "no", "note": str(next(self.file_numbers))}
        edit_workbook_rows(workbook, "Papers", {row["id"]: cells})
        name = correction or row["protein A"]
        edit_workbook_rows(workbook, "Pairs", {row["id"]: cells | {"protein A": name}})
        for point in dict.fromkeys([kill_point, None]):
            run_until_killed(lambda: litmine.decide(workbook, self.ledger_path, curator="a"), point)
        self.decisions[row["id"]] = accepted
        if name != "BARD1" or row["id"] not in self.accepted_pairs:
            self.accepted_pairs[row["id"]] = name

    @precondition(lambda self: self.decisions)
    @rule(name=st.sampled_from(["Q", "Q/corpus", "L"]), kill_point=KILL_POINTS)
    def prune(self, name, kill_point):
        prune_settings = litmine.PruneSettings(keep=1, grace_hours=0)
        run_until_killed(lambda: litmine.prune(self.directory / name, prune_settings), kill_point)

    @invariant()
    def check_every_paper_is_decided_or_listed(self):
        Artifact.open(self.queue_path).verify_checksums()
        listed_ids = get_ids(litmine.Queue.open(self.queue_path).select(litmine.QueueView()))
        assert len(listed_ids) == len(set(listed_ids))
        assert self.mined_ids <= {*listed_ids, *self.decisions}

    @precondition(lambda self: self.decisions)
    @invariant()
    def check_accepted_pairs_are_exported_as_last_corrected(self):
        assert get_decisions(self.ledger_path) == self.decisions
        exported = sorted(
            (row["id"], row["protein_a"]) for row in read_accepted_rows(self.ledger_path)
        )
        assert exported == sorted(
            item for item in self.accepted_pairs.items() if self.decisions[item[0]]
        )


TestCurationHistory = CurationHistory.TestCase
TestCurationHistory.settings = settings(
    max_examples=settings().max_examples // 20, stateful_step_count=12, phases=[Phase.generate]
)
