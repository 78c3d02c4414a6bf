from functools import cache

import pytest

from tests.report.results import EVERY_KIND, FURTHER_KINDS


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """The folder in which a kind of result is saved."""

    @cache
    def saved(kind):
        folder = tmp_path_factory.mktemp("report")
        (EVERY_KIND | FURTHER_KINDS)[kind]().save(folder)
        return folder

    return saved
