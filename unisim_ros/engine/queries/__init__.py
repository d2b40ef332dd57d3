"""Questions that change no world: who collides first."""

from unisim_ros.engine.queries.arguments import MAX_AGENT_STEPS, MAX_STEPS
from unisim_ros.engine.queries.first_collision import (
    UNWATCHED,
    Prediction,
    find_first_collision,
    predict_among,
    predict_among_candidates,
    predict_candidates,
    predict_live,
)

__all__ = [
    "MAX_AGENT_STEPS",
    "MAX_STEPS",
    "UNWATCHED",
    "Prediction",
    "find_first_collision",
    "predict_among",
    "predict_among_candidates",
    "predict_candidates",
    "predict_live",
]
