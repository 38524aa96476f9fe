# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job
# The default system, as its small commands, on the audio behind this recipe's own enrolments and test windows.

# cut_enrolment_audio SPLIT SECONDS
cut_enrolment_audio() {
  local seconds
  for seconds in $2; do
    sid-cut-audio --vad="scp:$1/$job/vad.scp" --first="$seconds" "$1/$job" "$dir/$seconds/$job"
  done
}

# cut_test_audio SPLIT OPTION...
cut_test_audio() {
  sid-cut-audio --vad="scp:$1/$job/vad.scp" "${@:2}" "$1/$job" "$dir/$job"
  mv "$dir/$job/utt2spk" "$dir/$job.utt2spk"
}

# embed_enrolments ENROLL SECONDS ENCODER
embed_enrolments() {
  local seconds
  for seconds in $2; do
    sid-embed --encoder="$3" --write-quality="ark:$dir/$seconds.quality.$job" "scp:$1/$seconds/$job/wav.scp" "ark:$dir/$seconds.vectors.$job"
  done
}

# identify_windows TEST MODELS SECONDS ENCODER: the scores of sid-identify, with the tests embedded once for all lengths.
identify_windows() {
  local seconds
  sid-embed --encoder="$4" --write-quality="ark:$dir/quality.$job" "scp:$1/$job/wav.scp" "ark:$dir/vectors.$job"
  for seconds in $3; do
    sid-vector-score --backend="$4" --enroll-quality=ark:<(join_jobs "$2/$seconds.quality" "") --test-quality="ark:$dir/quality.$job" \
      ark:<(join_jobs "$2/$seconds.vectors" "") "ark:$dir/vectors.$job" "$dir/$seconds-1.$job.scores"
  done
}

# installed_encoders
installed_encoders() {
  echo builtin
  sid-model list | awk -F '\t' '$1 == "campplus" && $2 ~ /^installed/ { print $1 }'
}
