# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job
# Train the parts of the default system.

# Sets codec_options from the options --ffmpeg and --sox.
choose_codec_programs() {
  [[ $ffmpeg != */* ]] || ffmpeg=$(absolute "$ffmpeg")
  [[ $sox != */* ]] || sox=$(absolute "$sox")
  codec_options=(${ffmpeg:+"--ffmpeg=$ffmpeg"} ${sox:+"--sox=$sox"})
}

# synthesise_voices SEED: a few, so that the synthetic corpus of the demo counts as speech.
synthesise_voices() {
  synthesise "24 12 3 3" "$1"
  sid-data prepare aishell "$dir" "$dir/data"
}

# train_detector DATA SYNTHETIC OPTION...
train_detector() {
  sid-vad-train "${@:3}" "$1"/*/background "$2/data/background" "$dir/detector.h5"
}

# train_model DATA OPTION...
train_model() {
  sid-background "${@:2}" "$1"/*/background "$dir/background.h5"
}
