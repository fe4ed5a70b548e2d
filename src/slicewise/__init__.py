"""Slicewise: may this model replace that one, and where did it get worse?

The names in `__all__` are the public API. So are those of the modules `workflow`, `classification`,
`detection`, `fr` and `metamorphic`. Other modules are not.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Where git checks symlinks out as text files, core/ and the rest are found at the repo's root.
if (Path(__file__).parent / "core").is_file():
    __path__.append(str(Path(__file__).parents[2]))

if TYPE_CHECKING:
    from slicewise.core.analysis.calibration.reliability import Calibration
    from slicewise.core.analysis.comparison import Comparison
    from slicewise.core.analysis.evaluation import Evaluation
    from slicewise.core.analysis.ranking.ranking import Ranking
    from slicewise.core.errors import InputError, SlicewiseError
    from slicewise.core.intake.check import ImportCheck
    from slicewise.core.model.conditions import (
        AllOf,
        AnyOf,
        Between,
        Contains,
        Listed,
        OneOf,
        Region,
    )
    from slicewise.core.model.configuration import Configuration
    from slicewise.core.model.rules import AcceptedLoss, GapLimit, Limit, Margin, Rules
    from slicewise.core.model.rules.domain import Domain
    from slicewise.core.model.settings import CalibrationSettings, Settings
    from slicewise.core.readers.files.source import Source
    from slicewise.core.readers.files.upload import Upload
    from slicewise.notebook.comparing import compare
    from slicewise.report import Report
    from slicewise.sdk.background import BackgroundEvaluator
    from slicewise.sdk.current import use_workspace
    from slicewise.sdk.log import initialize
    from slicewise.workspace import Workspace

__all__ = [
    "AcceptedLoss",
    "AllOf",
    "AnyOf",
    "BackgroundEvaluator",
    "Between",
    "Calibration",
    "CalibrationSettings",
    "Comparison",
    "Configuration",
    "Contains",
    "Domain",
    "Evaluation",
    "GapLimit",
    "ImportCheck",
    "InputError",
    "Limit",
    "Listed",
    "Margin",
    "OneOf",
    "Ranking",
    "Region",
    "Report",
    "Rules",
    "Settings",
    "SlicewiseError",
    "Source",
    "Upload",
    "Workspace",
    "compare",
    "initialize",
    "use_workspace",
]

# Imported on first use, so that `slicewise --help` does not wait for pandas.
_HOMES = {
    "sdk.background": ["BackgroundEvaluator"],
    "core.analysis.calibration.reliability": ["Calibration"],
    "core.analysis.comparison": ["Comparison"],
    "core.analysis.evaluation": ["Evaluation"],
    "core.analysis.ranking.ranking": ["Ranking"],
    "core.model.conditions": ["AllOf", "AnyOf", "Between", "Contains", "Listed", "OneOf", "Region"],
    "core.model.configuration": ["Configuration"],
    "core.errors": ["InputError", "SlicewiseError"],
    "core.intake.check": ["ImportCheck"],
    "core.readers.files.source": ["Source"],
    "core.readers.files.upload": ["Upload"],
    "core.model.rules": ["AcceptedLoss", "GapLimit", "Limit", "Margin", "Rules"],
    "core.model.rules.domain": ["Domain"],
    "core.model.settings": ["CalibrationSettings", "Settings"],
    "notebook.comparing": ["compare"],
    "report": ["Report"],
    "sdk.current": ["use_workspace"],
    "sdk.log": ["initialize"],
    "workspace": ["Workspace"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
