"""Proved bounds on λ and θ, with certificates. Nothing here samples or looks an answer up."""

from verify.exact.bounds import QUICK, Bounds, prove
from verify.exact.certificate import Certificate, CertificateError
from verify.exact.search.opening import Hint

__all__ = ["QUICK", "Bounds", "Certificate", "CertificateError", "Hint", "prove"]
