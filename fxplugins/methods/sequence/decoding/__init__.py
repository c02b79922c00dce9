"""Viterbi decoding of event sequences."""
