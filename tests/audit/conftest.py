import numpy as np
import pytest

from fusionlib.audit._sensors import _fusion


@pytest.fixture
def quick_rounding(request, monkeypatch):
    """Fitting quantisers is most of a small audit's work, and feeds answer 5 alone. Only its own tests wait for it."""
    if "bits" not in request.node.name:
        unmoved = _fusion.Score(np.zeros(10), np.ones(10), 9)
        monkeypatch.setattr(_fusion, "rounding", lambda *_: (unmoved, None))
