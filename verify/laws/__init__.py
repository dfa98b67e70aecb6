"""Laws of (λ, θ), each stated once over any estimator, and tested by Hypothesis.

`LAWS` holds them by name, and `rlct selftest --list` prints them. Splitting would satisfy `sum`,
`decomposition`, `bounds`, `regular_point` and `degenerate_hessian` by construction, so they run with
`split=False`. The law `split` is skipped for an estimator without that parameter. In `calibration`, at most 2
of 8 intervals may miss. In the laws of learning curves, a sampled mean may be off by 5.5 standard errors,
plus about 0.03 for finite n, and `free_energy` runs from n = 10⁴ to 10¹².

An attempt misses if the two sides' intervals exclude the relation, or if both give a θ or a fraction and
these differ. Every reading has its own seed. A sound estimator may miss on 2% of readings: 1% for its
interval, and 1% for θ and the fraction. A run fails such an estimator with probability at most 10⁻³. Half of
that sets the number of attempts, usually 4 to 7, on which an instance must miss in a row. The other half
bounds the slips, which are instances that missed at first and then held.

`verify.laws.broken` holds the engine with one fault at a time, and its `CAUGHT_BY` names the law that catches
each: `ignores_log_factor`, `half_dimension`, `five_percent_low`, `complex_for_real`, `newton_bound_only`,
`global_for_local`, `ignores_prior`, `narrow_intervals`, `splits_one_too_many` and `printed_theorem_6`.
"""

from verify.laws import agreement, fisher, learning, lemmas, proofs, statistical, theorems
from verify.laws.charts import Chart, blow_up
from verify.laws.law import Law, LawReport, TrialResult, run_law
from verify.laws.suite import Summary, run_laws
from verify.laws.trial import Decided, Exact, Rule, Trial

__all__ = [
    "LAWS",
    "Chart",
    "Decided",
    "Exact",
    "Law",
    "LawReport",
    "Rule",
    "Summary",
    "Trial",
    "TrialResult",
    "blow_up",
    "run_law",
    "run_laws",
]

LAWS = {
    law.name: law
    for module in (agreement, lemmas, theorems, fisher, learning, statistical, proofs)
    for law in module.LAWS
}
