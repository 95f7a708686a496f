"""Training speed on Adult, against fairlearn and tab-transformer-pytorch.

Our command is timed whole, from its imports to its last file, and fairlearn for `fit` alone. The
networks are timed on one thread each, with the same rows, batch size and optimiser. The peer's
hyper-connections are off: that is the published TabTransformer, and its faster form.
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import torch
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier
from pandas.errors import PerformanceWarning
from sklearn.metrics import roc_auc_score
from tab_transformer_pytorch import TabTransformer

from benchmarks.training import tables
from cohorts.dataset import Dataset
from fairmodel.learning.fitting import Fitting, Problem
from fairmodel.learning.plan import Plan, check_training
from fairmodel.learning.predictor import forward
from fairmodel.learning.presets import PRESETS, Preset
from fairmodel.learning.settings import TrainingSettings

TIMED_BATCHES, REPEATS = 8, 3
# The settings that the peer's README gives.
USUAL = {"dim": 32, "depth": 6, "heads": 8, "attn_dropout": 0.1, "ff_dropout": 0.1}
PEER_BATCH_ROWS, PEER_PATIENCE, PEER_EPOCHS = 256, 3, 20


class Peer:
    """tab-transformer-pytorch on a cohort, with its numbers standardised."""

    def __init__(self, dataset: Dataset, plan: Plan, **shape) -> None:
        frame = tables.tree_inputs(dataset)
        codes = frame.select_dtypes("category").apply(lambda column: column.cat.codes + 1)
        numbers = frame.select_dtypes("number")
        known = numbers.iloc[plan.split.train]
        self.codes = torch.tensor(codes.to_numpy(np.int64))
        self.numbers = torch.tensor(((numbers - known.mean()) / known.std()).to_numpy(np.float32))
        self.y = torch.tensor(dataset.y, dtype=torch.float32)
        torch.manual_seed(0)
        self.network = TabTransformer(
            categories=tuple(int(highest) + 1 for highest in codes.max()),
            num_continuous=numbers.shape[1],
            mlp_act=torch.nn.ReLU(),
            num_residual_streams=1,
            **shape,
        )
        self.optimiser = torch.optim.AdamW(self.network.parameters())

    def step(self, rows: np.ndarray) -> None:
        logits = self.network.train()(self.codes[rows], self.numbers[rows])[:, 0]
        self.optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, self.y[rows]).backward()
        self.optimiser.step()

    @torch.inference_mode()
    def logits(self, rows: np.ndarray) -> np.ndarray:
        pieces = np.array_split(rows, len(rows) // PEER_BATCH_ROWS)
        network = self.network.eval()
        return torch.cat([network(self.codes[p], self.numbers[p])[:, 0] for p in pieces]).numpy()


def new_fitting(dataset: Dataset, plan: Plan, preset: Preset, model: str) -> Fitting:
    problem = Problem.encode(dataset, plan, binned=preset.binned_numbers)
    return Fitting(problem, preset, model, seed=0)


def our_logits(fitting: Fitting) -> np.ndarray:
    problem, shape = fitting.problem, fitting.preset.architecture
    tensors = {name: tensor.numpy() for name, tensor in fitting.tensors.items()}
    logits = np.empty(len(problem.y))
    for rows, _, piece in forward(tensors, shape, problem.encoded, problem.plan.tasks.of_row):
        logits[rows] = piece
    return logits


def seconds_of(work: Callable, *arguments, **options) -> tuple[float, float]:
    """On the clock, and of the processor."""
    clock, processor = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    return time.perf_counter() - clock, time.process_time() - processor


def whole_command(data: Path, dataset: Dataset, plan: Plan) -> Iterator[list[str]]:
    table, schema = tables.table_paths(data, "adult")
    with tempfile.TemporaryDirectory() as out:
        options = ["--schema", schema, "--weights", data / "published_weights.json", "--out", out]
        costs = sorted(tables.run_fairsay("train", table, *options) for _ in range(REPEATS))
    ours = costs[REPEATS // 2]
    yield ["`fairsay train`, all attributes", f"{ours.seconds:.1f}", f"{ours.cpu_seconds:.1f}", ""]
    rows = plan.split.train
    x, y, crossed = tables.tree_inputs(dataset), dataset.y, tables.crossed_groups(dataset)
    for name, groups in (("all attributes", crossed), ("sex", dataset.groupings["gender"].codes)):
        trees = LGBMClassifier(verbose=-1, random_state=0)
        reduction = ExponentiatedGradient(trees, DemographicParity())
        spent = seconds_of(reduction.fit, x.iloc[rows], y[rows], sensitive_features=groups[rows])
        ratio = f"{spent[0] / ours.seconds:.1f}x"
        yield [
            f"`ExponentiatedGradient`, parity by {name}",
            *(f"{each:.1f}" for each in spent),
            ratio,
        ]


def equal_size(dataset: Dataset, plan: Plan, name: str) -> list[str]:
    """Both get the preset's Transformer and one hidden layer as wide as its output."""
    shape = PRESETS[name].architecture
    peer = Peer(
        dataset,
        plan,
        dim=shape.width,
        depth=shape.layers,
        heads=shape.attention_heads,
        dim_head=shape.width // shape.attention_heads,
        mlp_hidden_mults=(1,),
    )
    hidden = peer.codes.shape[1] * shape.width + peer.numbers.shape[1]
    # The peer's gated feed-forward block has as many numbers as a plain one of six widths.
    matched = replace(shape, feed_forward=6 * shape.width, trunk=hidden, head=1)
    preset = replace(
        PRESETS["default"],
        architecture=matched,
        binned_numbers=False,
        half_precision=PRESETS[name].half_precision,
    )
    ours = [new_fitting(dataset, plan, preset, model) for model in ("baseline", "feri")]
    order = np.random.default_rng(0).permutation(plan.split.train)
    batches = order[: TIMED_BATCHES * ours[0].batch_rows].reshape(TIMED_BATCHES, -1)
    steps = [peer.step, *(lambda rows, each=each: list(each.step(rows)) for each in ours)]
    spent = [[seconds_of(step, rows)[1] for step in steps] for rows in batches]
    theirs, *rates = (batches.shape[1] / median(column) for column in zip(*spent, strict=True))
    sizes = [sum(map(torch.numel, peer.network.parameters())), len(ours[0].parameters.values)]
    return [
        f"width {shape.width}, {shape.layers} deep",
        " and ".join(f"{size:,}" for size in sizes),
        f"{theirs:,.0f}",
        *(f"{rate:,.0f} ({rate / theirs:.1f}x)" for rate in rates),
    ]


def time_to_auroc(dataset: Dataset, plan: Plan) -> Iterator[list[str]]:
    """The peer stops at its best epoch on validation rows; our baseline runs to its own end."""
    split, y, rng = plan.split, dataset.y, np.random.default_rng(0)
    peer, spent, best, best_epoch = Peer(dataset, plan, **USUAL), 0.0, 0.0, 0
    for epoch in range(1, PEER_EPOCHS + 1):
        batches = np.array_split(rng.permutation(split.train), len(split.train) // PEER_BATCH_ROWS)
        spent += sum(seconds_of(peer.step, rows)[1] for rows in batches)
        auroc = roc_auc_score(y[split.validation], peer.logits(split.validation))
        if auroc > best:
            best, best_epoch, theirs = auroc, epoch, spent
            tested = roc_auc_score(y[split.test], peer.logits(split.test))
        elif epoch - best_epoch == PEER_PATIENCE:
            break
    yield ["tab-transformer-pytorch", best_epoch, f"{tested:.4f}", f"{theirs:.1f}", ""]
    started = time.process_time()
    fitting = new_fitting(dataset, plan, PRESETS["default"], "baseline")
    list(fitting.run())
    ours = time.process_time() - started
    auroc = roc_auc_score(y[split.test], our_logits(fitting)[split.test])
    epochs = len(fitting.history)
    yield ["our baseline", epochs, f"{auroc:.4f}", f"{ours:.2f}", f"{theirs / ours:.0f}x"]


def main() -> None:
    parser = tables.new_parser(__doc__)
    parts = ("command", "size", "auroc")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    warnings.simplefilter("ignore", PerformanceWarning)  # fairlearn's own, hundreds of times
    dataset = tables.load_table(args.data, "adult")
    plan = check_training(dataset, TrainingSettings())
    if "command" in args.parts:
        headings = ["", "seconds", "CPU seconds", "its time over ours"]
        tables.print_table("One training", headings, whole_command(args.data, dataset, plan))
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if "size" in args.parts:
        headings = ["size", "its parameters and ours", "its rows a second", "our baseline", "FERI"]
        lines = [equal_size(dataset, plan, name) for name in PRESETS]
        tables.print_table("Training rows a second, at equal size", headings, lines)
    if "auroc" in args.parts:
        headings = ["", "epochs", "test AUROC", "CPU seconds", "its time over ours"]
        tables.print_table("Time to the best AUROC", headings, time_to_auroc(dataset, plan))


if __name__ == "__main__":
    main()
