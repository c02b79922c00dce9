from fxplugins import Pack, Plan
from fxplugins.methods.sequence.roles import get_roles

LABELS = ["Ball Hits", "ballHit", "white noise", "chair_umpire"]


def test_training_infers_roles_from_keywords_unless_labels_are_named():
    assert Plan().select_labels("stroke", LABELS) == ["Ball Hits", "ballHit"]
    assert Plan().select_labels("speech", LABELS) == ["chair_umpire"]
    assert Plan(strokes=["white noise"]).select_labels("stroke", LABELS) == ["white noise"]


def test_detection_uses_the_stored_roles():
    settings = {"labels": LABELS, "quiet": "ballHit", "crowd": ["white noise"], "speech": ["Ball Hits"]}
    roles = get_roles(Pack("x", method="sequence", front_end="f", settings=settings))
    assert roles == {"ballHit": "quiet", "white noise": "crowd", "Ball Hits": "speech"}


def test_a_manifest_without_speech_gets_the_training_default():
    pack = Pack("x", method="sequence", front_end="f", settings={"labels": LABELS})
    assert get_roles(pack) == {"chair_umpire": "speech"}
