# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; step sets dir, job, part and the variables that a comment names
# A system is a directory with the steps models and scores. Its speech, in the steps enroll and test, may be another's.

# cut_speech SYSTEM SPLITS [NAME=VALUE...] COMMAND...: each speaker's enrolment speech and the test windows, of the
# features that the command prints for $part.
cut_speech() {
  local system=$1 splits=$2 variables=(reading=scp)
  shift 2
  while [[ $1 == *=* ]]; do variables+=("$1") && shift; done
  step --over "$splits/enroll" "$system/enroll" "${variables[@]}" cutting="--first=${enroll_seconds%% *}" join_speech "$@"
  step --over "$splits/test" "$system/test" "${variables[@]}" \
    cutting="--first=$test_seconds --window=$window --shift=$window_shift" join_speech "$@"
}

# score_system SYSTEM SPEECH SIZES sid-gmm-train OPTION...: one cell for each enrolment length and for each size, which
# takes the place of SIZE in the options.
score_system() {
  step --over "$2/enroll" "$1/models" seconds="$enroll_seconds" sizes="$3" train_speakers "${@:4}"
  step --over "$2/test" "$1/scores" seconds="$enroll_seconds" sizes="$3" score_windows "$1/models"
}

# features [OPTION...]
features() {
  sid-transform "$@" "scp:$part/feats.scp" ark:-
}

# cutting= join_speech COMMAND...
join_speech() {
  # shellcheck disable=SC2086  # several options
  "$@" | sid-cut --vad="scp:$part/vad.scp" --spk2utt="$part/spk2utt" $cutting \
    --write-utt2spk="$dir/$job.utt2spk" ark:- "ark:$dir/$job.ark"
}

# seconds= sizes= train_speakers COMMAND...
train_speakers() {
  local length size word command
  for length in $seconds; do
    sid-cut --first="$length" "ark:$split/$job.ark" "ark:$dir/$job.speech"
    for size in $sizes; do
      command=()
      for word in "$@"; do
        [[ ! $word =~ ^(.*[=/])SIZE([^/]*)$ ]] || word=${BASH_REMATCH[1]}$size${BASH_REMATCH[2]}
        [[ $word != --ubm=* ]] || echo "$word" >"$dir/$size.$job.conf" # scoring needs it too
        command+=("$word")
      done
      "${command[@]}" --per-key "ark:$dir/$job.speech" "ark,scp:$dir/$length-$size.$job.ark,$dir/$length-$size.$job.scp"
    done
  done
  rm "$dir/$job.speech"
}

# seconds= sizes= score_windows MODELS: all lengths in one pass over the tests, with each model's cell before its name.
score_windows() {
  local size length config
  for size in $sizes; do
    config=$1/$size.1.conf
    [ -f "$config" ] || config=""
    for length in $seconds; do join_jobs "$1/$length-$size." .scp | sed "s/^/$length-$size:/"; done |
      sid-score ${config:+--config="$config"} scp:- "ark:$split/$job.ark" - |
      awk -F: -v dir="$dir" -v job="$job" '{ file = dir "/" $1 "." job ".scores"; sub(/^[^:]*:/, ""); print >file }'
  done
}

# seconds= score_by_cosine ENROLL: of the mean frames.
score_by_cosine() {
  local length
  sid-cut --mean "ark:$split/$job.ark" "ark:$dir/$job.means"
  for length in $seconds; do
    join_arks "$1" | sid-cut --first="$length" --mean ark:- ark:- |
      sid-vector-score ark:- "ark:$dir/$job.means" "$dir/$length-1.$job.scores"
  done
}
