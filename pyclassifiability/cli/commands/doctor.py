"""Check R and its packages, and say how to mend what is missing."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace) -> int:
    from r_bridge.doctor import diagnose

    checks = diagnose()
    for check in checks:
        print(f"{'ok' if check.passed else 'MISSING':8}{check.subject:14}{check.detail}")
    return 0 if all(check.passed or not check.required for check in checks) else 2
