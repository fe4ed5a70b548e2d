"""From two logs of Inspect to the answer that broke."""

from playwright.sync_api import expect

from scored import as_eval, inspect_log, inspect_sample

WRONG = "**No** idea ![x](http://127.0.0.1:9/x.png) <i>at all</i>"


def test_two_logs_are_dropped_and_a_broken_answer_is_read(app, tmp_path):
    files = tmp_path / "a.eval", tmp_path / "b.eval"
    samples = [inspect_sample(at, "C") for at in range(30)]
    files[0].write_bytes(as_eval(inspect_log("acme/v1", samples)))
    samples[7] = inspect_sample(7, "I", WRONG)
    files[1].write_bytes(as_eval(inspect_log("acme/v2", samples), zstd=True))

    app.upload("Drop files", *files)
    app.sees("acme/v2 is compared with acme/v1")
    expect(app.field("Baseline")).to_have_value("acme/v1 in a.eval")
    app.press("Compare")
    app.sees("Undecided: it is not shown that acme/v2 may replace acme/v1")
    app.sees("points is ruled out")
    app.press("See all that broke (1)")
    app.press("Look closer")
    dialog = app.page.get_by_role("dialog")
    for text in ("Why 7?", "Because.", WRONG, "It earns I.", "Conversation of 2 messages"):
        expect(dialog).to_contain_text(text)
    expect(dialog.locator("img, a[href], i")).to_have_count(0)
