"""The ``audit`` command."""

from dataclasses import asdict

import typer

from amaranth_ecc.cli.common import CurveOption, DesignArgument, JsonOption, print_json


def audit(design: DesignArgument, curve: CurveOption, json: JsonOption = False) -> None:
    """Check that no secret reaches a core's timing or a later reply."""
    from amaranth_ecc.bench.audit import audit as audit_core

    report = audit_core(design, curve)
    if json:
        print_json([{**asdict(report), "passed": report.passed}])
    else:
        path = " -> ".join(report.timing_leak)
        print(f"{report.design} on {report.curve}")
        print(f"timing:  {f'LEAKS through {path}' if path else 'no path from an operand to a handshake'}")
        print(f"         declared public: {', '.join(report.public) or 'nothing'}")
        left = report.residue_leak
        print(f"residue: {f'LEAKS after {left}' if left else 'none seen after a job or a reset'}")
    if not report.passed:
        raise typer.Exit(1)
