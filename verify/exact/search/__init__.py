"""Finds proofs. Nothing here is trusted: a mistake can lose a bound, but cannot make a false one."""
