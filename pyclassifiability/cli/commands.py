"""The commands. Each is a function that declares its arguments, and returns the one that runs it.

A command's docstring is its help. It imports what it needs only once it is chosen, so that
``--help`` answers at once.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyclassifiability.cli.arguments import add_options, given
from pyclassifiability.cohort.options import (
    FILES,
    GAPS_AND_CENTRES,
    GENES,
    MARKER,
    OUTCOME,
    VARIABLES,
    CohortOptions,
)
from pyclassifiability.options import declared, refuse_given

if TYPE_CHECKING:
    from pyclassifiability.analyses.result import Result
    from pyclassifiability.cohort.cohort import Cohort

Run = Callable[[Namespace], int | None]
_CHECKPOINT = "unfinished-work.sqlite"


def describe(parser: ArgumentParser) -> Run:
    """Show a cohort's patient flow, outcome and variables, without fitting anything.

    With neither variables nor an outcome, list the clinical file's columns.
    """
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument("--expression", metavar="FILE", help="the expression table")
    _add_cohort_options(parser, VARIABLES, MARKER, OUTCOME, GAPS_AND_CENTRES, GENES, FILES)

    def run(args: Namespace) -> None:
        from pyclassifiability.analyses.description import describe

        print(describe(args.expression, args.clinical, **_cohort_options(args)))

    return run


def compare(parser: ArgumentParser) -> Run:
    """Compare models on the same folds, and find whom the genes can be trusted for."""
    _add_tables(parser)
    _add_result_folder(parser)
    _add_cohort_options(parser, VARIABLES, OUTCOME, GAPS_AND_CENTRES, GENES, FILES)
    run_comparison = _add_comparison(parser)
    return lambda args: run_comparison(_read_cohort(args), args)


def demo(parser: ArgumentParser) -> Run:
    """Run the comparison on a real breast cancer cohort, or on a simulated one.

    With --horizon 36 it models time to relapse, and so keeps the patients who were censored early.
    """
    add = parser.add_argument
    add("--simulated", action="store_true", help="use a simulated cohort with a planted router")
    _add_result_folder(parser, "demo-results")
    run_comparison = _add_comparison(parser)

    def run(args: Namespace) -> None:
        from pyclassifiability.datasets import demo_cohort, simulate

        if args.simulated:
            print("A SIMULATED cohort: the genes work only for patients whose 'spread' is no.")
            run_comparison(simulate("routing", patients=120, **given(args, ["seed"])), args)
        else:
            timed = dict.fromkeys(["poor_before", "good_after"] if given(args, ["horizon"]) else [])
            outcome = "months to relapse" if timed else "relapse within 36 months"
            print(f"Breast cancer, GEO series GSE1992 (from SurvSet): {outcome}.")
            run_comparison(demo_cohort(**timed, time_unit="months"), args)

    return run


def added_value(parser: ArgumentParser) -> Run:
    """Test whether genes, or another marker, improve on the clinical model."""
    from pyclassifiability.analyses.added_value.analysis import added_value
    from pyclassifiability.analyses.added_value.options import AddedValueOptions
    from pyclassifiability.analyses.added_value.result import AddedValue

    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument(
        "--expression", metavar="FILE", help="genes, for a learnt score and signatures"
    )
    _add_result_folder(parser)
    _add_cohort_options(parser, VARIABLES, MARKER, OUTCOME, GAPS_AND_CENTRES, GENES, FILES)
    add_options(parser, (options := declared(AddedValueOptions)).values())
    _add_execution_options(parser)

    def run(args: Namespace) -> None:
        with _holding(AddedValue, args) as execution:
            cohort = _shown(_read_cohort(args).complete_cases())
            _save(added_value(cohort, **given(args, options), **execution), args)

    return run


def fit(parser: ArgumentParser) -> Run:
    """Fit one model to a whole cohort, and save it for new patients."""
    from pyclassifiability.analyses.fit import FitOptions, fit
    from pyclassifiability.learners.catalogue import learner_options
    from pyclassifiability.storage.model_file import check_model_path

    _add_tables(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the model file")
    parser.add_argument("--model", help="any model of compare but a forest (default: multistep)")
    _add_cohort_options(parser, VARIABLES, OUTCOME, GAPS_AND_CENTRES, GENES, FILES)
    add_options(parser, (options := declared(FitOptions) | learner_options()).values())

    def run(args: Namespace) -> None:
        check_model_path(args.out)
        model = fit(_shown(_read_cohort(args)), **given(args, ["model", *options]))
        model.save(args.out)
        print(f"{model.summary()}\nSaved as {args.out}")

    return run


def predict(parser: ArgumentParser) -> Run:
    """Apply a saved model to new patients.

    Without --expression, a multi-step model answers for the hard patients and marks the easy ones,
    who need the assay.
    """
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a CSV file")
    translations = _add_new_patients(parser)
    parser.add_argument(
        "--save-adjusted",
        type=Path,
        metavar="FILE",
        help="with --other-platform: save the model for later single patients on that platform",
    )
    parser.add_argument(
        "--assay-share",
        type=float,
        metavar="S",
        help="for a model of added-value: assay only this share; the others get clinical risks",
    )
    _add_cohort_options(parser, FILES)

    def run(args: Namespace) -> None:
        from pyclassifiability.analyses.saved_model import load_model
        from pyclassifiability.cohort.wording import counted
        from pyclassifiability.storage.folder import write_predictions

        model, clinical, expression = load_model(args.model), args.clinical, args.expression
        options = given(args, translations) | _cohort_options(args)
        if not args.other_platform:
            refuse_given(vars(args), ["save_adjusted"], "without --other-platform")
        asked = given(args, ["horizon", "assay_share"])
        predictions = model.predict(clinical, expression, **asked, **options)
        write_predictions(predictions, args.out)
        if args.save_adjusted:
            model.adjusted(clinical, expression, **options).save(args.save_adjusted)
            print(f"Saved the adjusted model as {args.save_adjusted}")
        waiting = int(predictions["needs_expression"].sum())
        answered = int((predictions["reason"] == "").sum())
        horizon, words = model.checked_horizon(args.horizon), model.dictionary
        risk = f"the risk by {words.time(horizon)} for " if horizon and words.time_unit else ""
        print(f"Predicted {risk}{counted(answered, 'patient')}. Saved as {args.out}")
        if gaps := len(predictions) - answered - waiting:
            print(f"A clinical value is missing for {gaps:,} more: see the column reason.")
        if waiting:
            print(f"The assay is needed for {waiting:,} more: see the column needs_expression.")

    return run


def validate(parser: ArgumentParser) -> Run:
    """Test a saved model on an independent cohort.

    The outcome is defined as it was in training, unless options say otherwise.
    """
    from pyclassifiability.analyses.saved_model import load_model
    from pyclassifiability.analyses.validate.analysis import ValidateOptions, validate
    from pyclassifiability.analyses.validate.pooled import validate_cohorts

    _add_result_folder(parser)
    parser.add_argument(
        "--cohorts",
        action="store_true",
        help="CLINICAL lists cohorts to pool, in columns name, clinical, expression and any option",
    )
    names = [*_add_new_patients(parser), *declared(ValidateOptions)]
    add_options(parser, declared(ValidateOptions).values())
    add_options(parser, [declared(CohortOptions)["risk_groups"]])
    _add_cohort_options(parser, OUTCOME, GAPS_AND_CENTRES, FILES)

    def run(args: Namespace) -> None:
        model, options = load_model(args.model), given(args, names) | _cohort_options(args)
        if args.cohorts:
            refuse_given(vars(args), ["expression"], "beside --cohorts, which names the tables")
            _save(validate_cohorts(model, args.clinical, horizon=args.horizon, **options), args)
            return
        result = validate(model, args.clinical, args.expression, horizon=args.horizon, **options)
        _shown(result.cohort)
        _save(result, args)

    return run


def rerun(parser: ArgumentParser) -> Run:
    """Run a saved analysis again, from its record and its unchanged input files."""
    parser.add_argument("directory", metavar="DIR", help="a folder of results")
    _add_result_folder(parser)
    _add_execution_options(parser)

    def run(args: Namespace) -> None:
        from pyclassifiability.analyses.loading import figure_formats, load_result, rerun

        args.figure_formats = args.figure_formats or figure_formats(args.directory)
        with _holding(type(load_result(args.directory)), args) as execution:
            _save(rerun(args.directory, **execution), args)

    return run


def verify(parser: ArgumentParser) -> Run:
    """Check a saved comparison or risk model with a plain R script, or against other code.

    The exit status is 1 if anything differs.
    """
    parser.add_argument("directory", metavar="DIR", help="a folder of results")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--sample", type=int, metavar="N", help="folds to rerun (default: 10)")
    add("--all", action="store_true", help="rerun every fold, which is slow")
    add("--against", metavar="FILE", help="a table of repeat, fold, sample, model, prediction")

    def run(args: Namespace) -> int:
        from pyclassifiability.analyses.verify.analysis import verify

        found = verify(
            args.directory, folds="all" if args.all else args.sample, against=args.against
        )
        print(found.summary())
        return 0 if found.agrees else 1

    return run


def export(parser: ArgumentParser) -> Run:
    """Write saved results as .rds data frames, and their models as a script for R alone."""
    parser.add_argument("directory", metavar="DIR", help="a folder of results")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="the folder for R")

    def run(args: Namespace) -> None:
        from pyclassifiability.analyses.verify.plain_script import export

        export(args.directory, args.out)
        print(f"Files for R are in {args.out}")

    return run


def doctor(parser: ArgumentParser) -> Run:
    """Check R and its packages, and say how to mend what is missing."""

    def run(args: Namespace) -> int:
        from r_bridge.doctor import diagnose

        checks = diagnose()
        for check in checks:
            print(f"{'ok' if check.passed else 'MISSING':8}{check.subject:14}{check.detail}")
        return 0 if all(check.passed or not check.required for check in checks) else 2

    return run


COMMANDS = (
    demo,
    describe,
    compare,
    added_value,
    fit,
    predict,
    validate,
    rerun,
    verify,
    export,
    doctor,
)


def _add_result_folder(parser: ArgumentParser, default: str | None = None) -> None:
    from pyclassifiability.analyses.result import SaveOptions

    about = "the folder for results" + f" (default: {default})" * bool(default)
    parser.add_argument("--out", required=not default, default=default, metavar="DIR", help=about)
    add_options(parser, declared(SaveOptions).values())


def _add_tables(parser: ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPRESSION", help="the expression table")
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")


def _add_new_patients(parser: ArgumentParser) -> list[str]:
    """Return the names of the options that translate their tables."""
    from pyclassifiability.cohort.translation_options import Translation

    add = parser.add_argument
    add("model", metavar="MODEL", help="the model file from 'fit' or 'added-value'")
    add("clinical", metavar="CLINICAL", help="the new patients' clinical table")
    add("--expression", metavar="FILE", help="their expression table")
    add("--horizon", type=float, metavar="T", help="for a risk model, a time other than its own")
    add_options(parser, declared(Translation).values())
    return list(declared(Translation))


def _add_cohort_options(parser: ArgumentParser, *groups: str) -> None:
    add_options(parser, (one for one in declared(CohortOptions).values() if one.group in groups))


def _add_comparison(parser: ArgumentParser) -> "Callable[[Cohort, Namespace], None]":
    from pyclassifiability.analyses.compare.analysis import compare
    from pyclassifiability.analyses.compare.options import CompareOptions
    from pyclassifiability.analyses.compare.over_time import RiskComparison
    from pyclassifiability.analyses.compare.result import Comparison
    from pyclassifiability.learners.catalogue import learner_options

    add_options(parser, (options := declared(CompareOptions) | learner_options()).values())
    _add_execution_options(parser)

    def run(cohort: "Cohort", args: Namespace) -> None:
        with _holding(
            Comparison if cohort.outcome.time is None else RiskComparison, args
        ) as execution:
            _save(compare(_shown(cohort), **given(args, options), **execution), args)

    return run


def _add_execution_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("where work runs (results are the same)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="processes (default: all cores, if the run needs them)",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to use instead")


def _cohort_options(args: Namespace) -> dict[str, Any]:
    return given(args, declared(CohortOptions))


def _read_cohort(args: Namespace) -> "Cohort":
    from pyclassifiability.cohort.read import read_cohort

    return read_cohort(args.expression, args.clinical, **_cohort_options(args))


def _shown(cohort: "Cohort") -> "Cohort":
    print(cohort.summary(), end="\n\n", flush=True)
    return cohort


@contextmanager
def _holding(kind: "type[Result]", args: Namespace) -> Iterator[dict[str, Any]]:
    """Check and hold the result folder, and say where work runs. Success deletes the saved work."""
    from pyclassifiability.report.saving import check_folder
    from pyclassifiability.resampling.checkpoint import discard
    from pyclassifiability.storage.folder import holding

    checkpoint = Path(args.out) / _CHECKPOINT
    with holding(Path(args.out)):
        check_folder(kind, args.out, args.figure_formats)
        yield {"jobs": args.jobs, "client": args.scheduler, "checkpoint": checkpoint}
        discard(checkpoint)


def _save(result: "Result", args: Namespace) -> None:
    print(result.summary(), flush=True)
    result.save(args.out, **given(args, ["figure_formats"]))
    print(f"\nResults are in {args.out}")
