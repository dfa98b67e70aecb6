"""A user's vectorised function, as residuals in displacements from a centre."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from zeta.errors import InputError
from zeta.machine.codes import Floats
from zeta.prepare.regions import Centre, describe
from zeta.problem import Problem
from zeta.sampler.start import inside
from zeta.sampler.target import Region

_EPSILON = float(np.finfo(float).eps)
_DIFFERENCE = _EPSILON ** (1 / 3)


class Batch:
    """Points are laid out as (variables, points). With `rooted`, the one residual is √|f|.

    `noise` is the absolute rounding error to assume where the function cannot be run in extended precision.
    """

    def __init__(self, problem: Problem, centre: Centre, region: Region) -> None:
        self._problem, self._centre, self.region = problem, centre, region
        self._complex = problem.field == "complex"
        self._offset = np.array([float(centre[name]) for name in problem.variables])
        self.rooted, self.strict = False, False
        self.count = len(self.raw(region.draw(np.random.default_rng(0), 37) / 64))
        self.scales = np.ones((self.count, 1))
        self.noise: Floats | None = None
        self.pattern = np.ones((self.count, len(region.names)), bool)
        self.blocks: Sequence[Sequence[int]] = ()

    def _arguments(self, points: Floats) -> Any:
        # Proposals stray outside the region, where the function need not be defined. They are rejected anyway.
        reach = np.where([j in self.region.gaussian for j in range(len(points))], 1e3, 1.0)[:, None]
        if self.strict:
            points = np.fmax(
                np.fmin(points, self.region.high[:, None] * reach), self.region.low[:, None] * reach
            )
        return (points[::2] + 1j * points[1::2] if self._complex else points).T + self._offset

    def raw(self, points: Floats) -> Floats:
        """Return the function's own values."""
        assert self._problem.function is not None
        arguments = self._arguments(points)
        values = np.asarray(self._problem.function(arguments))
        shapes = "(points, residuals)" if self._problem.gives_residuals else "(points,)"
        if (
            values.shape[:1] != arguments.shape[:1]
            or values.ndim > 2
            or (not self._problem.gives_residuals and values.size != len(values))
        ):
            raise InputError(f"the callable turned shape {arguments.shape} into {values.shape}, not {shapes}")
        if values.dtype.kind not in "fiu" + "c" * self._complex:
            raise InputError(
                f"the callable returned values of type {values.dtype}, not {self._problem.field} numbers"
            )
        if values.dtype.kind == "f" and values.dtype.itemsize < 8:
            raise InputError(f"the callable returned {values.dtype}, which is too coarse: compute in float64")
        values = values.reshape(len(values), -1).T
        if self.strict and np.isnan(values).any():
            failed = np.isnan(values).any(axis=0) & inside(self.region, points)
            failed &= ((points > self.region.low[:, None]) & (points < self.region.high[:, None])).all(axis=0)
            if failed.any():
                raise InputError(
                    f"the callable returned NaN at {describe(self.region, self._centre, points[:, failed.argmax()])}"
                )
        return np.concatenate([values.real, values.imag]) if self._complex else values

    def extended(self, points: Floats) -> Floats | None:
        """Return the values in extended precision, if the function and the platform can give them."""
        try:
            with warnings.catch_warnings(action="error"):
                values = self.raw(points.astype(np.longdouble))
        except Exception:
            return None
        return values if values.dtype == np.longdouble and np.finfo(np.longdouble).eps < _EPSILON else None

    def _finished(self, values: Floats) -> Floats:
        return np.asarray((np.sqrt(np.abs(values)) if self.rooted else values) * self.scales)

    def _raw_disturbed(self, points: Floats) -> Floats:
        if self.noise is None:
            return self.raw(points.astype(np.longdouble)).astype(float)
        return np.asarray(self.raw(points) + self.noise * np.sin(np.arange(1, points.shape[1] + 1) ** 2.0))

    def __call__(self, points: Floats) -> Floats:
        return self._finished(self.raw(points))

    def disturbed(self, points: Floats) -> Floats:
        return self._finished(self._raw_disturbed(points))

    def linearised(
        self, points: Floats, columns: Sequence[int], disturbed: bool = False
    ) -> tuple[Floats, Floats]:
        """Return the residuals, and their derivatives as (residuals, columns, points)."""
        raw, columns = self._raw_disturbed if disturbed else self.raw, list(columns)
        if self._problem.jacobian is not None and not self._complex:
            values, slopes = raw(points), self._given_jacobian(points)[:, columns]
        else:
            is_linear = tuple(columns) in self.blocks and not points[columns].any()
            if is_linear:
                wider = np.where(self.region.high > -self.region.low, self.region.high, self.region.low)
                steps = wider[columns, None] / 2 * np.ones(points.shape[1])
            else:
                sizes = np.abs(points) / self.region.spread[:, None]
                sizes = np.maximum(sizes, 0.01 * sizes.max(axis=0)) * self.region.spread[:, None]
                # A second step size lets the rounding probe see the truncation error too.
                steps = sizes[columns] * _DIFFERENCE * (1 + disturbed)
            signs = (1,) if is_linear else (1, -1)
            probes = np.repeat(points[:, None], 1 + len(signs) * len(columns), axis=1)
            for k, sign in enumerate(signs):
                probes[columns, 1 + k * len(columns) + np.arange(len(columns))] += sign * steps
            table = raw(probes.reshape(len(points), -1)).reshape(self.count, -1, points.shape[1])
            values, ahead = table[:, 0], table[:, 1 : 1 + len(columns)]
            slopes = (ahead - (table[:, :1] if is_linear else table[:, 1 + len(columns) :])) / (
                len(signs) * steps
            )
        if self.rooted:
            slopes = slopes * (np.sign(values) / (2 * np.sqrt(np.abs(values))))[:, None]
        return self._finished(values), slopes * self.scales[:, :, None]

    def _given_jacobian(self, points: Floats) -> Floats:
        assert self._problem.jacobian is not None
        slopes = np.asarray(self._problem.jacobian(self._arguments(points)), float)
        shape = (points.shape[1], self.count, len(points))
        if slopes.shape not in (shape, shape[::2] if self.count == 1 else shape):
            raise InputError(f"jacobian: expected shape {shape}, found {slopes.shape}")
        return slopes.reshape(shape).transpose(1, 2, 0)
