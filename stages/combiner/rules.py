"""The combiners that a model file can name, in the order of a report."""

from stages.combiner import (
    bayes,
    borda,
    dempster_shafer,
    dynamic_selection,
    judges,
    max_sum,
    mean,
    mixture_of_experts,
    vote,
)
from stages.combiner.rule import Rule

RULES: dict[str, Rule] = {
    "max_sum": max_sum.MAX_SUM,
    "vote": vote.VOTE,
    "weighted_vote": vote.WEIGHTED_VOTE,
    "mean": mean.MEAN,
    "weighted_mean": mean.WEIGHTED_MEAN,
    "perceptron_judge": judges.PERCEPTRON_JUDGE,
    "mlp_judge": judges.MLP_JUDGE,
    "rbf_judge": judges.RBF_JUDGE,
    "borda": borda.BORDA,
    "bayes": bayes.BAYES,
    "dempster_shafer": dempster_shafer.DEMPSTER_SHAFER,
    "dynamic_selection": dynamic_selection.DYNAMIC_SELECTION,
    "mixture_of_experts": mixture_of_experts.MIXTURE_OF_EXPERTS,
}
