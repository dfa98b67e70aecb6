"""The curve V(t) itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class VolumeCurve:
    """V(t) = ∫_{|f|<t} ψ dw, measured by independent replicates (with |f|² for |f| over ℂ).

    `log_t` descends in equal steps from above the largest |f| seen, so the first column of `log_volumes`
    (replicates × levels) is the mass of the whole region. Each replicate is unbiased for V, not log V.
    """

    log_t: NDArray[np.float64]
    log_volumes: NDArray[np.float64]

    @property
    def log_volume(self) -> NDArray[np.float64]:
        """The logarithm of the replicates' mean."""
        return np.asarray(np.logaddexp.reduce(self.log_volumes, axis=0) - np.log(len(self.log_volumes)))

    @property
    def error(self) -> NDArray[np.float64]:
        """One standard error of `log_volume`."""
        relative = np.exp(self.log_volumes - self.log_volume)
        return np.asarray(relative.std(axis=0, ddof=1) / np.sqrt(len(relative)))
