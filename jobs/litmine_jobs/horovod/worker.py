"""The entry point of each Horovod worker process."""

import logging
import os
from collections.abc import Callable, Sequence
from logging.handlers import QueueHandler
from typing import Any

import psutil
import ray

from litmine.errors import LitmineError
from litmine.training.collective import Collective
from litmine.training.devices import use_device
from litmine_jobs.cluster_settings import prepare_worker


def _use_node_interface() -> None:
    """Make Gloo and NCCL use Ray's network interface, which is loopback for a local instance."""
    node_address = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == node_address for address in addresses):
            os.environ["HOROVOD_GLOO_IFACE"] = os.environ["NCCL_SOCKET_IFNAME"] = interface
            return
    raise LitmineError(f"No network interface has this Ray node's address, {node_address}.")


class HorovodCollective:
    """A `Collective` that uses Horovod's allreduce and broadcast."""

    def __init__(self, hvd: Any) -> None:
        self._hvd = hvd
        self.rank: int = hvd.rank()
        self.size: int = hvd.size()

    def allreduce(self, tensors: Sequence[Any]) -> list[Any]:
        return list(self._hvd.grouped_allreduce(list(tensors), op=self._hvd.Sum))

    def broadcast(self, variables: Sequence[Any]) -> None:
        for variable in variables:
            variable.assign(self._hvd.broadcast(variable.value, root_rank=0))


def run_worker[R](
    job: Callable[[Collective], R], thread_count: int, gpu_count: int, log_queue: Any
) -> R | LitmineError:
    """Run `job` as one rank. Rank 0 forwards its log records to `log_queue`.

    A `LitmineError` is returned, so that the user sees it without Ray's traceback.
    """
    prepare_worker()
    import horovod.tensorflow as hvd  # noqa: PLC0415 (only workers need TensorFlow)

    try:
        _use_node_interface()
        hvd.init()
        if hvd.rank() == 0:
            logging.getLogger("litmine").addHandler(QueueHandler(log_queue))
        use_device("cuda" if gpu_count else "cpu", thread_count, hvd.local_rank())
        return job(HorovodCollective(hvd))
    except LitmineError as error:
        return error
