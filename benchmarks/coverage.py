"""How often the 95% intervals cover the truth, and how often each verdict is given.

    python -m benchmarks.coverage FOLDER [--rounds 20] [--only cv,split] [--repeats 2]

Each round analyses new cohorts in every cell, and appends them to FOLDER/cohorts.csv, so a run can
be stopped and resumed. FOLDER/cells.csv has each cell's coverage, and the summary is printed.
The truth is how the cohort's own model does on a large fresh sample. Real genes are read from
$PYCLASSIFIABILITY_DATA, and are left out if that is unset.
"""

import argparse
import functools
import os
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

import pyclassifiability as pc
from benchmarks.populations import OUTCOMES, Population
from pyclassifiability.analyses.risks.scoring import Scoring
from pyclassifiability.analyses.study import study_of
from pyclassifiability.evaluation import Predictions, Repeat
from pyclassifiability.learners.averaged.learner import AllGenes
from pyclassifiability.learners.catalogue import make_learners
from pyclassifiability.learners.nested import Nested
from pyclassifiability.learners.training import TrainingSet
from pyclassifiability.measures.intervals import Z_95

FIRST_SEED, SEEDS_IN_A_ROUND = 200_000, 1000  # The methods were designed on lower seeds.
SIZES, RATIOS = (50, 150, 300), (1, 1.25, 2)
SETTINGS = ("routing", "genes", "clinical", "additive", "noise")
MODELS = ("expression", "clinical", "prevalidation", "multistep", "averaged")
COMPARED_GENES, KEPT_GENES = 100, 60
BOOTSTRAP_SAMPLES, TRAINING_PATIENTS = 20, 150
# Pairing a fresh patient with so many others is as good as with all, and far quicker.
PAIRED_WITH = 100
CELL = ["scheme", "outcome", "marker", "ratio", "patients"]
HEADLINES = [
    *product(["deciding"], ["clinical", "combined", "gain"]),
    *product(["brier"], ["combined", "gain"]),
    *product(["observed_expected", "calibration_slope"], ["combined"]),
]
FOUND = ["measure", "model", "validated", "lower", "upper", "truth", "release_1_width", "verdict"]


class Cell(NamedTuple):
    """It gets a cohort in one round of ``every``. For compare, the marker is a setting."""

    scheme: str
    outcome: str
    marker: str
    ratio: float
    patients: int
    every: int


def cells():
    def grid(scheme, markers, ratios=RATIOS, sizes=SIZES, outcomes=OUTCOMES, every=1):
        return [Cell(scheme, *each, every) for each in product(outcomes, markers, ratios, sizes)]

    return [
        *grid("cv", ["column", "genes"]),
        *grid("cv", ["real genes"], every=3),
        *grid("split", ["column", "genes"], every=3),
        *grid("external", ["column", "genes"], every=4),
        *grid("bootstrap", ["column", "genes"], sizes=[150], every=5),
        *grid("compare", SETTINGS, [1], [50, 150], ["two classes"], every=2),
        # These are for the verdicts, wrong and right.
        *grid("cv", ["redundant genes"], [1]),
        *grid("cv", ["column"], [1.5], [300]) * 3,
    ]


def of_added_value(cell, seed, repeats):
    population = Population(cell.outcome, cell.marker, cell.ratio)
    draw = population.draw(TRAINING_PATIENTS if cell.scheme == "external" else cell.patients, seed)
    cohort, horizon = population.cohort(draw), population.horizon
    resampling = {
        "split": {"validation": "split"},
        "external": {"validation": "split"},
        "bootstrap": {"validation": "bootstrap", "repeats": BOOTSTRAP_SAMPLES},
    }.get(cell.scheme, {"repeats": repeats})
    result = pc.added_value(cohort, horizon=horizon, seed=seed, jobs=1, **resampling)

    study = study_of(cohort, seed, horizon)
    risks = result.patient_risks.query("model == 'combined'")
    reported = risks["held_out" if cell.scheme == "split" else "apparent"].to_numpy()
    rows = np.flatnonzero(np.isnan(reported)) if cell.scheme == "split" else np.arange(len(study))
    training = TrainingSet(study, rows)
    marker = len(cohort.variables) if cell.marker == "column" else AllGenes(beside_clinical=True)
    learners = {"baseline": (False, None), "clinical": (True, None), "combined": (True, marker)}
    models = {name: Nested(*terms).fit(training) for name, terms in learners.items()}
    refitted = models["combined"].predict(study.patients, horizon).risk
    assert np.nanmax(abs(refitted - reported)) < 1e-6, "This is not the model that was validated."

    if cell.scheme == "external":
        new = population.draw(cell.patients, [seed, 1])
        result = pc.validate(result.model, *population.tables(new, "new"))
    cutoff = result.model.marker_settings.cutoff
    gains = {"gain": ("combined", "clinical")}
    scoring = Scoring.of(result.cohort.outcome, horizon, cutoff, (cutoff,), gains)
    truth = true_measures(models, scoring, *population.fresh(draw))
    found = result.measures.query("model != 'baseline'").join(truth, on=truth.index.names)
    found = found.dropna(subset="truth").assign(verdict=result.verdict.answer)
    deciding = found[found["measure"] == result.verdict.measure]
    return pd.concat([found, deciding.assign(measure="deciding")])


def true_measures(models, scoring, patients, outcome):
    predictions = Predictions.of(models.items(), patients, scoring.horizon)
    rows = np.arange(len(outcome))
    # With no hazards there is no inaccuracy over time, which is too slow for so many patients.
    arrays = rows, rows // PAIRED_WITH, predictions.risk, predictions.score
    fresh = Repeat(tuple(models), *arrays, [[None] * len(models)])
    scores = scoring.score(fresh, outcome, np.ones((len(rows), 1)))
    truth = pd.Series({key: each[0] for key, each in scores.items() if each.ndim == 1})
    return truth.rename("truth").rename_axis(["measure", "model"])


def of_compare(cell, seed, repeats):
    cohort = pc.simulate(cell.marker, patients=cell.patients, genes=COMPARED_GENES, seed=seed)
    options = {"n_genes": KEPT_GENES}
    result = pc.compare(cohort, models=MODELS, k=10, repeats=1, seed=seed, jobs=1, **options)
    fresh, whole, truth = _fresh_study(cell.marker), study_of(cohort, seed).whole(), {}
    for name, learner in make_learners(MODELS, options).items():
        missed = learner.fit(whole).predict(fresh.patients).poor != fresh.outcome.poor
        truth[name] = pd.Series(missed).groupby(fresh.outcome.poor).mean().mean()

    held_out = result.predictions.assign(wrong=lambda t: 1.0 * (t["truth"] != t["prediction"]))
    wrong = held_out.pivot(index=["truth", "sample", "repeat"], columns="model", values="wrong")
    own = result.performance.rename(columns={"balanced_error": "validated"})
    own = own.assign(measure="balanced_error", truth=own["model"].map(truth))
    own["release_1_width"] = [release_1_width(wrong[model]) for model in own["model"]]
    pairs = result.differences.rename(columns={"difference": "validated"})
    names = list(zip(pairs["model"], pairs["reference"], strict=True))
    pairs = pairs.assign(
        measure="paired_difference",
        model=[f"{model} - {reference}" for model, reference in names],
        truth=[truth[model] - truth[reference] for model, reference in names],
        release_1_width=[release_1_width(wrong[a], wrong[b]) for a, b in names],
    )
    return pd.concat([own, pairs])


@functools.cache
def _fresh_study(setting):
    return study_of(pc.simulate(setting, patients=5000, genes=COMPARED_GENES, seed=10**8), 1)


def release_1_width(wrong, reference=None):
    """The width that release 1 would give to a balanced error, or to a paired difference."""
    classes = (wrong if reference is None else wrong - reference).groupby("truth")
    patients = classes.apply(lambda losses: losses.index.unique("sample").size)
    margin = 1.3 * Z_95 * np.sqrt(((classes.var(ddof=0) + 1 / patients) / patients / 4).sum())
    ours = wrong.groupby("truth").mean().mean()
    if reference is None:
        return min(ours + margin, 1) - max(min(ours, 0.5) - margin, 0)
    theirs = reference.groupby("truth").mean().mean()
    low, high = sorted((ours - theirs, min(ours, 0.5) - min(theirs, 0.5)))
    return min(high + margin, 1) - max(low - margin, -1)


def simulate(file, rounds, schemes, repeats):
    done = set(pd.read_csv(file, usecols=["seed"])["seed"]) if file.exists() else set()
    for number, (position, cell) in product(range(rounds), enumerate(cells())):
        seed = FIRST_SEED + number * SEEDS_IN_A_ROUND + position
        # The offset spreads the cells that wait their turn evenly over rounds, sizes and ratios.
        due = (number + position + position // 3 + position // 9) % cell.every == 0
        lacks_data = cell.marker == "real genes" and "PYCLASSIFIABILITY_DATA" not in os.environ
        if seed in done or not due or lacks_data or (schemes and cell.scheme not in schemes):
            continue
        try:
            found = (of_compare if cell.scheme == "compare" else of_added_value)(
                cell, seed, repeats
            )
        except pc.InputError as error:
            found = pd.DataFrame({"measure": ["refused"], "verdict": [str(error)]})
        found = found.assign(**cell._asdict(), seed=seed).reindex(columns=[*CELL, "seed", *FOUND])
        found.to_csv(file, mode="a", header=not file.exists(), index=False)


def summarise(folder):
    rows = pd.read_csv(folder / "cohorts.csv")
    cohorts = rows.drop_duplicates("seed")
    show(
        "Cohorts",
        pd.crosstab(cohorts["scheme"], cohorts["measure"].eq("refused").rename("refused")),
    )
    verdicts = cohorts[cohorts["scheme"] == "cv"]
    for by in ["ratio", "marker"], ["ratio", "patients"], ["ratio", "outcome"]:
        answers = pd.get_dummies(verdicts["verdict"]).groupby([verdicts[name] for name in by])
        show("Verdicts", (100 * answers.mean()).assign(cohorts=answers.size()))

    rows = rows[rows["model"].ne("marker") & rows["validated"].notna()]
    # An estimate without limits counts as a miss.
    rows["covered"] = 100.0 * rows["truth"].round(12).between(rows["lower"], rows["upper"])
    rows["width"] = rows["upper"] - rows["lower"]
    cells = rows.groupby([*CELL, "measure", "model"])["covered"].agg(["size", "mean"])
    cells.columns = ["cohorts", "coverage"]
    covered = (cells["cohorts"] * cells["coverage"] / 100).round()
    cells["p_of_90"] = binom.cdf(covered, cells["cohorts"], 0.9)
    cells.round(3).to_csv(folder / "cells.csv")

    compared, rows = rows[rows["scheme"] == "compare"], rows[rows["scheme"] != "compare"]
    for by in ["measure"], ["measure", "patients"], ["measure", "marker"]:
        means = compared.groupby(by)[["covered", "width", "release_1_width"]].mean()
        # One cohort's intervals are not independent, so the error is taken over cohorts.
        error = compared.groupby([*by, "seed"])["covered"].mean().groupby(by).sem()
        narrower = 100 * (1 - means.pop("width") / means.pop("release_1_width"))
        show("compare", means.assign(error=error, narrower=narrower))
    show("Every measure", rows.pivot_table("covered", "measure", ["scheme", "model"]))
    headlines = rows.merge(pd.DataFrame(HEADLINES, columns=["measure", "model"]))
    for by in [], ["patients"], ["marker"], ["outcome"], ["ratio"]:
        table = headlines.pivot_table("covered", ["scheme", *by], ["measure", "model"])[HEADLINES]
        table.columns = table.columns.map(": ".join)
        count = headlines.groupby(["scheme", *by])["seed"].nunique()
        show("Coverage", table.assign(cohorts=count, error=100 * np.sqrt(0.95 * 0.05 / count)))
    judged = cells[cells.index.droplevel(CELL).isin(HEADLINES)]
    show(f"Of {len(judged)} cells, clearly under 90%", judged[judged["p_of_90"] < 0.025])


def show(title, table):
    print(f"{title}\n{table.round(1).to_string()}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=20, help="0 only summarises")
    parser.add_argument("--only", type=lambda text: text.split(","), help="some of the schemes")
    parser.add_argument("--repeats", type=int, default=2, help="of cross-validation")
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", pc.DataWarning)
    simulate(args.folder / "cohorts.csv", args.rounds, args.only, args.repeats)
    summarise(args.folder)


if __name__ == "__main__":
    main()
