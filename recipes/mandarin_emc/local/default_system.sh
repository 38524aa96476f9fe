# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; step sets dir, job, part and the variables that a comment names
# The default system, as its small commands, on the audio behind this recipe's own enrolments and test windows.

# seconds= cut_enrolment_audio
cut_enrolment_audio() {
  local length
  for length in $seconds; do
    sid-cut-audio --vad="scp:$part/vad.scp" --first="$length" "$part" "$dir/$length/$job"
  done
}

# cut_test_audio OPTION...
cut_test_audio() {
  sid-cut-audio --vad="scp:$part/vad.scp" "$@" "$part" "$dir/$job"
  mv "$dir/$job/utt2spk" "$dir/$job.utt2spk"
}

# seconds= encoder= embed_enrolments
embed_enrolments() {
  local length
  for length in $seconds; do
    sid-embed --encoder="$encoder" --write-quality="ark:$dir/$length.quality.$job" \
      "scp:$split/$length/$job/wav.scp" "ark:$dir/$length.vectors.$job"
  done
}

# seconds= encoder= identify_windows MODELS: the scores of sid-identify, with the tests embedded once for all lengths.
identify_windows() {
  local length
  sid-embed --encoder="$encoder" --write-quality="ark:$dir/quality.$job" "scp:$part/wav.scp" "ark:$dir/vectors.$job"
  for length in $seconds; do
    sid-vector-score --backend="$encoder" --enroll-quality=ark:<(join_jobs "$1/$length.quality." "") \
      --test-quality="ark:$dir/quality.$job" ark:<(join_jobs "$1/$length.vectors." "") "ark:$dir/vectors.$job" \
      "$dir/$length-1.$job.scores"
  done
}
