"""NIST's RTTM, in which scorers take who speaks when."""


def rttm_line(recording: str, channel: int | None, start: float, end: float, speaker: str, confidence: float) -> str:
    """Ids hold no spaces. Times are seconds into the recording. `channel` counts from 0, and RTTM's from 1."""
    times = f"{start:.2f} {end - start:.2f}"
    return f"SPEAKER {recording} {(channel or 0) + 1} {times} <NA> <NA> {speaker} {confidence:.4f} <NA>"
