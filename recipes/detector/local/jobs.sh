# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job

# synthesise_voices SEED: a few, so that the synthetic corpus of the demo counts as speech.
synthesise_voices() {
  synthesise "24 12 3 3" "$1"
  sid-data prepare aishell "$dir" "$dir/data"
}

# train_detector DATA SYNTHETIC OPTION...
train_detector() {
  sid-vad-train "${@:3}" "$1"/*/background "$2/data/background" "$dir/detector.h5"
}
