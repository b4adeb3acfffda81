"""Hyperparameter search for embeddings. `litmine_jobs.tune` schedules the trials."""
