"""The logs of lm-evaluation-harness, Inspect and promptfoo, made up and real."""

import json

import pytest

from making import check, compare, evaluate, refusal, said, source, zipped
from scored import (
    as_eval,
    harness_lines,
    inspect_log,
    inspect_sample,
    promptfoo_file,
    promptfoo_row,
)
from slicewise import Settings, Source, Upload, Workspace
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.intake.file_roles import dataset_name_in, uploads_in
from slicewise.core.model.conditions import Listed

DATE = "2025-01-01T00-00-00.5"


def graded(model, values, **more):
    return inspect_log(model, [inspect_sample(at, v) for at, v in enumerate(values)], **more)


def doubt_keys(result):
    return {each.note.key for each in result.doubts}


def flips_of(comparison):
    flips = comparison.flips
    counts = flips.units, flips.broken, flips.fixed, flips.both_pass, flips.both_fail
    return dict(zip(("n", "broken", "fixed", "both_right", "both_wrong"), counts, strict=True))


def pair(uploads, old, new, metric=None):
    checked = Workspace().check(inferences={old: uploads[old], new: uploads[new]})
    return Workspace().compare_files(checked, settings=Settings(metric=metric))


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


# Inspect


def test_every_form_of_an_inspect_log_reads_alike():
    log = graded("m", ["C", "P", "I", "N", "yes", 0.25])
    for content in (log, as_eval(log), as_eval(log, zstd=True), zipped({"a/b.eval": as_eval(log)})):
        assert list(uploads_in(source(content))) == ["m"]
        result = evaluate(content)
        assert result.values == pytest.approx(
            {"graded": 2.75 / 6, "latency": 1.5, "latency_p95": 1.5}
        )
    gallery = Gallery(result)
    ((attempt,),) = gallery.attempts(gallery.items.set_index("id").loc["2"])
    assert attempt.prompt == [("system", "Be brief."), ("user", "Why 2?")]
    assert (attempt.answer, attempt.reason, attempt.passed) == ("Because.", "It earns I.", False)


def test_a_damaged_archive_is_refused():
    whole = bytearray(as_eval(graded("m", ["C"]), zstd=True))
    whole[80] ^= 0xFF
    assert "cannot be read" in refusal(bytes(whole))
    assert "no whole log of Inspect" in refusal(inspect_log("m", [{"id": 1}]))
    assert "no score for any sample" in refusal(inspect_log("m", []))


def test_each_scorer_and_each_part_of_a_value_is_a_score():
    scores = {"answer": {"value": "C"}, "rubric": {"value": {"tone": 0.5, "words": ["a"]}}}
    result = evaluate(inspect_log("m", [inspect_sample(1, "C", scores=scores)]))
    assert (result.values["answer"], result.values["rubric.tone"]) == (1, 0.5)
    assert said(result, "rubric.words")


@pytest.mark.parametrize(
    "lost", [{"error": {"message": "429"}}, {"scores": {"graded": {"value": float("nan")}}}]
)
def test_an_error_is_no_wrong_answer_and_blocks_a_pass(lost):
    failing = graded("a", "C" * 500)
    failing["samples"][0] |= lost
    for logs in ((failing, graded("b", "C" * 500)), (graded("b", "C" * 500), failing)):
        result = compare(*logs)
        assert (result.missing, result.change.value, result.verdict.outcome) == (1, 0, "undecided")


def test_a_run_that_was_cut_short_lacks_its_other_samples():
    log = graded("m", "CC", status="cancelled", dataset={"sample_ids": [0, 1, 2, 3]})
    assert evaluate(log).missing == 2


def test_another_grader_is_in_doubt_and_so_is_grading_oneself():
    def by(name, **options):
        return graded(name, "CI" * 20, scorer={"name": "model_graded_qa", "options": options})

    assert not compare(by("a", model="x"), by("b", model="x")).doubts
    assert doubt_keys(compare(by("a", model="x"), by("b", model="y"))) == {"other-judge"}
    assert doubt_keys(compare(by("a"), by("b"))) == {"other-judge"}
    renamed = inspect_log("b", [inspect_sample(0, "C", scores={"other": {"value": "C"}})])
    assert "has no score 'graded'" in str(check(by("a"), renamed).error)


def test_a_folder_has_a_model_for_each_and_a_retry_replaces_its_failure():
    logs = {
        "1": graded("a", "I", status="error", task_id="t"),
        "2": graded("a", "CC", task_id="t", created="2025-01-02"),
        "3": graded("a", "II", task="how"),
        "4": graded("b", "CI"),
    }
    uploads = uploads_in(source(zipped({f"{k}.eval": as_eval(log) for k, log in logs.items()})))
    result = Workspace().evaluate_files(Workspace().check(inferences={"a": uploads["a"]}))
    assert sorted(uploads) == ["a", "b"]
    assert dict(result.slices[["slice", "value"]].to_numpy()) == {"task = how": 0, "task = why": 1}


@pytest.mark.parametrize("name", ["set", "set2"])
def test_inspect_popularity(data, name):
    folder = data / "inspect-popularity"
    wanted, uploads = expected(folder)[name], uploads_in(Source.open(folder / name))
    for names, by_mean in wanted["pairs_by_sample_mean"].items():
        result = pair(uploads, *names.split(" -> "))
        for model in (result.baseline, result.candidate):
            assert model.values["match"] == pytest.approx(wanted["models"][model.model]["accuracy"])
        assert result.samples == by_mean["n"] and not result.doubts
        assert result.change.value == pytest.approx(by_mean["mean_difference"])
        flaky = result.flaky()
        moved = [] if flaky is None else flaky["candidate score"] - flaky["baseline score"]
        assert result.flips.broken + sum(x < 0 for x in moved) == by_mean["second_lower"]
        assert result.flips.fixed + sum(x > 0 for x in moved) == by_mean["second_higher"]
        assert name == "set2" or flips_of(result) == wanted["pairs_by_id_and_epoch"][names]


def test_inspects_current_formats(data):
    for file in (data / "inspect-popularity/converted").iterdir():
        ((model, upload),) = uploads_in(Source.open(file)).items()
        wanted = expected(data / "inspect-popularity")["set2"]["models"][model]["accuracy"]
        assert evaluate(upload.source).values["match"] == pytest.approx(wanted)


# lm-evaluation-harness


def test_tasks_with_different_scores_all_count_in_the_verdict():
    def run(sums):
        files = {
            f"samples_quiz_{DATE}.jsonl": harness_lines([1.0] * 400, "acc", perplexity=-3.0),
            f"samples_sums_{DATE}.jsonl": harness_lines(sums),
        }
        return zipped(files)

    result = compare(run([1.0] * 400), run([1.0] * 360 + [0.0] * 40))
    assert (result.primary.key, result.verdict.outcome) == ("main_score", "fail")
    assert result.slices["slice"][0] == "task = sums" and said(result, "'perplexity'")


def test_another_document_is_in_doubt():
    old = harness_lines([1.0] * 500)
    assert compare(old, old.replace("It is", "So")).verdict.outcome == "pass"
    for new in (old.replace('"Why 7?"', '"How?"'), harness_lines([1.0] * 500, doc_hash="abc")):
        result = compare(old, new)
        assert (result.verdict.outcome, doubt_keys(result)) == ("undecided", {"other-questions"})


def test_a_score_may_be_written_as_text():
    assert evaluate(harness_lines(["True", "0.5"])).values == {"exact_match": 0.75}


def test_filters_without_names_are_not_taken_for_repeats():
    lines = harness_lines([0.0, 0.0]) + "\n" + harness_lines([1.0, 0.0])
    assert evaluate(lines).values == {"exact_match,filter-1": 0, "exact_match,filter-2": 0.5}


def test_only_a_file_on_disk_is_named_by_the_results_beside_it(tmp_path):
    (file := tmp_path / f"samples_sums_{DATE}.jsonl").write_text(harness_lines([1.0]))
    (tmp_path / f"results_{DATE}.json").write_text('{"model_name": "m"}')
    assert list(uploads_in(Source.open(file))) == ["m"]
    assert list(uploads_in(Source(str(file), file.read_bytes()))) == [file.stem]


def test_lm_eval_gemma_pair(data):
    folder = data / "lm-eval-gemma-pair"
    for task, wanted in expected(folder)["tasks"].items():
        ((dates, counts),) = wanted["pairs"].items()
        runs = [wanted["runs"][date] for date in dates.split(" -> ")]
        files = (next(folder.rglob(f"samples_{task}_{date}*")) for date in dates.split(" -> "))
        uploads = {m: u for file in files for m, u in uploads_in(Source.open(file)).items()}
        result = pair(uploads, *(run["model"] for run in runs))
        means = [run["exact_match_from_samples"]["mean"] for run in runs]
        assert [result.change.baseline, result.change.candidate] == pytest.approx(means)
        assert flips_of(result) == counts and not result.doubts and said(result, "3 of 100")
    whole = pair(uploads_in(Source.open(folder)), *(run["model"] for run in runs))
    assert (whole.flips.broken, len(whole.slices), whole.primary.key) == (3, 3, "exact_match")


def test_lm_eval_multiple_choice(data):
    folder = data / "lm-eval-multiple-choice"
    assert list(uploads_in(Source.open(folder))) == ["davinci-002"]
    result, tasks = evaluate(folder), expected(folder)["tasks"]
    wanted = {f"task = {name}": each["acc_from_samples"]["mean"] for name, each in tasks.items()}
    assert dict(result.slices[["slice", "value"]].to_numpy()) == pytest.approx(wanted)
    assert list(result.values) == ["acc"] and said(result, "left out 'f1'")
    failure = result.failures().set_index("id").loc["cb/0"]
    assert (failure["truth"], failure["answer"]) == ("False", "Neither")


def test_lm_eval_two_filters(data):
    folder = data / "lm-eval-two-filters"
    for name, wanted in expected(folder)["exact_match"].items():
        result = evaluate(folder, settings=Settings(metric=f"exact_match,{name}"))
        assert result.samples == wanted["n"]
        assert result.values[result.primary.key] == result.pass_rate == wanted["mean"]


# promptfoo


def test_promptfoos_repeats_are_one_sample_and_each_prompt_is_a_model():
    rows = [
        promptfoo_row("p", test, repeat < 2, index=3 * test + repeat, prompt=prompt)
        for test in range(4)
        for repeat in range(3)
        for prompt in ("short", "long")
    ]
    uploads = uploads_in(source(promptfoo_file(rows)))
    result = pair(uploads, "p, short", "p, long")
    assert (result.samples, result.flips.flaky) == (4, 4)
    assert result.change.candidate == pytest.approx(2 / 3)


def test_promptfoos_errors_are_told_from_failed_assertions():
    grader = {"componentResults": [{"reason": "503", "metadata": {"graderError": True}}]}
    rows = [
        promptfoo_row("p", 0, True),
        promptfoo_row("p", 1, False, error="No so"),
        promptfoo_row("p", 2, False, error="429", failureReason=2, gradingResult=None),
        promptfoo_row("p", 3, False, error="503", gradingResult=grader),
    ]
    for content in (promptfoo_file(rows), "\n".join(map(json.dumps, rows))):
        result = evaluate(content)
        assert (result.missing, result.values["success"]) == (2, 0.5)


def test_a_provider_that_is_listed_twice_is_two_models():
    rows = [promptfoo_row("p", 0, bool(at), promptIdx=at) for at in range(2)]
    assert list(uploads_in(source(promptfoo_file(rows)))) == ["p (column 1)", "p (column 2)"]


def test_promptfoo_hard_prompts(data):
    folder = data / "promptfoo-hard-prompts"
    wanted, uploads = expected(folder), uploads_in(Source.open(folder / "evals.json"))
    ranking = Workspace().rank_files(Workspace().check(inferences=uploads), baseline="openai:o3")
    assert len(uploads) == len(wanted["columns"]) == 23
    for column, counts in wanted["first_column_against_each"].items():
        result, own = ranking.comparison(column.partition(":")[2]), wanted["columns"][column]
        values = result.candidate.values
        assert (3 * values["success"], 3 * values["score"]) == pytest.approx(
            (own["passed"], own["score_sum"])
        )
        by_score = counts.pop("by_score")["mean_difference"]
        assert values["score"] - result.baseline.values["score"] == pytest.approx(by_score)
        assert flips_of(result) == counts and not result.doubts


# A table of many models and many judges


@pytest.fixture(scope="module")
def trivia(data):
    folder = data / "judges-triviaqa"
    return Source.open(next(folder.glob("*.csv"))), expected(folder)


def test_judges_triviaqa_by_row(trivia):
    file, wanted = trivia
    confusions = dict.fromkeys(wanted["judge_against_human"], (0, 0, 0))
    for model, judges in wanted["models"].items():
        # By position, as the expected counts are. One model has five questions twice.
        columns = {"id": "", "score": ",".join(confusions)}
        checked = Workspace().check(inferences={model: Upload(file, model=model, columns=columns)})
        for judge, (marked, lenient, harsh) in confusions.items():
            result = Workspace().evaluate_files(checked, settings=Settings(metric=judge))
            assert result.samples == judges[judge]["marked"]
            assert result.samples * result.values[judge] == pytest.approx(judges[judge]["true"])
            own = result.judge_agreement
            confusions[judge] = (
                marked + own.marked,
                lenient + own.too_lenient,
                harsh + own.too_harsh,
            )
    for judge, each in wanted["judge_against_human"].items():
        (_, lenient), (harsh, _) = each["confusion_rows_human_False_True"]
        assert confusions[judge] == (each["n"], lenient, harsh)


def test_judges_triviaqa_in_pairs(trivia):
    file, wanted = trivia
    uploads = uploads_in(file)
    checked = Workspace().check(inferences=uploads)
    rows = checked.accepted().inferences["llama2-7b-chat"]
    once = rows.ids[rows.rows["sample"].drop_duplicates(keep=False)]
    assert uploads.keys() == wanted["models"].keys() and len(once) == 390
    for judge, pairs in wanted["pairs"].items():
        settings = Settings(metric=judge)
        ranking = Workspace().rank_files(checked, baseline="gpt-4t", settings=settings)
        for names, counts in pairs.items():
            old, new = names.split(" -> ")
            result = ranking.comparison(new) if old == "gpt-4t" else None
            if "llama2-7b-chat" not in names and result:
                assert flips_of(result) == counts
            elif result:  # the expected counts leave out the questions that it has twice
                own = result.on_slice(Listed(list(once)))
                assert [own["units"], own["broken"], own["fixed"]] == list(counts.values())[:3]


def test_a_dataset_is_named_after_its_logs_task_and_otherwise_after_its_file():
    log = inspect_log("acme/v1", [inspect_sample(1, "C")])
    assert dataset_name_in(source(log, "2025-09-15_L8g2GLGD.json")) == log["eval"]["task"]
    assert dataset_name_in(source("id,passed\n1,true\n", "quiz.csv")) == "quiz"
