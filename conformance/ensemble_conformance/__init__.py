"""Check boosting and ensemble libraries against the reference, round by round.

Names are imported on first use: the command line starts quickly, and the adapters can run in
an interpreter that has none of the harness's dependencies.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemble_conformance.api import audit as audit
    from ensemble_conformance.api import check as check
    from ensemble_conformance.api import identify as identify
    from ensemble_conformance.core.errors import SubjectError as SubjectError
    from ensemble_conformance.core.errors import UsageError as UsageError
    from ensemble_conformance.core.program import Program as Program
    from ensemble_conformance.core.protocol import Case as Case
    from ensemble_conformance.core.protocol import ExportedTree as ExportedTree
    from ensemble_conformance.core.protocol import Offer as Offer
    from ensemble_conformance.core.protocol import Reply as Reply
    from ensemble_conformance.libraries.adapter import Adapter as Adapter
    from ensemble_conformance.libraries.adapter import RefittingAdapter as RefittingAdapter
    from ensemble_conformance.libraries.estimators import adapt as adapt
    from ensemble_conformance.reporting.audit_report import AuditReport as AuditReport
    from ensemble_conformance.reporting.report import Report as Report
    from ensemble_conformance.testing import parametrize_with_checks as parametrize_with_checks

_MODULES = {
    "Adapter": "libraries.adapter",
    "AuditReport": "reporting.audit_report",
    "Case": "core.protocol",
    "ExportedTree": "core.protocol",
    "Offer": "core.protocol",
    "Program": "core.program",
    "RefittingAdapter": "libraries.adapter",
    "Reply": "core.protocol",
    "Report": "reporting.report",
    "SubjectError": "core.errors",
    "UsageError": "core.errors",
    "adapt": "libraries.estimators",
    "audit": "api",
    "check": "api",
    "identify": "api",
    "parametrize_with_checks": "testing",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
