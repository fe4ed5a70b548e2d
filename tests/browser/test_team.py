"""People on a shared server: signing in and out, and deciding while others write."""

import subprocess
import sys
from types import SimpleNamespace

from playwright.sync_api import expect

import crashing
from driving import App, server
from histories import answers, begin, upload

CONNECTED = '[data-test-connection-state="CONNECTED"]'


def test_signing_in_and_deciding_beside_four_writers(browser, workspace, tmp_path):
    crashing.prepare(workspace)
    token, log, stop = workspace.tokens.add("release manager"), tmp_path / "log", tmp_path / "stop"
    upload(workspace, "v1", answers(5, crashing.SIZE))
    workspace.runs.run("v1", workspace.suites.save("Signs", "Release", rules=crashing.EVERY_SAMPLE))
    with server(workspace.path, "--sign-in") as url:
        page = browser.new_page()
        page.goto(f"{url}/compare?candidate=1")
        page.get_by_label("Your token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        app = App(browser, page.url, storage_state=page.context.storage_state())
        page.close()
        command = [sys.executable, crashing.__file__, "four_writers", log, stop]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as writers:
            try:
                while not (log.exists() and log.stat().st_size) and writers.poll() is None:
                    app.page.wait_for_timeout(100)
                app.press("Decide")
                app.type("Reason", "Good enough")
                app.page.get_by_role("button", name="Record the decision").click()
                app.sees("by release manager")
            finally:
                stop.touch()
            assert (writers.communicate()[1], writers.returncode) == ("", 0)
        held = [case.condition.samples[0] for case in workspace.suites.get("Signs").cases]
        assert sorted(held) == sorted(crashing.logged(log, "case")) and len(held) >= 12
        assert {*workspace.models.uploads()["model"]} == {"v1", *crashing.logged(log, "upload")}
        assert [each.made_by for each in workspace.decisions.all()] == ["release manager"]

        app.go("Data")
        app.type("Ground truth: path", str(log))
        app.sees("only under the folders that its operator lists")
        app.page.close()


def sign_in(page, token, name):
    page.get_by_label("Your token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text(f"Signed in as {name}")).to_be_attached()


def fill_in_a_decision(tab):
    tab.press("Decide")
    tab.type("Reason", "Good enough")
    return tab.page.get_by_role("button", name="Record the decision")


def test_no_tab_outlives_its_sign_in_and_each_returns_to_where_it_was(browser, workspace):
    begin(workspace)
    upload(workspace, "v2", answers(3))
    workspace.runs.run("v2", workspace.suites.get("Signs", "Release"))
    ann, bob = workspace.tokens.add("ann"), workspace.tokens.add("bob")
    with server(workspace.path, "--sign-in") as url, browser.new_context() as context:
        first = context.new_page()
        first.goto(f"{url}/history?metric=accuracy")
        sign_in(first, ann, "ann")
        one_browser = SimpleNamespace(new_page=lambda **_: context.new_page())
        second = App(one_browser, f"{url}/compare?candidate=2")
        record, address = fill_in_a_decision(second), second.page.url

        # The second tab is kept from noticing, so that only the server stands in its way.
        second.page.route("**/current-sign-in", lambda route: route.abort())
        first.get_by_role("link", name="Sign out").click()
        sign_in(first, bob, "bob")
        assert "/history?" in first.url and "metric=accuracy" in first.url
        record.click()
        expect(second.page.locator(CONNECTED)).to_have_count(0)
        second.page.wait_for_timeout(1500)  # in which it tries to connect again, with Bob's cookie
        expect(second.page.locator(CONNECTED)).to_have_count(0)
        second.page.unroute("**/current-sign-in")
        expect(second.page.get_by_text("Signed in as bob")).to_be_visible()
        second.settle()
        assert second.page.url == address and len(workspace.decisions.all()) == 1

        record = fill_in_a_decision(second)
        second.page.route("**/current-sign-in", lambda route: route.abort())
        workspace.tokens.revoke("bob")
        record.click()
        expect(second.page.locator(CONNECTED)).to_have_count(0)
        second.page.unroute("**/current-sign-in")
        expect(first.get_by_label("Your token")).to_be_visible()
        sign_in(second.page, ann, "ann")
        sign_in(first, ann, "ann")  # its form was shown before the other tab signed in
        second.settle()
        assert second.page.url == address and len(workspace.decisions.all()) == 1

        fill_in_a_decision(second).click()
        second.sees("by ann")
        assert [each.made_by for each in workspace.decisions.all()] == ["release", "ann"]
