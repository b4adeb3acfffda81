"""Train every Keras network on JAX, for a GPU host without TensorFlow.

The product's training loop needs TensorFlow, so each process substitutes a module that takes the
network, optimizer, loss and batches that the product built. JAX compiles once for each batch shape,
so the steps cycle over `BATCH_COUNT` real batches. Batch preparation and validation are not timed.
"""

import multiprocessing
import os
import sys
import time
from importlib.util import find_spec
from itertools import islice
from types import SimpleNamespace

import litmine
from litmine.classifiers.architecture_registry import ARCHITECTURES
from tests.benchmarks.gpu import BATCH_SIZE, TRAINING_SETS, build_elmo_corpus
from tests.benchmarks.harness import ResultRow

BATCH_COUNT = 4
DURATION_SECONDS = 1.0
SETTINGS_TYPES = {"ppi": "PpiSettings", "method": "MethodSettings", "triage": "TriageSettings"}
RUNS = [
    (kind, network_name, precision)
    for kind, network_name in [*ARCHITECTURES, ("elmo", "small"), ("elmo", "paper")]
    for precision in ("float32", "mixed")
]


class TaskCapturedError(Exception):
    """Carries the training task out of the stage that built it."""


def capture_task(run_stage):
    """Return the `(network, optimizer, compute_losses, iter_batches)` that `run_stage` builds."""
    import keras  # noqa: PLC0415 (KERAS_BACKEND must be set first)

    def raise_task(task, **_options):
        raise TaskCapturedError(task)

    sys.modules["litmine.training.loop"] = SimpleNamespace(
        TrainingTask=lambda *fields: fields,
        EpochResult=None,
        compile_inference=lambda _: None,
        train_network=raise_task,
    )
    sys.modules["litmine.classifiers.lstm"] = SimpleNamespace(FinalStateLstm=keras.layers.LSTM)
    try:
        run_stage()
    except TaskCapturedError as captured:
        return captured.args[0][:4]


def measure_network(kind, network_name, precision, work_directory, barrier, lock):
    """Return the examples (for ELMo, tokens) a second, and the first and last loss."""
    os.environ.update(KERAS_BACKEND="jax", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax  # noqa: PLC0415 (reads the environment on import)

    from litmine.training.collective import SINGLE_WORKER  # noqa: PLC0415

    output_directory = work_directory / f"jax-{kind}-{network_name}-{precision}"
    options = {"launch": lambda job, *_: [job(SINGLE_WORKER)]}

    def run_stage():
        if kind == "elmo":
            settings = litmine.EmbedSettings(
                algorithm="elmo", preset=network_name, precision=precision
            )
            litmine.embed(build_elmo_corpus(work_directory), output_directory, settings, **options)
        else:
            settings_type = getattr(litmine, SETTINGS_TYPES[kind])
            settings = settings_type(
                network=network_name, precision=precision, batch_size=BATCH_SIZE
            )
            litmine.train_classifier([TRAINING_SETS[kind]], output_directory, settings, **options)

    try:
        network, optimizer, compute_losses, iter_batches = capture_task(run_stage)
        optimizer.build(network.trainable_variables)
        batches = jax.device_put([tuple(batch) for batch in islice(iter_batches(1), BATCH_COUNT)])

        def compute_loss(parameters, buffers, inputs, targets, weights):
            import keras  # noqa: PLC0415

            outputs, buffers = network.stateless_call(parameters, buffers, inputs, training=True)
            mapping = list(zip(network.trainable_variables, parameters, strict=True))
            with keras.StatelessScope(mapping):  # the loss reads the regularizers' variables
                losses = compute_losses(outputs, targets)
            return (losses * weights).sum() / weights.sum(), buffers

        @jax.jit
        def run_step(state, batch):
            parameters, buffers, moments = state
            differentiate = jax.value_and_grad(compute_loss, has_aux=True)
            (loss, buffers), gradients = differentiate(parameters, buffers, *batch)
            parameters, moments = optimizer.stateless_apply(moments, gradients, parameters)
            return (parameters, buffers, moments), loss

        def run_cycle(state):
            total_loss = 0
            for batch in batches:
                state, loss = run_step(state, batch)
                total_loss += float(loss)
            return state, total_loss / len(batches)

        groups = network.trainable_variables, network.non_trainable_variables, optimizer.variables
        state, first_loss = run_cycle(
            tuple([variable.value for variable in group] for group in groups)
        )
        state, _ = run_cycle(state)
    finally:
        barrier.wait()  # nothing is timed until every process has compiled
    with lock:
        start_time, cycle_count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start_time) < DURATION_SECONDS:
            (state, last_loss), cycle_count = run_cycle(state), cycle_count + 1
    example_count = sum(float(weights.sum()) for _, _, weights in batches)
    return example_count * cycle_count / seconds, first_loss, last_loss


def benchmark_jax_networks(work_directory, _full_size):
    if find_spec("jax") is None:
        print("Skipping jax-networks: JAX is not installed", file=sys.stderr)
        return
    build_elmo_corpus(work_directory)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(len(RUNS)) as pool:
        shared_arguments = work_directory, manager.Barrier(len(RUNS)), manager.Lock()
        results = [pool.apply_async(measure_network, (*run, *shared_arguments)) for run in RUNS]
        for run, result in zip(RUNS, results, strict=True):
            rate, first_loss, last_loss = result.get()
            unit = "tokens" if run[0] == "elmo" else "examples"
            yield ResultRow(
                f"{' '.join(run)}, loss {first_loss:.3f} to {last_loss:.3f}, {unit} a second", rate
            )
