"""What every validation in another cohort holds, besides the frozen model's performance."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyclassifiability.analyses.recalibration import Method, recalibrate
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.saved_model import SavedModel
from pyclassifiability.learners.design import Patients
from pyclassifiability.storage.characteristics import characteristics, side_by_side
from pyclassifiability.storage.fingerprints import Fingerprints, Identities
from pyclassifiability.storage.folder import FileWriter

ADJUSTED, RECALIBRATED = "adjusted-model.json", "recalibrated-model.json"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class External(Result):
    """A saved model in a cohort that it was not fitted to.

    Attributes
    ----------
    model
        The saved model. After ``other_platform`` it is adjusted to that platform, and is saved as
        adjusted-model.json.
    characteristics
        ``variable, level``; for ``training`` and ``new`` the level's share, or the median with the
        quartiles in ``_lower`` and ``_upper``; and the ``standardised_difference``. None for a
        model file of release 1.
    recalibrated, recalibration
        After ``recalibrate``: the new model, saved as recalibrated-model.json, which no measure
        here describes; and ``model, route, intercept, slope, slope_error``.
    """

    model: SavedModel
    characteristics: pd.DataFrame | None
    recalibrated: SavedModel | None = None
    recalibration: pd.DataFrame | None = None

    def other_files(self) -> dict[str, FileWriter]:
        adjusted = self.model if self.run["options"].get("other_platform") else None
        models = {ADJUSTED: adjusted, RECALIBRATED: self.recalibrated}
        return {name: model.save for name, model in models.items() if model is not None}

    def transport_in_words(self) -> list[str]:
        """Say how the model was brought to these patients, and what was made from them."""
        model, lines = self.model, []
        if model.adjustment is not None and model.panel is not None:
            lines.append(model.adjustment.in_words(model.panel))
        lines += [
            f"The model had been recalibrated ({each.method}) in {each.patients} other patients."
            for each in model.recalibrations
        ]
        if self.recalibrated is not None:
            lines.append(
                f"A copy with a new {_ESTIMATED[self.recalibrated.recalibrations[-1].method]} was "
                "made from these patients. It is not yet validated: every measure here is the "
                "frozen model's."
            )
        return lines


_ESTIMATED = {"baseline": "baseline", "slope": "baseline and slope"}


def external_parts(
    model: SavedModel, patients: Patients, identities: Identities, method: Method | None
) -> dict[str, Any]:
    """Return the fields of an `External`."""
    outcome, trained = identities.outcome, model.training.characteristics
    new = characteristics(model.variables, patients.clinical, outcome)
    parts = {"model": model, "characteristics": side_by_side(trained, new) if trained else None}
    if method is None:
        return parts
    changed, table = recalibrate(model, method, patients, outcome, Fingerprints.of(identities))
    return parts | {"recalibrated": changed, "recalibration": table}
