import pytest

from pyclassifiability.cli.main import main
from r_bridge import RUnavailableError, installation


@pytest.fixture
def no_r_of_our_own(monkeypatch, tmp_path):
    home = installation.r_home()
    monkeypatch.setattr(installation, "_ENVIRONMENT_HOME", tmp_path)
    monkeypatch.delenv("R_HOME", raising=False)
    return home


def test_the_environment_s_r_wins_over_r_home(monkeypatch, tmp_path):
    monkeypatch.setattr(installation, "_ENVIRONMENT_HOME", home := installation.r_home())
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert installation.r_home() == home


def test_r_is_found_on_the_path(no_r_of_our_own, monkeypatch):
    monkeypatch.setenv("PATH", f"{no_r_of_our_own / 'bin'}:/usr/bin:/bin")
    assert installation.r_home().samefile(no_r_of_our_own)


def test_a_wrong_r_home_is_named(no_r_of_our_own, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(RUnavailableError, match="unset R_HOME"):
        installation.r_home()


def test_with_no_r_the_message_installs_it(no_r_of_our_own, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RUnavailableError, match="apt-get install r-base-core"):
        installation.r_home()


def test_limma_comes_from_bioconductor():
    assert 'BiocManager::install("limma")' in str(installation.missing_package("limma"))


def test_doctor_finds_r_and_its_packages(capsys):
    assert main(["doctor"]) == 0
    found = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert found[:3] == [["ok", "R"], ["ok", "MASS"], ["ok", "randomForest"]]
