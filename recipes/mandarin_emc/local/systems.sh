# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; every job has dir and job
# A system is a directory with the steps enroll, test, models and scores.

# cut_system SYSTEM FEATURES FUNCTION [ARGUMENT...]: each speaker's enrolment speech, and the test windows.
cut_system() {
  step --over "$2/enroll" "$1/enroll" "$3" "--first=${enroll_seconds%% *}" "${@:4}"
  step --over "$2/test" "$1/test" "$3" "--first=$test_seconds --window=$window --shift=$window_shift" "${@:4}"
}

# score_system SYSTEM SECONDS GAUSSIANS: one cell for each enrolment length and model size.
score_system() {
  step --over "$1/enroll" "$1/models" train_speakers "$2" "$3" "$seed"
  step --over "$1/test" "$1/scores" score_windows "$1/models"
}

# join_speech PART CUTTING: reads features on stdin.
join_speech() {
  # shellcheck disable=SC2086  # several options
  sid-cut --vad="scp:$1/vad.scp" --spk2utt="$1/spk2utt" $2 --write-utt2spk="$dir/$job.utt2spk" ark:- "ark:$dir/$job.ark"
}

# cut_mfcc SPLIT CUTTING
cut_mfcc() {
  sid-copy "scp:$1/$job/feats.scp" ark:- | join_speech "$1/$job" "$2"
}

# usable_dim EIGENSPACE DIM: K transforms give only K - 1 directions. The tables show the dimension that was used.
usable_dim() {
  local most
  most=$(<"${1%/*}/directions")
  [ "$2" -le "$most" ] || echo "Note: the background gives $most directions, not $2" >>"$dir/notice"
  echo $(($2 < most ? $2 : most))
}

# cut_emc SPLIT CUTTING ALIGNMENTS MODEL EIGENSPACE DIM WEIGHTED
cut_emc() {
  sid-emc --ali="ark:$3/${1##*/}/$job.ark" --dim="$(usable_dim "$5" "$6")" --weight-by-variance="$7" "$4" "$5" \
    "scp:$1/$job/feats.scp" ark:- | join_speech "$1/$job" "$2"
}

# train_speakers ENROLL SECONDS GAUSSIANS SEED
train_speakers() {
  local seconds gaussians
  for seconds in $2; do
    sid-cut --first="$seconds" "ark:$1/$job.ark" "ark:$dir/$job.speech"
    for gaussians in $3; do
      sid-gmm-train --per-key --num-gauss="$gaussians" --seed="$4" "ark:$dir/$job.speech" \
        "ark,scp:$dir/$seconds-$gaussians.$job.ark,$dir/$seconds-$gaussians.$job.scp"
    done
  done
  rm "$dir/$job.speech"
}

# score_windows TEST MODELS: all cells in one pass over the tests, with each model's cell put before its name.
score_windows() {
  local cell
  for cell in "$2"/*.1.scp; do
    cell=$(basename "$cell" .1.scp)
    join_jobs "$2/$cell" .scp | sed "s/^/$cell:/"
  done |
    sid-score scp:- "ark:$1/$job.ark" - |
    awk -F: -v dir="$dir" -v job="$job" '{ file = dir "/" $1 "." job ".scores"; sub(/^[^:]*:/, ""); print >file }'
}
