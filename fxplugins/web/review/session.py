"""The recordings under review, and the classes that are run on them."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fxplugins.detection.detector import Detector
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection
from fxplugins.moments.speech import add_speech_class, separate_speech
from fxplugins.progress import Progress
from fxplugins.transcripts.transcript import Transcript
from fxplugins.web.review.recording import Recording
from fxregistry.contract.results import Curve, Result
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.registry import Registry
from fxregistry.storage.settings import get_cache_directory

_MAX_CACHED_ANALYSES = 16


class Analysis(NamedTuple):
    """`speech` is the confidence curve that moments' boundaries avoid, if a speech class is enabled."""

    result: Result
    speech: Curve | None


class Session:
    """Safe to use from several threads. `create_detector` is called again whenever a class has been trained."""

    def __init__(
        self,
        paths: Sequence[Path],
        registry: Registry,
        create_detector: Callable[[Registry], Detector],
        *,
        output_directory: Path,
        selection: AudioSelection = DEFAULT_SELECTION,
        transcript: Transcript | None = None,
    ) -> None:
        self.detector = create_detector(registry)
        self.selection = selection
        self.output_directory = output_directory.absolute()
        self.trained_classes: dict[str, SoundClass] = {}
        paths = [path.parent.resolve() / path.name for path in paths]
        root = os.path.commonpath([path.parent for path in paths])
        labels = tuple(model.label for model in self.detector.models)
        cache_directory = get_cache_directory() / "review"
        recordings = (
            Recording(
                path,
                path.relative_to(root),
                selection=selection,
                labels=labels,
                cache_directory=cache_directory,
                transcript=transcript,
            )
            for path in paths
        )
        self.recordings = {recording.id: recording for recording in recordings}
        self._registry = registry
        self._create_detector = create_detector
        self._lock = threading.Lock()
        self._analyses: OrderedDict[tuple[str, Detector], Analysis] = OrderedDict()

    def analyse_recording(self, recording: Recording, progress: Progress) -> Analysis:
        """Return the recording's analysis with the current classes. Recent ones are cached."""
        with recording.analysis_lock:
            detector = self.detector
            key = recording.compute_content_key(), detector
            analysis = self._analyses.get(key) or self.run_detector(detector, recording.path, progress)
            recording.analysed_duration = analysis.result.duration
            with self._lock:
                self._analyses[key] = analysis
                self._analyses.move_to_end(key)
                if len(self._analyses) > _MAX_CACHED_ANALYSES:
                    self._analyses.popitem(last=False)
            return analysis

    def run_detector(self, detector: Detector, path: Path, progress: Progress) -> Analysis:
        """Analyse `path` with `detector` and the speech class, without the cache."""
        result = add_speech_class(detector).detect(path, **self.selection.to_settings(), progress=progress)
        return Analysis(*separate_speech(result, detector))

    def add_trained_class(self, label: str, sound_class: SoundClass) -> None:
        """Run a class from now on, in this session only."""
        with self._lock:
            trained_classes = self.trained_classes | {label: sound_class}
            self.detector = self._create_detector(self._registry.with_classes(trained_classes.values()))
            self.trained_classes = trained_classes
            self._analyses.clear()
