"""Every public measure documents its parameters, and its example is true."""

import doctest
import inspect
import re

import pytest

from pyclassifiability import measures


@pytest.mark.parametrize("name", measures.__all__)
def test_the_example_runs(name):
    public = getattr(measures, name)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {name: public}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", measures.__all__)
def test_parameters_result_and_source_are_documented(name):
    public = getattr(measures, name)
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(public), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    described = ", ".join(re.findall(r"^\w.*", sections["Parameters"], flags=re.MULTILINE))
    assert described.split(", ") == list(inspect.signature(public).parameters)
    assert inspect.isclass(public) or {"Returns", "References"} <= sections.keys()
