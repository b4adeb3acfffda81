"""Run the CLI as `python -m litmine_jobs`, on nodes that have the code but no entry point."""

import sys

from litmine_jobs.cli import main

sys.exit(main())
