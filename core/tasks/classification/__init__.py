"""The classification task, in which each sample has one true label."""

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import Condition, OneOf
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    SCORE_NAMES,
    TRUTH_NAMES,
    named_like,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.robustness.relations.outputs.labels import Label
from slicewise.core.tasks.base import DefaultMetric, FileTask
from slicewise.core.tasks.classification.answering import Classifying
from slicewise.core.tasks.classification.class_columns import has_class_columns
from slicewise.core.tasks.classification.doubts import looks_like_regression
from slicewise.core.tasks.classification.inferences import read_inferences
from slicewise.core.tasks.classification.judging import judge
from slicewise.core.tasks.classification.metrics import (
    BINARY_METRICS,
    CLASS_RECALL,
    METRICS,
    TOP_K_METRICS,
    accuracy,
)
from slicewise.core.tasks.classification.rare_class import (
    defaults_for_a_rare_class,
    is_rare_and_negative,
)
from slicewise.core.tasks.classification.scorecard import ClassificationScorecard
from slicewise.core.tasks.classification.several_models import models_in
from slicewise.core.tasks.classification.truth import read_truth
from slicewise.core.tasks.costs import expected_cost
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard


class Classification(FileTask):
    """Binary or multiclass classification: a sample passes if its predicted label is right."""

    name = "classification"
    metrics = (*METRICS, *TOP_K_METRICS.values(), *BINARY_METRICS, expected_cost)
    primary = accuracy
    unit = "sample"
    pass_rule = "A sample passes when its top label is right."
    pass_rate_label = "Accuracy"
    safeguards = (
        ClassSafeguard(CLASS_RECALL, unless_rises="f1"),
        ClassSafeguard(Metric("f1", "F1", "A class's F1"), if_halved=True),
        ClassSafeguard(
            Metric("precision", "Precision", "A class's precision"), only_for=is_rare_and_negative
        ),
        Safeguard("recall"),
        Safeguard("precision"),
        Safeguard("average_precision"),
        Safeguard("macro_f1"),
        Safeguard("roc_auc"),
        Safeguard("log_loss", doubling=True),
        Safeguard(expected_cost.key),  # every rate may hold while the dear samples are lost
    )
    roles = ("id", "truth", "prediction", "score", "model", "seed")
    upload_options = ("score_type", "positive", "class_map", "class_shift")
    truth_upload_options = ("class_map",)
    answering = Classifying(Label())

    def recognise(self, source: Source) -> Contents:
        table = read_table(source)
        columns = table.columns
        answers = named_like(columns, (*PREDICTION_NAMES, *SCORE_NAMES))
        return Contents(
            truth=bool(named_like(columns, (*TRUTH_NAMES, *LABEL_NAMES))),
            inferences=bool(answers or has_class_columns(table) or models_in(source)),
        )

    def metrics_on(self, dataset: Dataset) -> tuple[Metric, ...]:
        is_binary = len(dataset.shared_info.get("classes", ())) == 2
        return (*METRICS, *BINARY_METRICS, expected_cost) if is_binary else METRICS

    def default_metrics(self, dataset: Dataset) -> list[DefaultMetric]:
        return defaults_for_a_rare_class(dataset)

    def class_condition(self, dataset: Dataset, name: str) -> Condition | None:
        columns = [
            column for column in dataset.shared_info["truth_columns"] if column in dataset.metadata
        ]
        return OneOf(columns[0], [name]) if columns else None

    def check_guess(self, dataset: Dataset, inferences: Inferences, findings: Findings) -> None:
        if looks_like_regression(dataset, inferences):
            raise file_error(
                findings.file,
                "Its answers are numbers, and the wrong ones lie near the truth, as ages or "
                "ratings do. Say whether a near miss is better than a far one"
                + option_hint("--task", "regression")
                + ", or just as wrong"
                + option_hint("--task", "classification")
                + ".",
            )

    models_in = staticmethod(models_in)
    read_truth = staticmethod(read_truth)
    read_inferences = staticmethod(read_inferences)
    judge = staticmethod(judge)
    scorecard = staticmethod(ClassificationScorecard.at)


TASK = Classification()
