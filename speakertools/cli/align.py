from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.cli.supervision import Supervision, supervision_options
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.writers import open_writer
from speakertools.models.align import aligner_for, batch_frames
from speakertools.models.hmm import PhoneHmm
from speakertools.pipelines.alignment import aligned_by
from speakertools.store.models import read_model


@command("sid-align", "sid-align --text=text --lexicon=lexicon.txt si.h5 scp:feats.scp ark:ali.ark")
@supervision_options
@option("--write-ctm", None, "Write each phone as 'key 1 start duration phone', in seconds.", metavar="FILE")
@options.frame_shift
@options.threads
@arguments("<model>", "<feats-R>", "<ali-W>")
def main(
    model: str,
    feats_r: str,
    ali_w: str,
    known: Supervision,
    write_ctm: str | None,
    frame_shift: float,
    num_threads: int,
) -> Tally:
    """Give each frame a Gaussian of the model, counted from 0.

    A phone model force-aligns with --text, and otherwise decodes with a phone loop.
    A single GMM picks its best Gaussian.
    """
    acoustic = read_model(model)
    if not isinstance(acoustic, PhoneHmm):
        refuse_without("a phone model", "write_ctm")
    step, phones = frame_shift / 1000, []
    words = known.lexicon_for(acoustic)
    with known.opened(words) as supervise, open_writer(ali_w) as write:
        utterances = read_features(feats_r, acoustic.dim).map(supervise)
        table = aligned_by(aligner_for(acoustic).gaussians, utterances, batch_frames(acoustic), num_threads)
        for key, (_, alignment) in table:
            write(key, alignment)
            if write_ctm and isinstance(acoustic, PhoneHmm):
                spans = acoustic.phone_spans(alignment)
                phones += [f"{key} 1 {start * step:.3f} {count * step:.3f} {phone}" for phone, start, count in spans]
    if write_ctm:
        write_lines(write_ctm, phones)
    return table.tally
