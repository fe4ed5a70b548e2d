"""One real shared server on loopback: who gets in, and what pushes and pulls do."""

import json
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import requests

import histories
import shell
from driving import free_port, running
from histories import answers, summary
from projects import Project
from slicewise import SlicewiseError, Workspace, classification
from slicewise.app import OPTIONS
from slicewise.pages.widgets.navigation import SECTIONS
from slicewise.workspace.sharing.remote import Remote

SOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
SOCKET["Sec-WebSocket-Key"] = "A" * 22 + "=="


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("team"), free_port()
    workspace = Workspace(folder / "workspace")
    histories.begin(workspace)
    command = [sys.executable, "-m", "slicewise", "--workspace", workspace.path, "--no-browser"]
    command += ["--port", str(port), "--sign-in", "--allow-host", "models.test"]
    with (folder / "printed").open("w") as printed, running(command, port, stdout=printed) as url:
        token = re.search(r"sw_\S+", (folder / "printed").read_text())[0]
        yield SimpleNamespace(workspace=workspace, url=url, port=port, token=token)


@pytest.fixture
def ci(team, monkeypatch):
    monkeypatch.setenv("SLICEWISE_URL", team.url)
    monkeypatch.setenv("SLICEWISE_TOKEN", team.token)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def ask(team, path, method="GET", token=None, data=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    with requests.Session() as session:
        session.trust_env = False
        return session.request(
            method, team.url + path, headers=headers, data=data, allow_redirects=False
        )


def slicewise(*arguments, code=0):
    done = shell.run(*arguments)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr


@pytest.mark.long
def test_without_a_token_no_page_or_route_gives_anything(team):
    script = re.search(r'src="\.(/static/.*?)"', ask(team, "/", token=team.token).text)[1]
    paths = [
        "/",
        script,
        *(route.path for route in OPTIONS["routes"]),
        "/media/a.png",
        "/favicon.png",
    ]
    paths += [f"/{name}?demo=1" for names in SECTIONS.values() for name in names]
    paths += [
        f"/_stcore/{name}" for name in ("health", "metrics", "host-config", "upload_file/a/b")
    ]
    for path in paths:
        for method in ("GET", "POST", "PUT", "OPTIONS"):
            refusal = ask(team, path, method, "sw_wrong" if method == "POST" else None)
            assert (refusal.status_code, len(refusal.text)) == (401, 50), path
    assert "Your token" in ask(team, "/compare", Accept="text/html").text
    assert ask(team, "/_stcore/stream", **SOCKET).status_code == 403
    assert ask(team, script, token=team.token).ok
    assert team.token.encode() not in b"".join(
        f.read_bytes() for f in team.workspace.path.glob("*.db*")
    )


def test_a_wrong_host_or_origin_is_refused_even_with_a_token(team):
    for headers in (
        {"Host": "evil.test"},
        {"Origin": "http://evil.test"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert ask(team, "/api/v1/runs", token=team.token, **headers).status_code == 400
        assert (
            ask(team, "/_stcore/stream", token=team.token, **SOCKET, **headers).status_code == 403
        )
    assert ask(team, "/api/v1/runs", token=team.token, Host="models.test").ok


@pytest.mark.long
def test_signing_in_leads_back_to_this_server_and_a_revoked_token_stops_working(team):
    token = slicewise("tokens", "--add", "visitor", "--workspace", team.workspace.path).strip()
    signed = ask(team, "//evil.test/compare?suite=2", "POST", data={"token": token})
    assert signed.headers["location"] == "/evil.test/compare?suite=2"
    assert "HttpOnly" in (cookie := signed.headers["set-cookie"])
    assert ask(team, "/", Cookie=cookie.partition(";")[0]).ok
    team.workspace.tokens.revoke("visitor")
    time.sleep(1.05)
    assert ask(team, "/", Cookie=cookie.partition(";")[0]).status_code == 401
    assert "revoked" in ask(team, "/", "POST", data={"token": token}).text


def test_signing_out_ends_one_browsers_sign_in_and_revoking_stops_a_write_at_once(team):
    def signed_in(token, **headers):
        signed = ask(team, "/", "POST", data={"token": token}, **headers)
        return signed.headers["set-cookie"].partition(";")[0]

    token = team.workspace.tokens.add("two browsers")
    laptop, phone = signed_in(token), signed_in(token)
    assert ask(team, "/", Cookie=laptop).ok
    left = ask(team, "/sign-out", Cookie=laptop, Referer=f"{team.url}/compare?suite=2")
    assert left.headers["location"] == "/compare?suite=2"
    assert ask(team, "/", Cookie=laptop).status_code == 401
    assert ask(team, "/_stcore/stream", Cookie=laptop, **SOCKET).status_code == 403
    again = ask(team, "/sign-out", Accept="text/html", Referer="http://elsewhere.test/page")
    assert again.headers["location"] == "/"
    assert ask(team, "/", Cookie=phone).ok

    signed_in(team.token, Cookie=phone)  # someone else, at a form that was still open
    assert ask(team, "/", Cookie=phone).status_code == 401
    assert ask(team, "/api/v1/runs", token=token).ok
    team.workspace.tokens.revoke("two browsers")
    assert ask(team, "/api/v1/push", "POST", token, b"").status_code == 401


@pytest.mark.long
def test_ci_gates_against_production_under_the_servers_rules_and_saves_there(
    team, ci, tmp_path, workspace
):
    answers(9).to_csv(file := tmp_path / "candidate.csv", index=False)
    gate = "compare", "production", file, "--dataset", "Signs", "--gate", "--save", "--json"
    found = slicewise(*gate, code=1)
    assert found["baseline"]["model"] == "v1" and found["rules"]["exact"]
    (saved,) = found["saved"]
    run = team.workspace.runs.get(saved["id"])
    assert saved["link"] == f"{team.url}/compare?suite={run.suite_id}&candidate={run.id}"
    assert team.workspace.compare(1, run).verdict.reason == found["reason"]
    assert slicewise(*gate, code=1)["saved"] == [saved] and not workspace.exists
    assert "become everyone's" in slicewise(*gate[:-1], "--margin", "0.9", code=2)
    answers(1).to_csv(file, index=False)
    assert "--replace" in slicewise("evaluate", file, "--dataset", "Signs", "--save", code=2)
    assert saved["id"] in [each["id"] for each in slicewise("runs", "--json")]


def test_a_whole_workspace_round_trips_and_a_broken_push_stores_nothing(team, ci, other, tmp_path):
    local, remote = Workspace(), Remote.from_environment()
    local.datasets.store(local.check(truth=histories.source(histories.labels(30))), "Plates")
    histories.upload(local, "reader", answers(3, 30), "Plates")
    run = local.runs.run("reader", local.suites.get("Plates"))
    local.decisions.record("approve", None, run, reason="Fine", made_by="someone")
    local.bundles.export(bundle := tmp_path / "plates.zip")
    start = (
        f"POST /api/v1/push HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {team.token}\r\n"
    )
    for length, sent in ((bundle.stat().st_size, bundle.read_bytes()[:-1]), (3 * 1024**3, b"")):
        with socket.create_connection(("127.0.0.1", team.port)) as connection:
            connection.sendall(f"{start}Content-Length: {length}\r\n\r\n".encode() + sent)
            assert sent or b" 413 " in connection.recv(100)
    assert (
        ask(team, "/api/v1/push", "POST", team.token, bundle.read_bytes()[:-9]).status_code == 422
    )
    assert "Plates" not in [each.name for each in team.workspace.datasets.all()]

    with ThreadPoolExecutor(3) as pool:
        pushed = pool.map(lambda _: remote.push_datasets(local, (), replace=False), range(3))
    assert sorted(each["new_runs"] for each in pushed) == [0, 0, 1]
    bundle.write_bytes(ask(team, "/slicewise-export.zip?dataset=Plates", token=team.token).content)
    slicewise("import", bundle, "--workspace", other.path)
    stamped = {"decisions": [["approve", "first", "reader", "pass"]]}
    assert summary(other) == summary(local) | stamped


@pytest.mark.long
def test_batches_are_shared_and_gated_from_checkouts_that_keep_nothing(team, ci, tmp_path):
    project = Project(tmp_path / "repo")
    project.code(
        "def run(context):\n (context.output_dir / 'o').write_text('!')\n return {'loss': 1}"
    )
    project.commit("Good")
    assert "needs a valid token" in project("--share", "batch", "all", code=2, SLICEWISE_TOKEN="x")
    assert not (project.root / "output").exists()
    assert f"{team.url}/batches?batch=" in project("batch", "all", CI="true")
    both = [project.start("--share", "run", "--input", name) for name in ("a.txt", "b.txt")]
    assert [(each.communicate(), each.returncode)[1] for each in both] == [0, 0]
    project.code("def run(context): return {'loss': 2}")
    project.commit("Worse", "feature")
    found = project("--share", "batch", "all", "--gate", "--json", code=1)
    stored = {(e.batch.name, e.batch.commit.branch): e for e in team.workspace.batches.all()}
    assert found["comparison"]["flips"]["broken"] == 3
    assert found["shared"]["run"] == stored["all", "feature"].run.id
    outputs = team.workspace.batches.load(stored["single runs", "main"]).outputs
    assert [team.workspace.batches.path_of(o.files["o"]).read_text() for o in outputs] == ["!", "!"]


def test_a_finished_sdk_run_arrives_and_keeps_the_teams_test_cases(team, ci, tmp_path, monkeypatch):
    for job, name in enumerate(("cats", "dogs")):
        monkeypatch.setenv("SLICEWISE_WORKSPACE", str(tmp_path / name))
        images = [classification.TestImage(f"{name}{n}.png", labels=[name]) for n in range(3)]
        cases = [classification.TestCase(name, images=images)]
        cases += [classification.TestCase.load("cats")] * job
        model = classification.InferenceModel(f"pets-{job}", infer=lambda _: [("cats", 0.9)])
        classification.test(model, classification.TestSuite("Pets", test_cases=cases, reset=True))
    runs = [run for run in team.workspace.runs.all() if run.model.startswith("pets")]
    assert [(r.suite_version, r.metrics["accuracy"]) for r in runs] == [(1, 1), (2, 0.5)]
    monkeypatch.setenv("SLICEWISE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("slicewise.workspace.sharing.remote._PAUSES", (0,))
    monkeypatch.setattr("slicewise.sdk.versioned.fetch_if_new", lambda *_: None)
    with pytest.raises(SlicewiseError, match=r"cannot be reached.*testing again sends them"):
        classification.test(model, classification.TestSuite.load("Pets"))
