# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job

# train_model DATA OPTION...
train_model() {
  sid-background "${@:2}" "$1"/*/background "$dir/background.h5"
}
