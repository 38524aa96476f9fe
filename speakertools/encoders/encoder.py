"""What an encoder is. It turns speech into vectors, and knows nothing of how they are compared."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from speakertools.arrays import Floats
from speakertools.vad.speech import Speech

ENOUGH_SECONDS = 2.5  # of wideband speech, which is then worth about as much as 10 s on the telephone


@dataclass(frozen=True)
class Encoding:
    """The embedding of some stretches. It has one part for each band that the encoder models, the widest first."""

    speech: list[Speech]  # what it was made of
    parts: list[Floats]  # each (1, size), and zeros where the speech does not fill that band
    seconds: list[float]  # of speech in each part
    out_of_domain: list[float]  # how unlike the encoder's training speech each part is, or 0 if it cannot tell


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def part_sizes(self) -> tuple[int, ...]: ...

    @property
    def probe(self) -> Floats:
        """A unit vector that is the same for encoders whose embeddings can be compared, and only for those."""

    def encode(self, stretches: Iterable[Speech], widest_suffices: bool = False) -> Iterator[Encoding]:
        """A few stretches at a time, and nothing for those without speech. Several threads may call it at once.

        With `widest_suffices`, the other parts may be left empty where the speech fills the widest well.
        """
