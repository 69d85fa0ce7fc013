import pytest

from kit import checks


def test_a_sanitizer_that_never_ran_its_test_does_not_pass():
    with pytest.raises(AssertionError, match="did not come to its end"):
        checks.sanitize("gpu", ["true"], "test/gpu/test_schedules.py")
