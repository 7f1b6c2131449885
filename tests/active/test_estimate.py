import numpy as np
import pytest
from samples import blobs

import fewlabel


def test_informative_items_alone_give_no_estimate():
    x, y, _ = blobs()
    model = fewlabel.AutoClassifier(random_state=0).fit(x, y, np.where(y < 0, None, "informative"))
    assert model.estimate_ is None
    assert "at random" in model.estimate_note_
    with pytest.raises(fewlabel.InputError, match="each of the 90 items"):
        model.fit(x, y, ["random"])
