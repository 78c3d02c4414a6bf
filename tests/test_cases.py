"""Small inputs that once gave a wrong answer, each run through the command line."""

import re
import shlex
import shutil

import pandas as pd
import pytest

import pyclassifiability as pc
from pyclassifiability.cli.main import main
from tests.shared_data import shared

pytestmark = pytest.mark.filterwarnings("default::pyclassifiability.errors.DataWarning")

SURVIVAL = "--variables age --time days --event dead"
MARKER = "--marker m --variables age,grade --time t --event e --horizon 36 --repeats 2 --jobs 1"
GENES = "--variables age --outcome y --models expression --repeats 3 --jobs 1"


@pytest.fixture
def run(request, tmp_path, monkeypatch, capsys):
    """Run commands in a copy of the case that the test is named after, and return their output."""
    case = request.node.originalname.removeprefix("test_").replace("_", "-")
    for file in shared(f"cases/{case}").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    monkeypatch.chdir(tmp_path)

    def run(command, *, says=(), status=0):
        found = main(shlex.split(command))
        output = " ".join("".join(capsys.readouterr()).split())
        assert found == status, output
        assert [text for text in says if text not in output] == [], output
        return output

    return run


def performance(folder):
    return pd.read_csv(f"{folder}/summary.csv", index_col="model")


def test_every_case_has_a_test():
    cases = [path.name.replace("-", "_") for path in shared("cases").iterdir() if path.is_dir()]
    assert [case for case in cases if f"test_{case}" not in globals()] == []


def test_censorship_column(run):
    command = "describe clinical.csv --variables age --time days --event censorship"
    run(command, says=["--event-value"], status=2)
    run(f"{command} --event-value 0", says=["38 events, 22 censored"])


def test_clinical_units(run):
    run(f"added-value train.csv {MARKER} --out out")
    run("predict out/model.json age-in-days.csv --out p.csv", says=["'age'", "unit"], status=2)
    run("validate out/model.json time-in-days.csv --out v", says=["unit of time"], status=2)
    run("validate out/model.json renamed.csv --out v", says=["training patient"], status=2)


def test_dates_for_times(run):
    for file in ("ymd.csv", "clinical.csv"):
        command = f"describe {file} --variables age --time last_seen --event dead"
        run(command, says=["holds dates", "duration"], status=2)
        run(f"{command} --start-date diagnosed", says=["from 27 to 3401"])


def test_declared_missing_code(run):
    run(f"describe clinical.rds {SURVIVAL}", says=["Cohort: 56 patients", "4 missing", "to 84"])
    run(f"describe clinical.csv {SURVIVAL}", says=["Warning: Column 'age' is 999"])


def test_duplicate_patients(run):
    command = "added-value c.csv --expression g.csv.gz --variables age,size --outcome y --out out"
    pairs = [f"'S{i:03}' and 'T{i}'" for i in range(12)]
    run(command, says=["12 pairs", *pairs, "To keep one of each"], status=2)


def test_expression_shift(run):
    run("fit g.csv c.csv --variables age --outcome y --model expression --out m.json")
    run("predict m.json new.csv --expression new-g.csv --out p.csv")
    assert pd.read_csv("p.csv")["prediction"].sum() == 21
    run(
        "predict m.json new.csv --expression shifted.csv --out q.csv", says=["shifted by"], status=2
    )


def test_failed_sample(run):
    refusal = run(f"compare failed.csv c.csv {GENES} --out out", says=["'S001'"], status=2)
    where = re.search(r'--where ".*?"', refusal)[0]
    run(f"compare failed.csv c.csv {GENES} {where} --out out")
    assert performance("out").loc["expression", "balanced_error"] < 0.1
    run(f"fit failed.csv c.csv --variables age --outcome y --model expression {where} --out m.json")
    pd.read_csv("new.csv").head().to_csv("five.csv", index=False)
    command = "predict m.json five.csv --expression log10.csv --out p.csv"
    run(command, says=["different scale"], status=2)


def test_featurecounts_bam_names(run):
    command = f"describe clinical.csv --expression counts.txt {SURVIVAL} --scale counts"
    run(command, says=["Cohort: 60 patients", "30 genes", "'aligned/S01.bam'"])


def test_follow_up_as_gene(run):
    output = run(
        "compare cohort.csv cohort.csv --variables sex --outcome status --poor Dead "
        "--models expression,clinical --scheme k-fold --k 5 --repeats 2 --jobs 1 --out out",
        says=["30 genes", "Warning: "],
    )
    assert re.search(r"not used as genes: [^.]*'years'", output)
    assert performance("out").loc["expression", "auc"] == pytest.approx(0.53, abs=0.05)


def test_gdc_repeated_patients(run):
    output = run(
        "added-value clinical.tsv --marker score --variables demographic.age_at_index --time days "
        "--event demographic.vital_status --event-value Dead --horizon 730 --repeats 2 --jobs 1 "
        "--out out",
        says=["60 patients (38 events, 22 censored)"],
    )
    assert "0.125" in output


def test_imbalance(run):
    options = "--variables age,size,grade --outcome y --repeats 1 --jobs 1"
    run(f"compare g.csv c.csv {options} --out out", says=["nearly everyone"])
    output = run(f"added-value c.csv --expression g.csv {options} --out added")
    assert "too few events" in output.lower()
    assert "worthwhile" not in output


def test_logged_twice(run):
    for scale in ("counts", "linear"):
        command = f"describe clinical.csv --expression htseq_counts.tsv {SURVIVAL} --scale {scale}"
        run(command, says=["look logged already", "--scale log"], status=2)


def test_marker_unchecked(run):
    run(
        f"added-value equals-event.csv {MARKER} --out leak", says=["'m' all but equals the outcome"]
    )
    run(f"added-value coded.csv {MARKER} --factors m --out coded")
    run(f"added-value text.csv {MARKER} --out text")
    for folder, levels in {"coded": 3, "text": 2}.items():
        variables = pc.load_model(f"{folder}/model.json").variables
        assert [len(each.levels) for each in variables if each.name == "m"] == [levels]


def test_nanostring_class_as_gene_id(run):
    options = "--variables age --outcome dead --model expression --scale counts"
    run(f"fit counts.csv clinical.csv {options} --out model.json")
    assert all(re.fullmatch(r"G\d+", gene) for gene in pc.load_model("model.json").genes)
    run("predict model.json new.csv --expression new-same-order.csv --out a.csv")
    run("predict model.json new.csv --expression new-reordered.csv --out b.csv")
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("b.csv"))


def test_nanostring_controls(run):
    output = run(
        "describe clinical.csv --expression counts.csv --variables age --outcome dead "
        "--scale counts --gene-column Name",
        says=["30 genes", "Control probes"],
    )
    assert len(re.findall(r"'(POS|NEG)_", output)) == 10


def test_second_header_row(run):
    command = f"describe clinical.csv --expression genes.txt {SURVIVAL}"
    run(command, says=["Cohort: 60 patients", "30 genes", "Skipped row 2"])


def test_sparse_genes_dlda(run):
    run(f"compare all.csv c.csv --scale linear {GENES} --out all", says=["588 nearly empty genes"])
    run(f"compare expressed.csv c.csv --scale linear {GENES} --out expressed")
    errors = [performance(x).loc["expression", "balanced_error"] for x in ("all", "expressed")]
    assert errors[0] == pytest.approx(errors[1], abs=0.03)


def test_spss_stata_h5ad(run):
    for file in ("clinical.sav", "clinical.dta"):
        run(f"describe {file}", says=["60 rows", " id ", " age ", " sex ", " days ", " dead "])
    pytest.importorskip("anndata")
    run(f"describe clinical.csv --expression genes.h5ad {SURVIVAL}", says=["Cohort: 60 patients"])


def test_tcga_barcode_lengths(run):
    command = f"describe clinical.csv --expression genes.csv {SURVIVAL}"
    output = run(command, says=["Cohort: 60 patients", "5 normal or control samples"])
    assert "not from a primary tumour" not in output


def test_two_time_columns(run):
    command = (
        "describe clinical.csv --variables age --time days_to_death --event vital_status "
        "--event-value Dead"
    )
    run(command, says=["22 of the 22 patients who are censored", "--last-follow-up"], status=2)
    both = f"{command} --last-follow-up days_to_last_follow_up"
    run(both, says=["60 patients (38 events, 22 censored)"])
