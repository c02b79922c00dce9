"""The options for training a sequence pack."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from fxplugins.methods.sequence.roles import infer_labels_with_role
from fxregistry.contract.results import Role
from fxregistry.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train a pack.

    Parameters
    ----------
    speech, strokes, crowd
        The labels that get 16 Gaussians, that make up rallies, and that respond to play.
        None selects labels by their English keywords.
    instants
        Further labels whose onset is all that matters.
    states, components
        The size of each class's HMM. One state is the paper's GMM.
    ergodic
        Whether Baum-Welch finds the states. Otherwise they are an event's first frame, body and last frame.
    grammar_factor, event_factor
        The divisor of the acoustic scores, and the weight of the event-level scores. Without `grammar_factor`,
        each that is None is tuned on held-out segments; with it, `event_factor` defaults to 1.
    off
        The stages to disable.
    """

    speech: Collection[str] | None = None
    strokes: Collection[str] | None = None
    crowd: Collection[str] | None = None
    instants: Collection[str] = ()
    states: int = 3
    components: int = 3
    ergodic: bool = False
    grammar_factor: float | None = None
    event_factor: float | None = None
    off: Collection[str] = ()

    def __post_init__(self) -> None:
        for name, count in (("states", self.states), ("components", self.components)):
            if count < 1:
                raise UsageError(f"{name} must be 1 or more, got {count}")

    def select_labels(self, role: Role, labels: Iterable[str]) -> list[str]:
        """Return those of `labels` that have `role`."""
        named = {"speech": self.speech, "stroke": self.strokes, "crowd": self.crowd}.get(role)
        return infer_labels_with_role(role, labels) if named is None else [label for label in labels if label in named]

    def get_settings(self) -> dict[str, object]:
        """Return the decoder settings that this plan fixes."""
        settings = {"off": list(self.off), "grammar_factor": self.grammar_factor, "event_factor": self.event_factor}
        return {name: value for name, value in settings.items() if value is not None}
