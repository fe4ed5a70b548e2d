"""A ranking in words, which are the same in the app, the shell and the report."""

from slicewise.core.analysis.ranking.order import Standing
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.scoring.wording import signed_text, value_text
from slicewise.core.phrases import counted, listed, upper_first
from slicewise.core.tasks.metrics import Metric

METHOD = (
    "All models are scored on the same samples. A model is tied with the best unless it is shown "
    "to be worse, after Holm's correction over all pairs of models. That test is paired, so it can "
    "tell two models apart whose own intervals overlap. Each verdict is that of the model against "
    "the baseline alone, except that a pass must also hold after a correction for the number of "
    "candidates. The seeds of a recipe are averaged, and its intervals add the variance between "
    "them to that of the samples. A model that lacks inferences, or whose inferences have been "
    "replaced, does not rank."
)
_MOST_NAMED = 4


def ranking_headline(ranking: Ranking) -> str:
    """Say which model is best, and which cannot be told from it."""
    best, metric = ranking.standings[0], ranking.metric
    if not best.rank:
        return "No model can be ranked."
    value, tied = value_text(best.value, metric), ranking.tied[1:]
    if ranking.weighting is not None:
        value += f" ({ranking.weighting.label})"
    if sum(each.rank is not None for each in ranking.standings) == 1:
        return f"{best.entry.name} has {value} {metric.in_sentence}, and no other model is ranked."
    lead = f"{best.entry.name} has the best {metric.in_sentence}, {value}"
    if ranking.doubts(best.entry.name):
        return f"{lead}, but its result is in doubt."
    if not tied:
        return f"{lead}, and every other model is shown to be worse."
    return f"{lead}, but {_names(tied)} {'is' if len(tied) == 1 else 'are'} tied with it."


def verdicts_in_words(ranking: Ranking) -> str:
    """Say which candidates may replace the baseline. This works out every verdict."""
    passing = [name for name, verdict in ranking.verdicts.items() if verdict.outcome == "pass"]
    if passing:
        return f"{_names(passing)} may replace {ranking.baseline}."
    return f"No candidate is shown to be fit to replace {ranking.baseline}."


def standing_in_words(standing: Standing, metric: Metric) -> str:
    """Say in a few words where a model stands against the best."""
    if standing.not_ranked:
        return upper_first(standing.not_ranked)
    if standing.rank == 1:
        return "Best"
    if standing.is_tied:
        return "Tied with the best"
    return behind_in_words(standing, metric)


def behind_in_words(standing: Standing, metric: Metric) -> str:
    """Say how far a model is behind the best."""
    return f"{signed_text(abs(standing.gap or 0), metric).lstrip('+')}{metric.unit} behind"


def marks_of(standing: Standing) -> list[str]:
    """Return what else there is to know of a model, such as "in production"."""
    members = standing.entry.members
    is_recipe = len(members) > 1
    released = [each.name for each in members if each.is_in_production]
    marks = [counted(len(members), "seed")] if is_recipe else []
    if released:
        marks.append(f"{released[0]} is in production" if is_recipe else "in production")
    if standing.entry.is_baseline and (is_recipe or not released):
        marks.append("baseline")
    if all(each.is_rejected for each in members):
        marks.append("rejected")
    return marks


def _names(names: list[str]) -> str:
    if len(names) <= _MOST_NAMED:
        return listed(names)
    shown = names[: _MOST_NAMED - 1]
    return listed([*shown, counted(len(names) - len(shown), "other")])
