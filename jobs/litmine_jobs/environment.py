"""Environment variables, which are the only interface to some of the engines' options."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def override_environment(**variables: str) -> Iterator[None]:
    """Set `variables` in `os.environ`, and restore all of `os.environ` on exit.

    That also reverts the variables that an engine sets for itself within the block.
    """
    previous_environment = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - previous_environment.keys():
            del os.environ[name]
        os.environ.update(previous_environment)
