"""Settings that shorten the start-up of litmine's own processes."""

import gc
import sys
from importlib.abc import MetaPathFinder

import pyarrow as pa


def raise_gc_threshold() -> None:
    """Raise the GC thresholds. The defaults cause many collections during TF and Ray imports."""
    gc.set_threshold(100_000, 20, 100)


def defer_pandas_import() -> None:
    """Keep pyarrow from importing pandas, for 0.4 s, only to test whether a list is a `Series`.

    pyarrow tries that import once. It still imports pandas for a conversion to or from it.
    """
    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(blocker)


class _PandasBlocker(MetaPathFinder):
    def find_spec(self, fullname: str, *_arguments: object, **_options: object) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)
