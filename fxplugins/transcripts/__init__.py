"""Words and sentences, from a subtitle file or a speech model."""
