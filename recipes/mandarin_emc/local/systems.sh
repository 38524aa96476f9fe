# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; every job has dir and job
# A system is a directory with the steps enroll, test, models and scores.

# cut_system SYSTEM FUNCTION [ARGUMENT...]: each speaker's enrolment speech, and the test windows.
cut_system() {
  step --over "$exp/trials/enroll" "$1/enroll" "$2" "--first=${enroll_seconds%% *}" "${@:3}"
  step --over "$exp/trials/test" "$1/test" "$2" "--first=$test_seconds --window=$window --shift=$window_shift" "${@:3}"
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
  [ "$2" -le "$most" ] || echo "the background gives $most directions, not $2" >&2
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
      sid-gmm-train --per-key --num-gauss="$gaussians" --seed="$4" "ark:$dir/$job.speech" "ark:$dir/$seconds-$gaussians.$job.ark"
    done
  done
  rm "$dir/$job.speech"
}

# score_windows TEST MODELS
score_windows() {
  local cell
  for cell in "$2"/*.1.ark; do
    cell=$(basename "$cell" .1.ark)
    join_jobs "$2/$cell" .ark | sid-score ark:- "ark:$1/$job.ark" "$dir/$cell.$job.scores"
  done
}
