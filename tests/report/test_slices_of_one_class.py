"""A slice on which the primary metric cannot change is shown on the one that it is tested on."""

import numpy as np
import pandas as pd

from making import compare
from slicewise import Settings
from slicewise.cli.display import print_comparison
from slicewise.report import Report


def test_the_shell_and_the_report_show_the_loss_on_it(capsys):
    truth, site = np.resize([0, 1], 400), np.resize(["a", "b", "a", "a"], 400)
    old = pd.DataFrame({"label": truth, "score": 0.2 + 0.6 * truth, "site": site})
    new = old.assign(score=old["score"].mask(site == "b", 0.4))
    result = compare(old, new, slice_by=["site"], settings=Settings(metric="roc_auc", resamples=20))
    assert "| site = b (one class, so tested on accuracy) | worse | 100 | 100.0% | 0.0% |" in (
        Report(result).markdown()
    )
    print_comparison(result, result.to_dict())
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "b (one" in line)
    assert "worse" in row
