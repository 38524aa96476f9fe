"""NIST's RTTM, in which scorers take who speaks when."""


def rttm_line(
    recording: str, channel: int | None, start: float, end: float, speaker: str, confidence: float | None
) -> str:
    """Ids hold no spaces. Times are seconds into the recording. `channel` counts from 0, and RTTM's from 1."""
    shown = "<NA>" if confidence is None else f"{confidence:.4f}"
    times = f"{start:.2f} {end - start:.2f}"
    return f"SPEAKER {recording} {(channel or 0) + 1} {times} <NA> <NA> {speaker} {shown} <NA>"
