from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.transforms.fourier import with_fourier_features


@command(
    "sid-fourier",
    "sid-transform --context=2 lda.mat scp:feats.scp ark:- |\n"
    "  sid-fourier --num-features=100 ark:- ark:- | sid-lda --dim=3 ark:- utt2spk kernel_lda.mat",
)
@option("--num-features", 400, "Features to append.", low=1, high=8192)
@option("--width", 1.0, "The Gaussian kernel's width, in units of the square root of the dimension.", low=1e-6)
@options.seed
@options.threads
@arguments("<feats-R>", "<feats-W>")
def main(feats_r: str, feats_w: str, num_features: int, width: float, seed: int, num_threads: int) -> Tally:
    """Append random Fourier features, on which LDA is a non-linear discriminant.

    The input should have about unit variance, as LDA's output has. Use the same options for training and test.
    """
    table = read_features(feats_r).map(
        lambda _, frames: with_fourier_features(frames, num_features, width, seed), num_threads
    )
    write_table(feats_w, table)
    return table.tally
