"""The kinds of problem on which the engine's rate of wrong answers is measured."""

from hypothesis import strategies as st

from verify.strategies.case import Case, as_ideal, is_polynomial
from verify.strategies.changes import disguised_germs, disguises, losses, other_generators
from verify.strategies.known import germs
from verify.strategies.models import (
    centred,
    larger_models,
    mixture_points,
    model_cases,
    network_points,
    reduced_rank_points,
    sheared_networks,
)
from verify.strategies.regions import (
    boxes,
    positive_priors,
    rival_wells,
    walled_germs,
    weighted_germs,
    with_regular_part,
)


def _disguised(case: Case) -> st.SearchStrategy[Case]:
    return disguises(centred(case), None if is_polynomial(case.problem.generators) else False)


def _restated(case: Case) -> st.SearchStrategy[Case]:
    return st.just(case) | positive_priors(case) | other_generators(as_ideal(case))


_ZEROS = model_cases(8) | mixture_points() | network_points(6) | reduced_rank_points(12)
_IDEALS = germs(4).map(as_ideal) | germs(3).map(as_ideal).flatmap(with_regular_part)

KINDS: dict[str, st.SearchStrategy[Case]] = {
    "disguised germ": disguised_germs(5),
    "regular part mixed in": germs(3).flatmap(with_regular_part).flatmap(disguises),
    "other generators": _IDEALS.flatmap(other_generators).flatmap(disguises),
    "model at its optimum": model_cases(12).flatmap(_restated),
    "zero of a mixture": mixture_points(),
    "zero of a network": network_points().flatmap(_restated),
    "zero of reduced rank regression": reduced_rank_points(),
    "disguised model": _ZEROS.flatmap(lambda case: disguises(centred(case), False)),
    "loss": (_IDEALS | _ZEROS.map(as_ideal)).flatmap(losses),
    "model on its box": model_cases(7, local=False).filter(lambda case: case.problem.box).flatmap(_restated),
    "larger model on its region": larger_models(),
    "sheared network on a box": sheared_networks(),
    "box": boxes("inside") | rival_wells() | boxes("inside").flatmap(positive_priors),
    "box, worst on a wall or irrational": boxes("wall") | boxes("irrational", 3),
    "walls": walled_germs().flatmap(_disguised),
    "prior": weighted_germs().flatmap(_disguised) | disguised_germs(4).flatmap(positive_priors),
}
