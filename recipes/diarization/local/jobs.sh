# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job

complete_options() {
  require_counts stage stop_stage seed calls
  require_positive nj seconds
  require_booleans force
  require_name corpus
  require '[1-9][0-9]*(,[1-9][0-9]*)*' "like 2,2,3" sizes
  require '[0-9]+|[0-9]*\.[0-9]+' "a number of seconds" collar
  require '((builtin|campplus)/(detector|network) ?)*' "like 'builtin/detector campplus/network'" systems
  if [ -z "$systems" ]; then
    systems=builtin/detector
    ! is_installed campplus || systems="$systems campplus/detector"
    ! is_installed campplus || ! is_installed segmentation || systems="$systems campplus/network"
  fi
  if [ -n "$data" ]; then
    [ "$corpus" != synthetic ] || corpus=own
    [ -z "$sounds" ] || die "--sounds has no effect with --data"
    [ -z "$turns" ] || die "--turns has no effect with --data"
    data=$(absolute "$data")
  else
    [ -z "$turns" ] || turns=$(absolute "$turns")
    require 'synthetic|librispeech|librispeech-dev' "synthetic, librispeech or librispeech-dev" corpus
  fi
  corpora=$(absolute "${corpora:-$PWD/corpora}")
}

prepare_corpus() {
  if [ -n "$data" ]; then
    step --always "$exp/data" prepare_recordings "$data" "${data##*/}"
    return
  fi
  choose_sounds
  if [ "$corpus" = synthetic ]; then
    step "$exp/audio" synthesise "1 1 12 100" "$seed"
    step --always "$exp/voices" prepare_voices "" "$turns" aishell "$exp/audio"
  else
    download_corpus --lexicon=false "$corpus" "$corpora"
    step --always "$exp/voices" prepare_voices "$sounds" "$turns" "$corpus" "$corpora"
  fi
  step "$exp/conversations" converse "$exp/voices" ${sound_options[@]+"${sound_options[@]}"} \
    --sizes="$sizes" --seconds="$seconds" --calls="$calls" --seed="$seed"
  step --always "$exp/data" prepare_simulated "$exp/conversations" "$exp/voices"
}

# prepare_voices SOUNDS TURNS CORPUS CORPORA
prepare_voices() {
  sid-data prepare "$3" "$4" "$dir"
  [ -z "$2" ] || cp -- "$2" "$dir/turns.txt" # for write_digest, so that other turns redo what was made of them
  list_sounds "$1"
  write_digest "$dir/eval"
}

# converse VOICES OPTION...
converse() {
  local options=("${@:2}")
  [ ! -e "$1/turns.txt" ] || options+=(--turns="$1/turns.txt")
  sid-data converse "${options[@]}" "$1/eval" "$dir/audio"
}

# prepare_simulated CONVERSATIONS VOICES
prepare_simulated() {
  prepare_recordings "$1/audio" "simulated conversations of $(<"$2/description")"
}

# prepare_recordings FOLDER DESCRIPTION
prepare_recordings() {
  sid-data prepare-diarization "$1" "$dir"
  printf '%s\n' "$2" >"$dir/description"
  write_digest "$dir"
}

# diarize OPTION...
diarize() {
  sid-diarize "$@" "scp:$part/wav.scp" >"$dir/$job.rttm"
}
