"""Checks of everything that Pathotyper depends on.

A check returns what it found, or raises an error that says how to mend the fault. Each imports its
own libraries, so that a broken one is a finding like any other.
"""

from pathotyper.cli.checks.running import CheckResult, run_checks

__all__ = ["CheckResult", "run_checks"]
