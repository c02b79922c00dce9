from fxplugins.media.discovery import find_inputs, find_media_files


def test_hidden_and_derived_files_are_skipped_unless_named(tmp_path):
    recordings = [tmp_path / name for name in ("a/b/show.MP3", "show.mp4", "sv.wav")]
    others = ["show.sv.wav", "show-0123abcd.sv.wav", "show.fxpreview.mp4", "show.mp4.bak", ".show.wav", ".a/show.wav"]
    for path in (*recordings, *(tmp_path / name for name in others)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "a/cycle").symlink_to(tmp_path)
    assert find_media_files(tmp_path) == recordings
    assert [found.relative.name for found in find_inputs([tmp_path / "show.sv.wav"])] == ["show.sv.wav"]
