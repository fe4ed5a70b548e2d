"""A report goes to people who must not learn of the machine that made it."""

import numpy as np

from scored import marked
from slicewise import Report, Settings


def test_no_report_names_a_folder_of_the_machine(tmp_path, workspace):
    folder = tmp_path / "secret customer"
    folder.mkdir()
    table = marked(np.arange(90) % 9 > 0)
    table.to_csv(folder / "old.csv", index=False)
    table.assign(passed=True, latency="310 ms").to_csv(folder / "new.csv", index=False)
    checked = workspace.check(inferences={name: folder / f"{name}.csv" for name in ("old", "new")})
    settings = Settings(resamples=100)
    comparison = workspace.compare_files(checked, settings=settings)
    assert any("secret" in each.note for each in comparison.doubts)
    for result in (comparison, workspace.rank_files(checked, baseline="old", settings=settings)):
        report = Report(result)
        assert "new.csv: " in report.html()
        assert "secret" not in report.html() + report.markdown() + report.junit()
