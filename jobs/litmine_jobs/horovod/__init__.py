"""The Horovod `Launcher`. A single worker runs in-process, and several run as Ray actors."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from litmine.errors import LitmineError
from litmine.training.collective import Collective, launch_in_process
from litmine.training.devices import Device


def require_horovod() -> None:
    if find_spec("horovod") is None:
        raise LitmineError(
            "More than one worker, or a Ray cluster, requires the Horovod extra, which is built "
            "from source. Run `make install` in a checkout of litmine, or use --workers 1."
        )


@dataclass(frozen=True)
class Horovod:
    ray_address: str | None = None
    name: str = "training"
    """The workers' label on Ray's dashboard."""

    def __call__[R](
        self, job: Callable[[Collective], R], workers: int, device: Device, /
    ) -> list[R]:
        if workers == 1 and not self.ray_address:
            return launch_in_process(job, workers, device)
        require_horovod()
        from litmine_jobs.horovod.launch import launch_workers  # noqa: PLC0415 (slow to import)

        return launch_workers(job, workers, device, self.ray_address, self.name)
