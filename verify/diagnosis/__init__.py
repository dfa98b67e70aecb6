"""Regular or singular: the Hessian at an optimum, whether that optimum is alone, and what follows for λ."""

from verify.diagnosis.analysis import diagnose
from verify.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
