"""Video decoding, conversion, frame rates and timecodes."""
