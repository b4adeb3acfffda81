import os

import pytest

from litmine_jobs.environment import override_environment


def test_override_environment_restores_the_environment_after_an_error(monkeypatch):
    monkeypatch.setenv("LITMINE_TEST_SET", "before")
    expected = os.environ.copy()

    def fail_with_overrides():
        with override_environment(LITMINE_TEST_SET="inside", LITMINE_TEST_UNSET="added"):
            os.environ["LITMINE_TEST_OTHER"] = "set by an engine"
            raise ValueError(os.environ["LITMINE_TEST_SET"], os.environ["LITMINE_TEST_UNSET"])

    with pytest.raises(ValueError, match=r"inside.*added"):
        fail_with_overrides()
    assert os.environ == expected
