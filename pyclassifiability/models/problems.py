"""What can go wrong in a fit without stopping it, and what that means."""

from enum import StrEnum


class Problem(StrEnum):
    SEPARATION = "separation"
    UNSEEN_LEVEL = "unseen level"
    SMALL_EASY_GROUP = "small easy group"
    SMALL_HARD_GROUP = "small hard group"
    NO_VARIATION = "nothing varies"


_MEANINGS: dict[str, str] = {
    Problem.SEPARATION: (
        "The variables split some training patients' classes perfectly, so the logistic model's "
        "probabilities for such patients are 0 or 1. Its classes are usable; its coefficients "
        "are not."
    ),
    Problem.UNSEEN_LEVEL: (
        "A held-out patient had a factor level that the fit had not seen, and it was read as the "
        "most frequent level. Merging rare levels avoids this."
    ),
    Problem.SMALL_EASY_GROUP: (
        "The easy group had under 3 patients of a class, so its gene classifier came from the "
        "whole training set."
    ),
    Problem.SMALL_HARD_GROUP: (
        "The hard group had under 3 patients of a class, so its clinical model came from the "
        "whole training set."
    ),
    Problem.NO_VARIATION: "No predictor varied, so every patient was given the prevalence.",
}


def meaning(problem: str) -> str:
    """A problem in plain words."""
    return _MEANINGS.get(problem, "R gave this warning while fitting.")
