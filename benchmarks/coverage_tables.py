"""Judging the coverage benchmark's intervals against the target, and the tables that show it.

The target is 93 to 97.5% on average, and at least 90% in every cell of outcome, effect and size.
An average misses it if its own 95% interval lies wholly outside that range. A cell misses it if a
true 90% would cover so few with a probability under 0.025, with no allowance for their number.
"""

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.populations import RATIOS
from pyclassifiability.measures.intervals import Z_95

LOWEST_AVERAGE, HIGHEST_AVERAGE, LOWEST_CELL, ERROR_RATE = 93, 97.5, 0.9, 0.025
INTERVAL = ["scheme", "measure", "role"]


def summarise(file, folder):
    """Print what the intervals in ``file`` show, and write the two tables to ``folder``."""
    rows = pd.read_csv(file, low_memory=False)
    cohorts = rows.drop_duplicates("seed")
    refused = cohorts["measure"].eq("refused").rename("refused")
    _show("Cohorts", pd.crosstab(cohorts["scheme"], refused))
    _verdicts(cohorts[cohorts["scheme"].isin(["cv", "default cv"]) & ~refused])

    rows = _covered(rows)
    cells = _cells(rows)
    averages = _averages(rows, cells)
    averages.round(1).to_csv(folder / "coverage.csv")
    if "cv" in cells.index:
        _grid(cells.loc["cv"]).to_csv(folder / "coverage-cells.csv")

    for scheme, table in averages["coverage"].groupby("scheme"):
        _show(f"Coverage: {scheme}", table[scheme].unstack())
    _show(f"Of {len(averages)} averages, those that miss", averages[averages["miss"] != ""])
    _show(f"Of {len(cells)} cells, those that miss", cells[cells["short"]])
    compared = rows.dropna(subset="release_1_width").groupby("role")
    narrower = 100 * (1 - compared["width"].mean() / compared["release_1_width"].mean())
    _show("Balanced error: percent narrower than release 1's", narrower)


def _averages(rows, cells):
    averages = _coverage(rows, INTERVAL)
    margin = Z_95 * averages["error"]
    # If every interval covered there is no spread to go by, so the chance of that is used.
    by_chance = (HIGHEST_AVERAGE / 100) ** averages["cohorts"] >= ERROR_RATE
    margin = margin.mask(averages["coverage"].eq(100) & by_chance, np.inf)
    misses = {
        "too narrow": averages["coverage"] + margin < LOWEST_AVERAGE,
        "too wide": averages["coverage"] - margin > HIGHEST_AVERAGE,
    }
    averages["miss"] = np.select(list(misses.values()), list(misses), "")
    by_size = rows.pivot_table("covered", INTERVAL, "patients").add_suffix(" patients")
    by_marker = rows[rows["measure"] != "balanced_error"].pivot_table("covered", INTERVAL, "marker")
    short = cells.groupby(INTERVAL)["short"].agg(cells="size", cells_short="sum")
    return averages.join([by_size, by_marker, short])


def _grid(cells):
    """A row for each estimate and outcome, and a column for each effect and size."""
    cells = cells.reset_index()
    cells["cell"] = [f"HR {float(e):g} n {n}" for e, n in cells[["effect", "patients"]].to_numpy()]
    by = ["measure", "model", "outcome"]
    grid = cells.pivot_table("coverage", by, "cell", sort=False).round().astype("Int64")
    return grid.assign(fewest_cohorts=cells.groupby(by)["cohorts"].min())


def _covered(rows):
    """Each estimate, and whether its interval covers. One without limits does not."""
    rows = rows[rows["validated"].notna() & rows["model"].ne("baseline")]
    # For two classes the c-index is the AUC again. The ratio of 1.5 is there for the verdicts.
    repeated = rows["measure"].eq("c_index") & rows["outcome"].eq("two classes")
    rows = rows[~repeated & rows["ratio"].isin(RATIOS)]
    compared = np.where(rows["model"].str.contains(" less "), "difference", "one model")
    return rows.assign(
        role=rows["model"].mask(rows["scheme"] == "compare", compared),
        covered=100.0 * rows["truth"].between(rows["lower"] - 1e-12, rows["upper"] + 1e-12),
        width=rows["upper"] - rows["lower"],
    )


def _coverage(rows, by):
    """One cohort's intervals are not independent, so the error is taken over cohorts."""
    each = rows.groupby([*by, "seed"])["covered"].mean().groupby(by)
    return each.agg(cohorts="size", coverage="mean", error="sem")


def _cells(rows):
    """The markers are pooled, but for compare's settings, which stand for the effect."""
    setting = rows["marker"].where(rows["measure"] == "balanced_error")
    rows = rows.assign(effect=setting.fillna(rows["ratio"].astype(str)))
    by = [*INTERVAL, "model", "outcome", "effect", "patients"]
    cells = rows.groupby(by)["covered"].agg(cohorts="size", coverage="mean")
    covered = (cells["cohorts"] * cells["coverage"] / 100).round()
    cells["p_of_90"] = binom.cdf(covered, cells["cohorts"], LOWEST_CELL)
    return cells.assign(short=cells["p_of_90"] < ERROR_RATE)


def _verdicts(cohorts):
    found = cohorts.assign(
        adds_value=100.0 * cohorts["verdict"].eq("adds value"),
        information=100.0 * cohorts["verdict"].isin(["adds value", "carries information"]),
    )
    for by in [], ["marker"], ["patients"], ["outcome"]:
        groups = found.groupby(["ratio", *by])
        _show("Verdicts", groups[["adds_value", "information"]].mean().assign(n=groups.size()))


def _show(title, table):
    print(f"{title}\n{table.round(1).to_string()}\n")
