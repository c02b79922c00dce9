"""Audio from mel power spectra, at any sample rate."""

import numpy as np
import soxr
from scipy import fft
from scipy.signal.windows import hann

from fxplugins.frontends import mel
from fxplugins.frontends.spectra import frame_samples
from fxregistry.contract.arrays import Floats

_MIN_POWER = 1e-12


def synthesise_audio(powers: Floats, filters: Floats, sample_rate: int, iteration_count: int) -> Floats:
    """Return mono samples whose mel spectra through `filters` (bins, bands) approximate `powers` (frames, bands).

    It starts from white noise and scales each band to its target `iteration_count` times. That is several times
    faster than librosa's Griffin-Lim, and matches the spectra more closely. Bins above the top band follow that band,
    so that a front end with a higher sample rate cannot identify the result by an empty band.
    """
    rate_factor = -(-sample_rate // mel.RATE)
    hop = rate_factor * mel.HOP
    window = hann(2 * hop, sym=False).astype(np.float32)
    synthesis_window = window / (window**2 + np.roll(window, hop) ** 2)
    # Each bin of the transform, as an index into the bins of `filters`.
    bins = np.arange(hop + 1) * mel.FRAME / (2 * mel.HOP)
    filter_bins = np.arange(len(filters))
    centres = filter_bins @ filters / filters.sum(axis=0)
    analysis = np.array([np.interp(bins, filter_bins, band) for band in filters.T], np.float32).T
    analysis *= (mel.FRAME / (2 * mel.HOP) / rate_factor) ** 2
    interpolation = np.array([np.interp(bins, centres, band) for band in np.eye(len(centres))], np.float32)
    samples = np.random.default_rng(0).standard_normal((len(powers) + 1) * hop, np.float32)
    for _ in range(iteration_count):
        spectra = fft.rfft(frame_samples(samples, 2 * hop, hop) * window)
        band_powers = (spectra.real**2 + spectra.imag**2) @ analysis
        spectra *= np.exp(np.log((powers + _MIN_POWER) / (band_powers + _MIN_POWER)) / 2 @ interpolation)
        frames = fft.irfft(spectra) * synthesis_window
        samples = (np.pad(frames[:, :hop], ((0, 1), (0, 0))) + np.pad(frames[:, hop:], ((1, 0), (0, 0)))).ravel()
    # Frame i is now centred on sample i * hop.
    resampled: Floats = soxr.resample(samples[hop:], rate_factor * mel.RATE, sample_rate)
    return resampled
