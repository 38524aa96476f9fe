# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job
# sid-enroll and sid-identify on the audio behind this recipe's own enrolments and test windows.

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

# enroll_speakers ENROLL SECONDS
enroll_speakers() {
  local seconds
  for seconds in $2; do
    sid-data copy "$1/$seconds"/*/ "$dir/$seconds"
    sid-enroll "$dir/$seconds" "$dir/$seconds.h5"
  done
}

# identify_windows TEST MODELS SECONDS
identify_windows() {
  local seconds
  for seconds in $3; do
    sid-identify --format=scores "$2/$seconds.h5" "scp:$1/$job/wav.scp" >"$dir/$seconds-1.$job.scores"
  done
}
