"""Where R is, and how to install what it lacks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from r_bridge import RUnavailableError

_CONDA_PREFIX = Path(sys.base_prefix) if (Path(sys.base_prefix) / "conda-meta").is_dir() else None
_ENVIRONMENT_HOME = _CONDA_PREFIX and _CONDA_PREFIX / "lib" / "R"
_INSTALL_R = (
    "Install R 4.2 or later with one of:\n"
    "  make env    (in a clone of this project; needs micromamba, mamba or conda)\n"
    "  sudo apt-get install r-base-core r-cran-mass r-cran-randomforest r-cran-survival "
    "r-cran-cmprsk r-cran-sfsmisc r-cran-glmnet r-cran-ranger r-bioc-limma"
)


def r_home() -> Path:
    """R's home: this conda environment's own R, else ``R_HOME``, else the R on ``PATH``.

    Under reticulate it is the R that is running, which has set ``R_HOME``.
    """
    inside_r = f"PID={os.getpid()}" in os.environ.get("R_SESSION_INITIALIZED", "").split(":")
    if _ENVIRONMENT_HOME and _is_home(_ENVIRONMENT_HOME) and not inside_r:
        return _ENVIRONMENT_HOME
    if stated := os.environ.get("R_HOME"):
        if not _is_home(Path(stated)):
            raise RUnavailableError(
                f"R_HOME is {stated}, but R is not there. Run 'unset R_HOME', "
                "or set it to the folder that 'R RHOME' prints."
            )
        return Path(stated)
    if executable := shutil.which("R"):
        answer = subprocess.run([executable, "RHOME"], capture_output=True, text=True, check=False)
        if _is_home(home := Path(answer.stdout.strip())):
            return home
    raise RUnavailableError(f"R was not found. {_INSTALL_R}")


def rscript() -> Path:
    """The ``Rscript`` of the R that the bridge uses."""
    return r_home() / "bin" / "Rscript"


def missing_package(package: str) -> RUnavailableError:
    """The error for an absent R package, with the command that installs it."""
    in_r = f"{rscript()} -e 'chooseCRANmirror(ind = 1)' -e"
    if package == "limma":
        command = f"""{in_r} 'install.packages("BiocManager"); BiocManager::install("limma")'"""
    elif r_home() == _ENVIRONMENT_HOME:
        command = f"conda install -p {_CONDA_PREFIX} -c conda-forge r-{package.lower()}"
    else:
        command = f"""{in_r} 'install.packages("{package}")'"""
    return RUnavailableError(f"The R package {package} is missing. Install it with:\n  {command}")


def _is_home(folder: Path) -> bool:
    return (folder / "library" / "base").is_dir()
