"""With no rules file, the gate blocks every bad candidate and passes every honest upgrade."""

import json

import pytest
from click.testing import CliRunner

from gate_cases import BLOCKED, CASES, write_case
from slicewise import SlicewiseError
from slicewise.cli.commands import app


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Run a case in this process, since there are many. Return the exit code and the JSON."""
    monkeypatch.chdir(tmp_path)

    def run(name, *options, seed=0):
        arguments = write_case(name, tmp_path, seed)[0]
        command = ["compare", *arguments, "--gate", "--json", "--resamples", "200", *options]
        try:
            done = CliRunner().invoke(app, command, catch_exceptions=False)
        except SlicewiseError as error:
            return 2, {"reason": str(error)}
        return done.exit_code, json.loads(done.stdout)

    return run


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
@pytest.mark.parametrize("name", CASES)
def test_each_case_gets_its_exit_code(gate, name, seed):
    code, result = gate(name, seed=seed)
    codes = CASES[name][1]
    assert code in codes, result["reason"]
    if codes == BLOCKED:  # and for the right reason
        assert result["doubts"] and "is in doubt" in result["reason"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("class_lost", "On label = c7, recall goes from"),
        ("one_label_lost", "On label = t19, F1 goes from"),
        ("one_class_under_the_threshold", "On the class k1, recall goes from"),
        ("few_huge_errors", "RMSE goes from"),
        ("transcripts", "Word error rate goes from"),
        ("unnamed_slice", "On light = night, accuracy goes from"),
        ("one_region_is_locked_out", "On region = a, the share of pairs that pass goes from"),
        ("small_slice_of_numbers", "On age = child, MAE is worse"),
        ("whole_numbers", "--task regression"),
        ("slice_by_a_numeric_id", "On store = 37, accuracy goes from"),
        ("small_unnamed_slice", "On site = z, accuracy goes from"),
        ("slice_within_the_tolerance", "On site = a, MAE goes from"),
        ("slice_with_no_labels", "On site = a, micro F1 goes from"),
        ("slice_of_looser_boxes", "On light = night, AP goes from"),
        ("class_takes_every_mistake", "On label = c30, F1 goes from"),
        ("small_classes_lost", "too many small classes are lost for that to be chance: 8"),
        ("baseline_loses_a_line", "seems to break part-way"),
    ],
)
def test_the_reason_names_what_was_lost(gate, name, words):
    assert words in gate(name)[1]["reason"]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("baseline_has_corners", "--box-format xywh"),
        ("baseline_is_a_distance", "--score-type raw"),
        ("baseline_scores_the_other_class", "--positive 1"),
        ("baseline_counts_from_one", "--confirm baseline:class-numbers"),
        ("baseline_cut_short", "--confirm cut-short"),
        ("baseline_empty", "--confirm baseline:empty"),
        ("baseline_in_another_order", "--confirm baseline:chance"),
    ],
)
def test_stating_the_reading_or_confirming_settles_a_doubt(gate, name, option):
    code, result = gate(name, *option.split())
    assert code == 0 and result["reason"].endswith("1 doubt about the files is settled.")
    assert [each["confirmed"] for each in result["doubts"]] == [True]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("baseline_in_another_order", "--confirm candidate:chance"),
        ("baseline_in_another_order", "--confirm baseline:empty"),
        # These mend the baseline's file, and so misread the candidate's.
        ("baseline_is_a_distance", "--score-type distance"),
        ("baseline_scores_the_other_class", "--positive 0"),
    ],
)
def test_what_is_said_of_one_file_settles_nothing_about_the_other(gate, name, option):
    code, result = gate(name, *option.split())
    assert code != 0 and [each["confirmed"] for each in result["doubts"]] == [False]


def test_partial_turns_a_cut_file_into_missing_inferences(gate):
    code, result = gate("baseline_cut_short", "--partial")
    assert code != 0 and result["doubts"] == [] and result["missing"] >= 150


def test_a_stated_task_is_not_asked_about(gate):
    code, result = gate("whole_numbers", "--task", "regression")
    assert code == 1 and result["reason"].startswith("MAE is worse")
    assert gate("whole_numbers", "--task", "classification")[1]["task"] == "classification"


def test_saturated_scores_get_their_true_calibration_error(gate):
    assert gate("saturated")[1]["candidate"]["calibration"]["ece"] == pytest.approx(0.25, abs=0.02)


def test_the_cap_hides_no_object_of_a_crowded_image(gate):
    result = gate("crowded_images")[1]
    recalls = [result[side]["metrics"]["recall"] for side in ("baseline", "candidate")]
    assert recalls == pytest.approx([0.95, 1 / 3], abs=0.01)
    assert any("AP takes the best 300 detections" in note for note in result["notes"])
