"""From five dropped files to a release, and on to the next candidate."""

from playwright.sync_api import expect

from contenders import Animals


def decide(app, reason):
    app.press("Decide")
    app.type("Reason", reason)
    app.page.get_by_role("button", name="Record the decision").click()
    app.sees("is now in production")


def test_five_models_are_ranked_one_is_released_and_the_next_meets_it(app, workspace, tmp_path):
    animals = Animals()
    models = animals.five()
    app.page.set_viewport_size({"width": 1024, "height": 1400})
    app.upload("Drop files", tmp_path / "truth.csv", *animals.written(tmp_path, models))
    app.type("Name of the dataset", "Animals")
    app.choose("Slice by", "weather")
    app.press("Compare")
    app.sees("v4 and v2 may replace v1.")
    app.settle()

    matrix, standings = app.main.locator(".matrix"), app.main.locator(".standings")
    for table in (matrix, standings):
        assert table.evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    old, new = (animals.passes(models[name])[animals.is_snow] for name in ("v1", "v3"))
    worst = matrix.locator("tbody tr").nth(1)
    expect(worst.locator("th")).to_contain_text("weather = snow")
    cell = worst.locator("td.worse", has_text=f"{new.mean():.1%}")
    expect(cell).to_contain_text(f"▼ {100 * (new.mean() - old.mean()):.2f}")

    cell.get_by_role("link").click()
    app.sees("Fail: v3 may not replace v1")
    app.sees("On weather = snow")
    app.press(f"See what broke here ({(old & ~new).sum()})")
    app.sees(f"Broken ({(old & ~new).sum()})")
    app.page.go_back()
    app.sees("Fail: v3 may not replace v1")
    app.page.go_back()

    standings.locator("tr", has_text="v4").get_by_role("link").click()
    app.sees("Pass: v4 may replace v1")
    decide(app, "The best that passes")
    assert workspace.decisions.production("Animals").candidate.model == "v4"
    app.go("Runs")
    expect(standings).to_contain_text("Verdict against v4")

    app.go("Home")
    app.upload("Drop files", *animals.written(tmp_path, {"v6": animals.model(0.87)}))
    app.sees("v6 is compared with v4, which is in production")
    app.press("Compare")
    app.sees("Fail: v6 may not replace v4")
    assert [each.name for each in workspace.datasets.all()] == ["Animals"]
