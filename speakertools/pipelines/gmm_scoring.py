"""Score features against speakers' GMMs."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from speakertools.arrays import Floats
from speakertools.errors import naming
from speakertools.models.gmm import Gmm
from speakertools.models.scoring import GmmBank, RatioScorer
from speakertools.pipelines.trials import TrialPlan
from speakertools.transforms.dynamic_mllr import Adaptation, AdaptiveScorer


def gmm_scorer(
    gmms: dict[str, Gmm], name: str, plan: TrialPlan, ubm: Gmm | None, top: int, adaptation: Adaptation | None
) -> Callable[[str, Floats], tuple[Sequence[str], Floats]]:
    """A function from a test's key and frames to its models and their scores. `name` is that of the GMMs' table."""

    @lru_cache(maxsize=4)
    def scorer(names: tuple[str, ...]) -> Callable[[Floats], Floats]:
        models = [gmms[each] for each in names]
        with naming(name):
            if ubm:
                return RatioScorer(models, ubm, top).mean_scores
            return (AdaptiveScorer(models, adaptation) if adaptation else GmmBank(models)).mean_scores

    def score(key: str, frames: Floats) -> tuple[Sequence[str], Floats]:
        names = plan.models_for(key)
        if adaptation and adaptation.shared:  # the transform comes from all models, whichever are asked for
            return names, scorer(plan.models)(frames)[plan.indices(names)]
        return names, scorer(names)(frames)

    return score
