"""What people read above a column. The TSV files keep short names, for scripts."""

import re

_PREFIXES = {"paper_": "The paper: ", "cv_": "Cross-validated: "}
_HEADINGS = {
    "enroll_s": "Enrolment (s)",
    "test_s": "Test (s)",
    "period_s": "Adaptation period (s)",
    "num_gauss": "Gaussians",
    "dim": "Dimensions",
    "context": "Frames on each side",
    "mfcc_error": "MFCC error",
    "floored_mfcc_error": "MFCC error, higher variance floor",
    "map_mfcc_error": "MFCC error, MAP from a UBM",
    "best_mfcc_error": "Best MFCC error",
    "joined_mfcc_error": "Error of those two MFCC systems joined",
    "emc_error": "EMC error",
    "printed_joint_error": "Joint error, equation 3 as printed",
    "best_error": "Default system's error",
    "reduction": "Fewer errors than MFCC (%)",
    "reduction_from_best": "Fewer errors than the best MFCC (%)",
    "reduction_from_joined": "Fewer errors than two MFCC systems (%)",
    "reduction_from_joint": "Fewer errors than joint (%)",
    "mismatched_reduction": "Fewer errors on new handsets (%)",
    "alpha": "Weight of EMCs",
    "mfcc_gauss": "MFCC Gaussians",
    "emc_gauss": "EMC Gaussians",
    "emc_dim": "EMC dimensions",
    "matched": "Known handset",
    "mismatched": "New handset",
    "mismatched_trials": "Trials on new handsets",
    "ms_per_trial": "Time per trial (ms)",
    "eer": "EER (%)",
    "min_dcf": "minDCF",
    "act_dcf": "Actual DCF",
    "min_cllr": "Least Cllr",
    "p_target": "Target prior",
    "der": "DER",
    "right_counts": "With the right number of speakers",
    "collar_s": "Collar (s)",
    "min": "Lowest",
    "max": "Highest",
}


def heading(column: str) -> str:
    for prefix, words in _PREFIXES.items():
        if column.startswith(prefix):
            rest = heading(column.removeprefix(prefix))
            return words + (rest if rest[:2].isupper() else rest[0].lower() + rest[1:])
    if seconds := re.fullmatch(r"error_(\d+)s", column):
        return f"Enrolled on {seconds[1]} s"
    return _HEADINGS.get(column) or column.replace("_", " ").capitalize()
