"""ASReview's default model with a simulated curator. It runs in an environment with asreview.

Standard input is JSON with `texts`, `labels`, `first_indices` and `batch_size`. Standard output is
the order in which the papers are read.
"""

import json
import sys

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config

task = json.load(sys.stdin)
labels, order = np.array(task["labels"], int), task["first_indices"]
cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
features = cycle.transform(pd.DataFrame(task["texts"], columns=["title", "abstract"]))
while len(order) < len(labels):
    cycle.fit(features[order], labels[order])
    unread = np.setdiff1d(np.arange(len(labels)), order)
    order += unread[cycle.rank(features[unread])][: task["batch_size"]].tolist()
json.dump(order, sys.stdout)
