"""Data directories, folders of speakers, segments, trials, scores and RTTM."""
