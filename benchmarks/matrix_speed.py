"""How long Runs takes to show the matrix of many stored models, in Chromium on a new server.

    python benchmarks/matrix_speed.py [--models N] [--cases N] [--samples N]

The wait lasts from the click on Runs, with none of the models' outcomes loaded yet.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.async_api import async_playwright

from app_speed import launched, server, signed_in
from simulated import as_parquet
from slicewise import OneOf, Rules, Workspace

COLUMNS, CLASSES = 5, 10  # each column's values share out the samples among its test cases
# It is timed in the page, since Playwright looks only every half second.
_CLICK = """async link => {
    const start = performance.now(), has = selector => document.querySelector(selector);
    const until = async holds => {
        while (!holds()) await new Promise(resolve => setTimeout(resolve, 20));
        await new Promise(requestAnimationFrame);
        return (performance.now() - start) / 1000;
    };
    link.click();
    return [await until(() => has(".matrix td a i")), await until(() => !has(".checking"))];
}"""


def fill(workspace: Workspace, models: int, cases: int, samples: int) -> None:
    """Store and run classifiers of about one accuracy, and release the first."""
    rng, values = np.random.default_rng(0), cases // COLUMNS
    ids, truth = np.arange(samples), rng.integers(CLASSES, size=samples)
    columns = {f"c{at}": rng.integers(values, size=samples).astype(str) for at in range(COLUMNS)}
    columns = {name: np.char.add("v", own) for name, own in columns.items()}
    hardness = rng.random(samples)

    def answers() -> pd.DataFrame:
        own = np.where(rng.random(samples) < 0.1, rng.random(samples), hardness)
        is_right = own < rng.normal(0.9, 0.01)
        wrong = (truth + rng.integers(1, CLASSES, size=samples)) % CLASSES
        return pd.DataFrame({"id": ids, "prediction": np.where(is_right, truth, wrong)})

    check = workspace.check(
        truth=as_parquet(pd.DataFrame({"id": ids, "label": truth, **columns})),
        inferences={f"model {at}": as_parquet(answers()) for at in range(models)},
    )
    stored = workspace.datasets.store(check, "benchmark")
    conditions = {f"{c} is v{v}": OneOf(c, [f"v{v}"]) for c in columns for v in range(values)}
    suite = workspace.suites.save("benchmark", "cases", rules=Rules(cases=conditions))
    first, *_ = [workspace.runs.run(model, suite) for model in stored.models]
    workspace.decisions.record("approve", None, first, reason="The first")


async def measure(folder: Path) -> None:
    with server(folder) as (url, token, _):
        async with async_playwright() as playwright:
            browser = await launched(playwright)
            # Home would rank the models too, so the visit starts from a screen that does not.
            page = (await signed_in(browser, f"{url}/models", token, "Register")).page
            links = page.get_by_test_id("stSidebarNav")
            for visit in ("first visit", "again"):
                await page.wait_for_timeout(2000)
                matrix, verdicts = await links.get_by_role("link", name="Runs").evaluate(_CLICK)
                print(f"{visit}: the matrix in {matrix:.2f} s, every verdict in {verdicts:.2f} s")
                await page.locator('[data-test-script-state="notRunning"]').wait_for()
                await links.get_by_role("link", name="Models").click()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("models", 20), ("cases", 50), ("samples", 100_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fill(Workspace(folder), options.models, options.cases, options.samples)
        asyncio.run(measure(Path(folder)))


if __name__ == "__main__":
    main()
