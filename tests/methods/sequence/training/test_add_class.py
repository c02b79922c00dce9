import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import Event, Hmm, Registry, SoundClass, UsageError
from helpers.commands import assert_same_events
from helpers.toy_sport import RATE, synthesise_game, synthesise_tone

GAME, EVENTS = synthesise_game(9)
SAMPLES = np.concatenate([GAME, np.sign(synthesise_tone(0.6, 150)) * 0.05, GAME[: RATE // 2]]).astype(np.float32)
HORN = Event(len(GAME) / RATE, len(GAME) / RATE + 0.6, "horn")


def write_clips(directory, clips):
    for index, clip in enumerate(clips):
        soundfile.write(directory / f"{index}.wav", clip, RATE)
    return [directory]


def test_a_class_trained_on_clips_is_decoded_with_the_others(installed_pack, home, tmp_path):
    clips = [np.pad(0.5 * np.sign(synthesise_tone(0.5, hertz)), 2000) for hertz in (140, 148, 160)]
    trained = fxplugins.train("horn", write_clips(tmp_path, clips), pack="toy")
    fxplugins.write_class(trained.sound, home / "plugins/horn")
    assert_same_events(fxplugins.detect(SAMPLES, rate=RATE, pack="toy").events, [*EVENTS, HORN], within=0.04)


def test_a_plain_gmm_from_a_plugin_is_decoded_with_the_others(installed_pack, home):
    features = fxplugins.features(SAMPLES, Registry().front_ends["mfcc-1"])
    frames = (features - features.mean(axis=0))[round(HORN.start * 100) :][2:58]
    gmm = Hmm([1], [[1]], [[1]], frames.mean(axis=0)[None, None], frames.var(axis=0)[None, None] + 0.1)
    fxplugins.write_class(SoundClass("horn", gmm, front_end="mfcc-1", pack="toy"), home / "plugins/horn")
    assert_same_events(fxplugins.detect(SAMPLES, rate=RATE, pack="toy", only=["horn"]).events, [HORN], within=0.05)


def test_examples_under_three_frames_are_refused(installed_pack, tmp_path):
    with pytest.raises(UsageError, match=r"shorter than 0\.03 s"):
        fxplugins.train("horn", write_clips(tmp_path, [synthesise_tone(0.02, 500)] * 3), pack="toy")
