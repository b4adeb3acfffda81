"""The execution layer of `litmine`: Spark, Ray Tune, Horovod, the CLI and pipelines."""
