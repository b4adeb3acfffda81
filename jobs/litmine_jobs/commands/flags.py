"""Parameter annotations that several commands share."""

from typing import Annotated

from cyclopts import Parameter

from litmine_jobs.cluster_settings import ClusterSettings

FLATTEN_FIELDS = Parameter(name="*")
OutFlag = Annotated[
    str, Parameter(help="The artifact to create or update: a directory or s3:// URI.")
]
ClusterFlags = Annotated[ClusterSettings | None, Parameter(name="*", group="Clusters")]
