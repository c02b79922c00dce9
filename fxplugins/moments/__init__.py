"""From events to ranked moments, and to their lists, timelines, reels and clips."""
