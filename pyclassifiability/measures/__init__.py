"""Measures of predictive accuracy, as plain functions of outcomes and predictions.

Each takes ``event`` first: 1 for the event or poor class and 0 otherwise; with ``time``, 2 is a
competing event. Higher scores mean higher risk, and nothing is flipped to look better. None
starts R. Intervals are for fixed predictions on patients whom the model has not seen; unless a
function says otherwise, they come from a seeded Bayesian bootstrap of the patients.

Times that differ only by rounding error are tied, as in ``coxph``. Follow-up may end at the
horizon; the patients censored there are then the controls.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
