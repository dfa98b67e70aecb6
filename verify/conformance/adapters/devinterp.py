"""devinterp's SGLD as a sampler: ``rlct conform verify.conformance.adapters.devinterp:subject``."""

import tempfile
from pathlib import Path
from typing import Any

from datasets import Dataset
from devinterp.slt.llc import llc

from verify.conformance import Subject

STEP, WALKERS, DRAWS, STEPS_PER_DRAW = 0.05, 128, 200, 50


def sample(
    model: Any,
    n_beta: float,
    localization: float,
    radius: float | None,
    seed: int,
    step: float = STEP,
    draws: int = DRAWS,
) -> float:
    """Return devinterp's own `llc_mean` for a module whose value is the loss. `step` is lr·nβ."""
    model.w.data = model.w.data.repeat(WALKERS, 1)
    # devinterp is written for language models. The loss ignores the data, so one pair of tokens serves.
    tokens = Dataset.from_dict({"input_ids": [[0, 0]]}).with_format("torch")
    with tempfile.TemporaryDirectory() as folder:
        result = llc(
            model,
            tokens,
            {},
            loss_fn=lambda module, _: module().sum().reshape(1, 1),
            lr=step / n_beta,
            n_beta=n_beta,
            localization=localization,
            bounding_box_size=radius,
            num_chains=1,
            num_draws=draws,
            num_steps_bw_draws=STEPS_PER_DRAW,
            batch_size=1,
            num_init_loss_batches=1,
            init_seed=seed,
            device="cpu",
            output_path=Path(folder, "samples.zarr"),
        )
        return float(result["llc_mean"]) / WALKERS


subject = Subject(
    sample,
    name="devinterp's SGLD",
    form="torch",
    n_beta=100,
    localization=1,
    radius=1,
    tolerance=0.1,
    timeout=300,
    packages=("devinterp", "torch"),
    notes=(
        f"devinterp's llc() with its default SGLD: {DRAWS * STEPS_PER_DRAW:,} steps from the singular point, "
        f"lr·nβ = {STEP}, exact gradients and float64 weights. The adapter sums the losses of {WALKERS} "
        "independent copies of the weights, which act as that many chains at the cost of one. The settings "
        "are the same for every problem, where a user would tune them for each. The tolerance allows for "
        "the bias of a finite step, which is part of SGLD's design. llc_std is a spread between chains and "
        "is not offered as an interval, so none is judged."
    ),
)
