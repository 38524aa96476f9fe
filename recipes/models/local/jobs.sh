# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir

# gather_models DETECTOR BUILTIN CAMPPLUS
gather_models() {
  cp "$1/detector.h5" "$2/background.h5" "$dir"
  cp "$3/background.h5" "$dir/campplus.h5"
}
