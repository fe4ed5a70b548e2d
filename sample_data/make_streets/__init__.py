"""Draw synthetic street scenes, train two detectors on them, and write streets/."""
