import pytest

from support.core.errors import InputError
from support.core.memory import require_memory


def test_a_job_beyond_the_limit_is_refused_with_its_remedy(monkeypatch):
    require_memory(1e6, "Unused.")
    monkeypatch.setattr("resource.getrlimit", lambda _: (200_000_000, -1))
    with pytest.raises(InputError, match=r"3\.0 GB.*0\.2 GB.*Use --region"):
        require_memory(3e9, "Use --region.")
