"""Collective operations between training workers.

`litmine_jobs.horovod` implements them for more than one worker.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from litmine.errors import LitmineError
from litmine.training.devices import Device, use_device


class Collective(Protocol):
    rank: int
    size: int

    def allreduce(self, tensors: Sequence[Any]) -> list[Any]:
        """Return each tensor summed over all workers. Also works inside a `tf.function`."""

    def broadcast(self, variables: Sequence[Any]) -> None:
        """Set the Keras `variables` on all workers to their values on rank 0."""


class Launcher(Protocol):
    def __call__[R](
        self, job: Callable[[Collective], R], workers: int, device: Device, /
    ) -> list[R]:
        """Run `job` on `workers` processes, and return the results in rank order."""


class SingleWorkerCollective:
    rank, size = 0, 1

    def allreduce(self, tensors: Sequence[Any]) -> list[Any]:
        return list(tensors)

    def broadcast(self, variables: Sequence[Any]) -> None:
        pass


SINGLE_WORKER: Collective = SingleWorkerCollective()


def launch_in_process[R](
    job: Callable[[Collective], R], workers: int, device: Device, /
) -> list[R]:
    """Run `job` in the current process, as the only worker."""
    if workers > 1:
        raise LitmineError(f"workers={workers} requires launch=litmine_jobs.horovod.Horovod().")
    use_device(device)
    return [job(SINGLE_WORKER)]
