"""The status of every paper of a backlog, according to a ledger."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.exclusions import Exclusions
from litmine.curation.paper_matching import contains_papers
from litmine.ledger.log import Ledger
from litmine.ledger.state import Status

EXCLUDED = "excluded"
"""The status of a paper that `mine --exclude` removed, and that the ledger has no event on."""
WITHDRAWN = "withdrawn"
"""The status of a paper that its corpus no longer has."""
STATUS_NAMES = (*(status.value for status in Status), EXCLUDED, WITHDRAWN)


class PaperStatuses:
    """A status for each row of `index`, a `BACKLOG` table, as of `position` in the ledger."""

    def __init__(self, index: pa.Table, ledger: Ledger) -> None:
        self.position = ledger.position
        papers = ledger.read_paper_table()
        self._codes = np.where(index["decided"].to_numpy(), STATUS_NAMES.index(EXCLUDED), 0)
        for status in papers["status"].unique().to_pylist():
            mask = contains_papers(papers.filter(pc.equal(papers["status"], status)), index)
            self._codes[mask] = STATUS_NAMES.index(status)
        # A full text reopens a rejection of the abstract.
        rejected_indices = np.flatnonzero(self.compute_mask(Status.REJECTED))
        is_decided = Exclusions.from_ledger(ledger).compute_decided_mask(
            index.take(rejected_indices)
        )
        self._codes[rejected_indices[~is_decided]] = STATUS_NAMES.index(Status.UNDECIDED)
        self._codes[index["withdrawn"].to_numpy()] = STATUS_NAMES.index(WITHDRAWN)

    def get_status(self, paper_index: int) -> str:
        return STATUS_NAMES[self._codes[paper_index]]

    def compute_mask(self, status: str) -> np.ndarray:
        return np.asarray(self._codes == STATUS_NAMES.index(status))

    def count_papers(self) -> dict[str, int]:
        counts = np.bincount(self._codes, minlength=len(STATUS_NAMES))
        return dict(zip(STATUS_NAMES, counts.tolist(), strict=True))

    def get_decisions(self) -> dict[int, bool]:
        """Return whether each accepted or rejected paper is accepted, by paper index."""
        is_accepted = self.compute_mask(Status.ACCEPTED)
        indices = np.flatnonzero(is_accepted | self.compute_mask(Status.REJECTED))
        return dict(zip(indices.tolist(), is_accepted[indices].tolist(), strict=True))
