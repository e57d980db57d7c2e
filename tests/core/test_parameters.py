import numpy as np
import pytest

import stagerec as sr
from stagerec.core.parameters import check_params

WITH_NUMBER = {
    "n_rounds": lambda x: sr.PMF(n_rounds=x),
    "penalty": lambda x: sr.NMF(penalty=x),
    "damping": lambda x: sr.BiasBaseline(damping=x),
    "penalties": lambda x: sr.ConstantBlend(penalties=[x]),
    "mode_share": lambda x: sr.InducedBlend(mode_share=x),
}


@pytest.mark.parametrize("name", WITH_NUMBER)
def test_every_kind_of_number_refuses_the_same_impostors(name):
    check_params(WITH_NUMBER[name](np.int64(1)))
    for bad in (True, "1", None, -1, np.nan, np.inf):
        with pytest.raises(ValueError, match=f"{name} must be"):
            check_params(WITH_NUMBER[name](bad))
