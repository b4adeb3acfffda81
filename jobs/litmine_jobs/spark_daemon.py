"""PySpark's worker daemon for local mode, with a faster start-up.

This module is outside `litmine_jobs.spark` so that it imports nothing before `sys.path` is set.
"""

import sys

if __name__ == "__main__":
    # Spark puts zipped copies of PySpark first, which are compiled at every start, and whose
    # directories are read again for every task. The installed package is identical.
    sys.path[:] = [path for path in sys.path if not path.endswith((".zip", ".jar"))]

    from pyspark.daemon import manager

    from litmine_jobs.start_up import defer_pandas_import

    defer_pandas_import()
    manager()
