# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir

# train_for_network DATA BUILTIN OPTION...
train_for_network() {
  sid-background "${@:3}" --background="$2/background.h5" --write-channel="$dir/channel.h5" "$1"/*/background \
    "$dir/backend.h5"
}

# gather_models DETECTOR BUILTIN CAMPPLUS
gather_models() {
  cp "$1/detector.h5" "$2/background.h5" "$3/channel.h5" "$dir"
}
