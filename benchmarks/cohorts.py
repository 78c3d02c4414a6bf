"""Cohorts of any size for timing: heavy-tailed and uneven, unlike the package's simulator."""

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

OUTCOMES = {
    "two classes": {"outcome": "poor"},
    "survival": {"time": "years", "event": "died"},
    "competing": {"time": "years", "event": "cause", "event_value": 1, "competing_value": 2},
}


def tables(patients, genes, variables, seed=0):
    """Expression, genes by patients; the clinical table; and its variables' names."""
    generator, platform = np.random.default_rng(seed), np.random.default_rng(genes)
    samples = [f"s{seed}-{number}" for number in range(patients)]
    risk = generator.normal(size=patients)
    values = generator.standard_t(5, (genes, patients))
    values += np.outer(platform.normal(0, 0.5, genes), generator.normal(size=patients))
    values += np.outer(platform.normal(0, 0.4, genes) * (platform.random(genes) < 0.03), risk)
    values *= platform.lognormal(-0.7, 0.5, (genes, 1))
    values += platform.uniform(4, 12, (genes, 1))
    names = pd.Index([f"probe{number}" for number in range(genes)], name="gene")

    clinical = pd.DataFrame(index=pd.Index(samples, name="sample"))
    for number in range(variables):
        latent = generator.normal(size=patients) + (number < 2) * 0.5 * risk
        levels = np.array(["low", "middle", "high"])[np.digitize(latent, [-0.4, 0.6])]
        clinical[f"v{number}"] = levels if number % 4 == 1 else latent.round(2)
    columns = list(clinical)
    times = generator.exponential([5 * np.exp(-risk), *np.full((2, patients), 14)])
    clinical["years"], first = times.min(axis=0).round(3), times.argmin(axis=0)
    clinical["cause"], clinical["died"] = np.array([1, 2, 0])[first], (first == 0) * 1
    clinical["poor"] = (risk + generator.normal(size=patients) > 0.2) * 1
    return pd.DataFrame(values.round(4), names, samples), clinical, columns


def write(folder, expression, clinical):
    folder.mkdir(exist_ok=True)
    files = folder / "expression.csv", folder / "clinical.csv"
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(expression.reset_index()), files[0])
    clinical.to_csv(files[1])
    return files


def flags(options):
    """Python options as the command line's."""
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [",".join(x) if isinstance(x, list) else x for pair in pairs for x in pair]
