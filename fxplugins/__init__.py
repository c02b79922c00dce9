"""Find laughter, applause, cheering and other sound events in long audio and video."""

from fxplugins.version import VERSION as __version__  # noqa: N811
lazy from fxplugins.batch.archive import Archive, Outcome
lazy from fxplugins.detection.detector import Detector, detect
lazy from fxplugins.detection.stream import Stream
lazy from fxplugins.evaluation.comparison import Comparison, LabelScores, compare
lazy from fxplugins.evaluation.metrics import Counts
lazy from fxplugins.formats.editors.edit_list import EditList
lazy from fxplugins.formats.reading import read_label_file, read_labels
lazy from fxplugins.formats.review import LabelIntervals
lazy from fxplugins.formats.subtitles import TimedText
lazy from fxplugins.formats.text import replace_control_characters
lazy from fxplugins.frontends.classic import create_classic_front_end
lazy from fxplugins.frontends.hub.model import HubModel
lazy from fxplugins.frontends.mel_cnn import create_mel_cnn_front_end
lazy from fxplugins.frontends.mfcc import create_mfcc_front_end
lazy from fxplugins.frontends.speech_encoder import create_speech_encoder_front_end
lazy from fxplugins.frontends.tennis_mlp import create_tennis_front_end
lazy from fxplugins.media.audio.loading import features, load_audio
lazy from fxplugins.media.audio.tracks import AudioTrack
lazy from fxplugins.media.export.cuts import write_cut
lazy from fxplugins.media.properties import MediaProperties, VideoProperties, probe_media
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.media.video.timecode import FrameGrid
lazy from fxplugins.methods.highlights.custom_hmm import fit_class
lazy from fxplugins.methods.sequence.training.directory import train_pack
lazy from fxplugins.methods.sequence.training.pack import TrainedPack
lazy from fxplugins.methods.sequence.training.plan import Plan
lazy from fxplugins.moments.export import export_moments
lazy from fxplugins.moments.lists import read_moments
lazy from fxplugins.moments.moment import Moment
lazy from fxplugins.moments.ranking import find_moments
lazy from fxplugins.moments.reels import write_clips, write_reel
lazy from fxplugins.outputs import (
    check_distinct_outputs,
    check_output,
    check_output_directory,
    is_own_output,
    remove_own_output,
    replace_output,
    write_text_output,
)
lazy from fxplugins.runtime import configure_process
lazy from fxplugins.search.query import Match, find_similar
lazy from fxplugins.training.trainer import train, train_from_intervals
lazy from fxplugins.transcripts.reading import read_transcript
lazy from fxplugins.transcripts.transcript import Transcript
lazy from fxplugins.transcripts.whisper import WhisperModel, transcribe_intervals
lazy from fxplugins.web.report import write_report
lazy from fxregistry.contract.classifier import Classifier
lazy from fxregistry.contract.components import Analyser, Command, FrontEnd, Grid, LabelReader, Method, Setup, Writer
lazy from fxregistry.contract.distributions import ScoreDistribution
lazy from fxregistry.contract.hmm import Hmm, Projection
lazy from fxregistry.contract.results import Change, Curve, Event, Findings, Model, Result, Role
lazy from fxregistry.contract.sound_classes import Limits, Pack, SoundClass, Verifier
lazy from fxregistry.contract.sources import Failure, PluginSource
lazy from fxregistry.contract.training import (
    Confusion,
    Example,
    Metrics,
    Recording,
    Trainer,
    TrainingRequest,
    TrainingResult,
    TrainingSet,
)
lazy from fxregistry.discovery import DataFolder
lazy from fxregistry.errors import FxError, LabelError, MediaError, PluginError, UsageError, format_error
lazy from fxregistry.hookspecs import Register, hookimpl
lazy from fxregistry.registry import Entry, Registry
lazy from fxregistry.storage.arrays import LazyArrays
lazy from fxregistry.storage.directories import read_class, write_class, write_pack
lazy from fxregistry.storage.files import replace_atomically

__all__ = [
    "Analyser",
    "Archive",
    "AudioSelection",
    "AudioTrack",
    "Change",
    "Classifier",
    "Command",
    "Comparison",
    "Confusion",
    "Counts",
    "Curve",
    "DataFolder",
    "Detector",
    "EditList",
    "Entry",
    "Event",
    "Example",
    "Failure",
    "Findings",
    "FrameGrid",
    "FrontEnd",
    "FxError",
    "Grid",
    "Hmm",
    "HubModel",
    "LabelError",
    "LabelIntervals",
    "LabelReader",
    "LabelScores",
    "LazyArrays",
    "Limits",
    "Match",
    "MediaError",
    "MediaProperties",
    "Method",
    "Metrics",
    "Model",
    "Moment",
    "Outcome",
    "Pack",
    "Plan",
    "PluginError",
    "PluginSource",
    "Projection",
    "Recording",
    "Register",
    "Registry",
    "Result",
    "Role",
    "ScoreDistribution",
    "Setup",
    "SoundClass",
    "Stream",
    "TimedText",
    "TrainedPack",
    "Trainer",
    "TrainingRequest",
    "TrainingResult",
    "TrainingSet",
    "Transcript",
    "UsageError",
    "Verifier",
    "VideoProperties",
    "WhisperModel",
    "Writer",
    "__version__",
    "check_distinct_outputs",
    "check_output",
    "check_output_directory",
    "compare",
    "configure_process",
    "create_classic_front_end",
    "create_mel_cnn_front_end",
    "create_mfcc_front_end",
    "create_speech_encoder_front_end",
    "create_tennis_front_end",
    "detect",
    "export_moments",
    "features",
    "find_moments",
    "find_similar",
    "fit_class",
    "format_error",
    "hookimpl",
    "is_own_output",
    "load_audio",
    "probe_media",
    "read_class",
    "read_label_file",
    "read_labels",
    "read_moments",
    "read_transcript",
    "remove_own_output",
    "replace_atomically",
    "replace_control_characters",
    "replace_output",
    "train",
    "train_from_intervals",
    "train_pack",
    "transcribe_intervals",
    "write_class",
    "write_clips",
    "write_cut",
    "write_pack",
    "write_reel",
    "write_report",
    "write_text_output",
]
