"""Programs in several workspaces edit the same test cases, through one real server."""

import itertools
import sys
from dataclasses import dataclass

import pytest
import requests

from driving import free_port, running
from making import source
from slicewise import SlicewiseError, Workspace, workflow
from slicewise.workspace.sharing.remote import Remote

pytestmark = pytest.mark.long

_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Sample:
    number: int


@dataclass(frozen=True)
class Label:
    label: str


@dataclass(frozen=True)
class Metrics(workflow.MetricsTestSample):
    right: bool


class IsRight(workflow.Evaluator):
    def compute_test_sample_metrics(self, test_case, inferences, configuration=None):
        return [(sample, Metrics(truth == said)) for sample, truth, said in inferences]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    server, port = Workspace(tmp_path_factory.mktemp("server")), free_port()
    token = server.tokens.add("ci")
    command = [sys.executable, "-m", "slicewise", "--workspace", server.path, "--no-browser"]
    with running([*command, "--port", str(port), "--sign-in"], port) as url:
        yield server, Remote(url, token)


class Team:
    """A workflow of its own, with the cases "One" and "Two" in a suite, which A and B both have."""

    def __init__(self, served, folder, monkeypatch):
        (self.server, self.remote), self.name = served, f"Flow {next(_NUMBERS)}"
        self._folder, self._monkeypatch = folder, monkeypatch
        _, self.Case, self.Suite, self.Model = workflow.define_workflow(
            self.name, Sample, Label, Label
        )
        self.be("A")
        cases = [
            self.Case("One", test_samples=cats(0, 1, 2)),
            self.Case("Two", None, "", cats(2, 3)),
        ]
        self.Suite("Suite", test_cases=cases)
        self.test()
        self.be("B")
        self.Suite.load("Suite")

    def be(self, who, *, online=True):
        self._monkeypatch.setenv("SLICEWISE_WORKSPACE", str(self._folder / who))
        self._monkeypatch.setenv("SLICEWISE_URL", self.remote.url if online else "")
        self._monkeypatch.setenv("SLICEWISE_TOKEN", self.remote.token)
        self._monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        return Workspace()

    def add(self, case, *items):
        with self.Case(case).edit() as editor:
            for item in items:
                editor.add(item)

    def test(self, suite="Suite", infer=lambda _: Label("cat")):
        model = self.Model(f"model {next(_NUMBERS)}", infer)
        return workflow.test(model, self.Suite(suite), IsRight())[0]

    def on_the_server(self):
        """Return the labels in each test case, as a workspace that has just pulled them sees it."""
        self.be(f"fresh {next(_NUMBERS)}")
        return {
            case.name: {sample.number: truth.label for sample, truth in case.iter_test_samples()}
            for case in self.Suite.load("Suite").test_cases
        }


@pytest.fixture
def team(served, tmp_path, monkeypatch):
    return Team(served, tmp_path, monkeypatch)


def cats(*numbers):
    return [(Sample(number), Label("cat")) for number in numbers]


DOG = Sample(2), Label("dog")
BOTH = {"One": {0: "cat", 1: "cat", 2: "dog", 10: "cat"}, "Two": {2: "dog", 3: "cat", 20: "cat"}}


@pytest.mark.parametrize("edits", ["after A", "offline", "while A tests"])
def test_the_edits_of_two_workspaces_are_both_kept(team, edits):
    def work_of_a():
        team.be("A")
        team.add("One", DOG, *cats(10))
        team.test()

    def interrupted(sample):
        if sample.number == 0:
            work_of_a()
            team.be("B")
        return Label("cat")

    if edits in ("after A", "offline"):
        work_of_a()
    team.be("B", online=edits != "offline")
    team.add("Two", *cats(20))
    team.be("B")
    if edits == "while A tests":
        team.test(infer=interrupted)
    else:
        run = team.test()
        assert (run.samples, run.missing, run.metrics["right"]) == (6, 0, pytest.approx(5 / 6))
    assert team.server.datasets.get(team.name).samples == 6 and team.on_the_server() == BOTH


def test_a_push_or_an_import_that_would_undo_an_edit_is_refused(team, tmp_path):
    behind = team.be("B", online=False)
    team.add("Two", *cats(20))
    team.be("A")
    team.add("One", DOG, *cats(10))
    team.test()
    behind.bundles.export(file := tmp_path / "behind.zip")
    with pytest.raises(SlicewiseError, match="edited both here and there"):
        team.remote.push_datasets(behind, (), replace=False)
    with pytest.raises(SlicewiseError, match="edited both here and there"):
        team.server.bundles.load(file)
    assert team.on_the_server()["One"] == BOTH["One"]
    notes = team.remote.push_datasets(behind, (), replace=True)["notes"]
    assert "The test case 'One' loses 1 sample that this ground truth lacks." in notes
    assert team.on_the_server()["One"] == dict.fromkeys([0, 1, 2], "cat")


def test_two_corrections_of_one_label_are_refused_until_they_agree(team):
    team.add("Two", (Sample(2), Label("fox")), *cats(20))
    team.be("A")
    team.add("One", DOG, *cats(10))
    team.test()
    team.be("B")
    with pytest.raises(SlicewiseError, match="'fox' or 'dog'"):
        team.test()
    team.add("Two", DOG)
    team.test()
    assert team.on_the_server() == BOTH


def test_a_correction_is_not_undone_through_another_case_or_by_an_old_program(team):
    team.be("A")
    team.Suite("Just one", test_cases=[team.Case("One")])
    team.add("One", DOG, *cats(10))
    team.test("Just one")  # which sends neither "Two" nor the suite that holds it
    team.be("B")
    team.add("Two", *cats(20))
    with pytest.raises(SlicewiseError, match="was corrected to 'dog'"):
        team.Case("Two", test_samples=cats(2, 3, 20), reset=True)
    team.test()
    assert team.on_the_server() == BOTH
    team.add("Two", *cats(2))
    team.test()
    assert team.on_the_server()["One"][2] == "cat"


def test_an_edit_keeps_what_lands_while_it_is_open(team):
    with team.Case("One").edit() as case, team.Suite("Suite").edit() as suite:
        team.add("One", DOG)
        with team.Suite("Suite").edit() as inner:
            inner.add(team.Case("Three", test_samples=cats(30)))
        case.add(*cats(10))
        suite.add(team.Case("Four", test_samples=cats(40)))
    team.test()
    found = team.on_the_server()
    assert found["One"] == BOTH["One"] and sorted(found) == ["Four", "One", "Three", "Two"]


def test_a_column_that_was_uploaded_to_the_server_outlives_a_merge(team):
    team.add("Two", *cats(20))
    ids = team.server.datasets.metadata(team.name).index
    table = source([{"id": key, "site": "north"} for key in ids], "sites.json")
    team.server.datasets.store(team.server.check(metadata=table, dataset=team.name))
    team.test()
    assert team.server.datasets.metadata(team.name)["site"].count() == 4
    assert team.server.datasets.get(team.name).samples == 5


def test_the_server_refuses_a_narrowed_test_case_from_any_client(team, tmp_path):
    with team.Case("One").edit() as editor:
        editor.remove(Sample(0))
    with pytest.raises(SlicewiseError, match=r"'One' loses 1 sample.*push --replace"):
        team.test()
    Workspace().bundles.export(file := tmp_path / "all.zip")
    headers = {"Authorization": f"Bearer {team.remote.token}"}
    for query, code in (("", 422), ("?replace=1", 200)):
        address = f"{team.remote.url}/api/v1/push{query}"
        assert requests.post(address, file.read_bytes(), headers=headers).status_code == code
    assert list(team.on_the_server()["One"]) == [1, 2]


def test_programs_go_on_after_the_dataset_is_renamed_on_the_server(team):
    team.server.datasets.rename(team.name, renamed := f"{team.name} renamed")
    for who, number in (("B", 20), ("C", 30)):
        team.be(who)
        team.add("Two", *cats(number))
        team.test()
    assert team.name not in [each.name for each in team.server.datasets.all()]
    assert team.server.datasets.get(renamed).samples == 6
