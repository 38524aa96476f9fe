# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job
# Options and corpora of this recipe.

complete_options() {
  require_counts stage stop_stage seed
  require_positive nj per_speaker ubm_gauss eigen_dim lda_dim cohort_size cohort_top
  require_booleans force
  require_name corpus
  require '0?\.[0-9]*[1-9][0-9]*' "a number between 0 and 1" p_target
  require '[0-9]+( [0-9]+){3}' "four whole numbers" synthetic_size
  require '((eigen|builtin|campplus) ?)*' "some of eigen, builtin and campplus" encoders
  encoders=${encoders:-eigen $(installed_encoders)}
  corpora=$(absolute "${corpora:-$PWD/corpora}")
  [ -z "$trials" ] || trials=$(absolute "$trials")
  if [ -n "$background_data$eval_data" ]; then
    [ -n "$background_data" ] && [ -n "$eval_data" ] || die "give both --background-data and --eval-data"
    [ "$corpus" != synthetic ] || corpus=own
    background_data=$(absolute "$background_data") eval_data=$(absolute "$eval_data")
  else
    require 'synthetic|librispeech|voxceleb1' "synthetic, librispeech or voxceleb1" corpus
    [ -z "$trials" ] || [ "$corpus" = voxceleb1 ] || die "--trials is for voxceleb1 or --eval-data"
  fi
}

prepare_corpus() {
  local options=(--per-speaker="$per_speaker" --seed="$seed" ${trials:+--trials="$trials"}) source=("$corpus" "$corpora")
  if [ -n "$eval_data" ]; then
    source=(own "$background_data" "$eval_data")
  elif [ "$corpus" = synthetic ]; then
    step "$exp/audio" synthesise "$synthetic_size" "$seed"
    source=(synthetic "$PWD/$exp/audio")
  elif [ "$corpus" = librispeech ]; then
    download_corpus --lexicon=false librispeech "$corpora"
  fi
  step --always "$exp/data" prepare_trials "$caller" "${options[@]}" "${source[@]}"
}

# prepare_trials CALLER ARGUMENT...: it checks that the three parts share no speaker and no audio.
prepare_trials() {
  local target=$PWD/$dir
  (cd "$1" && sid-data prepare-verification "${@:2}" "$target")
  write_digest "$dir"/{background,dev,eval}
}
