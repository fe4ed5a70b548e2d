"""A warning about a candidate that is far slower or dearer, where no rule looks at that."""

from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.wording import value_text
from slicewise.core.arrays import Ints
from slicewise.core.model.notes import Note, warning
from slicewise.core.model.rules import Rules
from slicewise.core.phrases import listed
from slicewise.core.tasks.given_scores import HasGivenScores
from slicewise.core.tasks.metrics import Metric


def doubled_costs(pair: Pair, samples: Ints, rules: Rules, primary: Metric) -> list[Note]:
    """Return a warning if a mean latency, number of tokens or cost has more than doubled.

    Those that are the primary metric, or have a margin or a limit, are left to the verdict.
    """
    card = pair.candidate.card
    if not isinstance(card, HasGivenScores):
        return []
    ruled = [primary.key, *(r.metric for r in rules.margins), *(r.metric for r in rules.limits)]
    rises = []
    for metric, keys in card.measures().items():
        if {*map(str.casefold, keys)} & {*map(str.casefold, ruled)}:
            continue
        old, new = (model.values(samples, [metric.key]).get(metric.key) for model in pair.models)
        if old and new and new > 2 * old > 0:
            before, after = value_text(old, metric), value_text(new, metric)
            rises.append(f"the {metric.in_sentence} from {before} to {after}")
    if not rises:
        return []
    finding = f"The candidate more than doubles {listed(rises)}."
    return [warning(finding, "The verdict counts that only if the rules have a margin or a limit.")]
