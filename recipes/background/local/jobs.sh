# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job

# import_sources CALLER SOURCE...
import_sources() {
  local number=0 source
  for source in "${@:2}"; do
    number=$((number + 1))
    import_data "$1" "$dir/$number/background" "$source"
  done
  sid-data digest "$dir"/*/background >"$dir/.digest"
}

# prepare_public_sources CORPORA: preparation checks that no evaluation speaker is in the background.
prepare_public_sources() {
  sid-data prepare librispeech "$1" "$dir/librispeech"
  sid-data prepare speechocean762 "$1" "$dir/speechocean762"
  sid-data digest "$dir"/*/background >"$dir/.digest"
}

# train_model DATA OPTION...
train_model() {
  sid-background "${@:2}" "$1"/*/background "$dir/background.h5"
}
