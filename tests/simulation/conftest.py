import pytest

from inturn._service import act


@pytest.fixture(autouse=True)
def no_waiting_for_reserved_jobs(monkeypatch):
    """No node runs while an operator waits, so the wait would change nothing."""
    monkeypatch.setattr(act, "HOLD_S", 0)
    monkeypatch.setattr(act, "HOLD_IN_ALL_S", 0)
