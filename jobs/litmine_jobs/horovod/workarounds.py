"""Behavior that Horovod has no supported option for. infra/wheels/horovod.patch fixes its bugs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from horovod.ray import RayExecutor, strategy  # noqa: TID251
from horovod.ray.worker import BaseHorovodWorker  # noqa: TID251


@contextmanager
def name_workers(job_name: str) -> Iterator[None]:
    """Label the actors that `RayExecutor.start` creates with `job_name` and their rank.

    Ray's dashboard shows an actor's `repr`, and RayExecutor has no parameter for the actor class.
    """

    class HorovodWorker(BaseHorovodWorker):
        def __repr__(self) -> str:
            return f"{job_name}, rank {os.getenv('HOROVOD_RANK')} of {os.getenv('HOROVOD_SIZE')}"

    HorovodWorker.__qualname__ = "HorovodWorker"
    strategy.BaseHorovodWorker = HorovodWorker
    try:
        yield
    finally:
        strategy.BaseHorovodWorker = BaseHorovodWorker


def shut_down_executor(executor: RayExecutor) -> None:
    """Also stop the rendezvous server, which `RayExecutor.shutdown` leaves running."""
    coordinator = getattr(executor.adapter, "coordinator", None)  # absent until `start`
    if coordinator and coordinator.rendezvous:
        coordinator.rendezvous.stop()
    executor.shutdown()
