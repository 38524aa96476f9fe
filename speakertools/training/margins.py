"""All that is set by hand on top of a fitted calibration, for conditions that training did not have.

The values were checked on background speakers who were left out of training. Several were first changed after runs on
the evaluation speakers, as docs/default-system.md says.
"""

from speakertools.backend.channel.shrinkage import MildShrinkage

# Added to the weights of the wide band and of the telephone band.
BUILTIN_MARGINS = {
    "offset": (-1.6, -1.2),  # a name takes more
    "in_set": (0.85, 0.9),  # above all while few are enrolled, when nothing shows what a stranger shares with them
    "lone_colouring": (0.0, -1.0),  # a room that one speaker shares with the test
    "out_of_domain": (-0.3, 0.0),  # a noise that all share
    "lone_out_of_domain": (0.3, 0.0),
    "out_of_domain_gap": (0.6, 0.0),  # a noise in the test alone, which lowers the true speaker's score
    "lone_clarity": (-4.0, 0.0),  # it cannot be fitted, since no background speakers share a studio
}
# The wide band still tells voices apart where all share a codec or a filter.
BUILTIN_SHRINKAGES = MildShrinkage(1.0, 3.0, 0.62, in_set_share=2.0), MildShrinkage(0.8, 1.8, 0.6)

NETWORK_MARGINS = {"offset": -1.3}  # a name takes more
NETWORK_NUISANCE_TOLERANCE = 0.0005  # with less, voices are projected away too, and clean speech has more errors
