# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job
# The speech and the sounds that the parts of the default system are trained on.

# Writes $exp/data/*/background, and sets sound_options.
prepare_training_data() {
  local sources
  require_counts stage stop_stage seed
  require_positive nj
  require_booleans force
  require_name name
  cmd="$cmd --num-threads $nj"
  choose_sounds
  if [ -n "$data" ]; then
    IFS=: read -r -a sources <<<"$data"
    step --always "$exp/data" import_sources "$caller" "$sounds" "${sources[@]}"
  else
    corpora=$(absolute "${corpora:-$PWD/corpora}")
    download_corpus --lexicon=false librispeech "$corpora"
    download_corpus speechocean762 "$corpora"
    step --always "$exp/data" prepare_public_sources "$corpora" "$sounds"
  fi
}

# finish_sources SOUNDS
finish_sources() {
  list_sounds "$1"
  write_digest "$dir"/*/background
}

# import_sources CALLER SOUNDS SOURCE...
import_sources() {
  local number=0 source
  for source in "${@:3}"; do
    number=$((number + 1))
    import_data "$1" "$dir/$number/background" "$source"
  done
  finish_sources "$2"
}

# prepare_public_sources CORPORA SOUNDS: preparation checks that no evaluation speaker is in the background.
prepare_public_sources() {
  sid-data prepare librispeech "$1" "$dir/librispeech"
  sid-data prepare speechocean762 "$1" "$dir/speechocean762"
  finish_sources "$2"
}
