#!/bin/sh
# Install limma, which conda-forge lacks, into the conda environment given as the only argument.
set -eu
prefix=$(cd "$1" && pwd)
PATH="$prefix/bin:$PATH"
unset R_HOME
has_limma() { Rscript --vanilla -e 'library(limma, lib.loc = .Library)' 2>/dev/null; }

from_debian() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" && mkdir -p lists/partial || exit
    # Private package lists need no root and leave the system's alone.
    apt="apt-get -qq -o Dir::State::Lists=$scratch/lists -o Dir::Cache=$scratch -o APT::Sandbox::User=$(id -un)"
    $apt update && $apt download r-bioc-limma && dpkg -x r-bioc-limma_*.deb unpacked &&
        cp -RL unpacked/usr/lib/R/site-library/limma "$prefix/lib/R/library/"
)

from_bioconductor() {
    Rscript --vanilla -e 'chooseCRANmirror(ind = 1)' \
        -e 'BiocManager::install("limma", lib = .Library, update = FALSE, ask = FALSE)'
}

has_limma && exit
command -v apt-get >/dev/null && from_debian && has_limma && exit
from_bioconductor && has_limma && exit
echo "limma could not be installed. The five models run without it; see 'pyclassifiability doctor'." >&2
