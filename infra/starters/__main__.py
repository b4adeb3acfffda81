"""Rebuild the bundled starter models from the public data that their model cards list.

    python -m infra.starters DATA [NAME ...]

`build_NAME` in `infra/starters/NAME.py` trains the model under runs/starters and evaluates it. The
model is then copied into lib/litmine/starter, and the scores in its model card are updated.
"""

import logging
import sys
from pathlib import Path
from pkgutil import resolve_name

from infra.starters.install import install_starter

STARTER_NAMES = ("vectors", "parser", "genes", "mentions", "method", "ppi", "triage", "ranker")
"""In build order: a model may depend on those before it."""

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("litmine").setLevel(logging.INFO)
    for name in sys.argv[2:] or STARTER_NAMES:
        build_starter = resolve_name(f"infra.starters.{name}:build_{name}")
        install_starter(name, *build_starter(Path(sys.argv[1])))
