"""Writers of results, and readers of label files and subtitles."""
