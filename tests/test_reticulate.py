import os
import subprocess
import sys
from pathlib import Path

import pytest

from r_bridge.installation import rscript

EXAMPLE = Path(__file__).parent.parent / "examples" / "reticulate.R"
CHECK = """
if (!requireNamespace("reticulate", quietly = TRUE)) quit(status = 77)
if (packageVersion("reticulate") < "1.39") {
  refusal <- tryCatch(source(commandArgs(TRUE)), error = conditionMessage)
  quit(status = !grepl("reticulate before 1.39", refusal))
}
source(commandArgs(TRUE))
stopifnot(is.data.frame(performance), performance$balanced_error[1] < 0.2,
          is.data.frame(predictions), nrow(predictions) == 2 * 40 * 6,
          is.character(performance$model), setequal(result$patients$sample, rownames(clinical)))

options(contrasts = c("contr.sum", "contr.poly"), na.action = "na.exclude")
set.seed(3, "Wichmann-Hill")
glm <- function(...) stop("the user's own glm")
state <- function() list(options(), .Random.seed, RNGkind(), search(), ls(globalenv()))
before <- again <- NULL
before <- state()
again <- pc$compare(cohort, k = 5L, repeats = 2L, n_genes = 20L, jobs = 1L)
stopifnot(identical(before, state()),
          identical(again$predictions$probability, predictions$probability))
"""


def test_the_example_runs_and_leaves_r_as_it_was(tmp_path):
    (tmp_path / "check.R").write_text(CHECK)
    done = subprocess.run(
        [rscript(), "--vanilla", tmp_path / "check.R", EXAMPLE],
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 77:
        pytest.skip("needs the R package reticulate")
    assert done.returncode == 0, done.stdout + done.stderr
