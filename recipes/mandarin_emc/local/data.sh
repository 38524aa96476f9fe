# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job
# Options, corpora and trials of this recipe.

complete_options() {
  require_counts stage stop_stage seed passes mllr_prior
  require_positive nj window window_shift test_seconds emc_dim ubm_gauss hmm_gauss start_utterances
  require_lists enroll_seconds mfcc_gauss emc_gauss eigen_dims
  require_booleans force skip_bad cmn drop_silence unit_variance
  require '[0-9]*' "a whole number" test_speakers
  require '[0-9]+( [0-9]+){3}' "four whole numbers" synthetic_size
  require '(hmm|ubm)?' "hmm or ubm" acoustic_model
  require '((mfcc|eigen-dim|emc|joint|cost|fratio|variants|best) ?)+' "some of the names in --help" tables
  require '((builtin|campplus) ?)*' "builtin, campplus or both" encoders
  require_name corpus
  enroll_seconds=$(tr ' ' '\n' <<<"$enroll_seconds" | sort -rnu | paste -sd' ' -)
  ! wanted eigen-dim || [ "${enroll_seconds%% *}" -ge 5 ] || die "the eigen-dim table enrols on 5 s; add 5 to --enroll-seconds"

  if [ -n "$background_data$eval_data" ]; then
    [ -n "$background_data" ] && [ -n "$eval_data" ] || die "give both --background-data and --eval-data"
    [ "$corpus" != synthetic ] || corpus=own
    background_data=$(absolute "$background_data") eval_data=$(absolute "$eval_data")
    [ -z "$lexicon" ] || lexicon=$(absolute "$lexicon")
    [ -n "$lexicon" ] || acoustic_model=${acoustic_model:-ubm}
    [ -n "$lexicon" ] || [ "$acoustic_model" = ubm ] || die "phone models need --lexicon; or give --acoustic-model ubm"
  else
    require 'synthetic|aishell|librispeech|librispeech-dev|speechocean762' "a corpus in --help" corpus
    [ -z "$lexicon" ] || die "--lexicon has no effect without --background-data"
    case $corpus in
      synthetic) ;;
      librispeech-dev) # the package's background model has heard these speakers
        [ "$tables" != best ] || die "the default system was trained on librispeech-dev; use --corpus librispeech"
        tables=${tables//best/} ;;
      *) test_speakers=${test_speakers:-60} ;;
    esac
  fi
  acoustic_model=${acoustic_model:-hmm}
  corpora=$(absolute "${corpora:-$PWD/corpora}")
  if [ -n "$mfcc_config" ]; then mfcc_config=$(absolute "$mfcc_config"); else mfcc_config=conf/mfcc.conf; fi
  if $skip_bad; then flags=scp,p; else flags=scp; fi
  if $drop_silence; then detector=--speech-detector=energy; else detector=--speech-detector=none; fi
}

prepare_corpus() {
  if [ -n "$eval_data" ]; then
    step --always "$exp/data" import_own_data "$caller" "$corpus" "$background_data" "$eval_data" "$lexicon" "$skip_bad"
  elif [ "$corpus" = synthetic ]; then
    step "$exp/audio" synthesise "$synthetic_size" "$seed"
    step --always "$exp/data" prepare_public_data aishell "$exp/audio" "$seed"
  else
    download_corpus "$corpus" "$corpora"
    step --always "$exp/data" prepare_public_data "$corpus" "$corpora" "$seed"
  fi
}

write_digest() {
  (sid-data digest "$dir/background" "$dir/eval" && cat "$dir/description" "$dir/lexicon.txt") | cksum >"$dir/.digest"
}

# prepare_public_data CORPUS CORPORA SEED
prepare_public_data() {
  sid-data prepare --seed="$3" "$1" "$2" "$dir"
  write_digest
}

# import_own_data CALLER NAME BACKGROUND EVAL LEXICON SKIP_BAD
import_own_data() {
  import_data "$1" "$dir/background" --skip-bad="$6" "$3"
  import_data "$1" "$dir/eval" --skip-bad="$6" "$4"
  sid-data disjoint "$dir/background" "$dir/eval"
  cat "${5:-/dev/null}" >"$dir/lexicon.txt"
  echo "$2 (the user's data)" >"$dir/description"
  write_digest
}

# choose_trials SPLIT JOBS [OPTION...]: writes the splits enroll and test, which hold no transcripts.
choose_trials() {
  local side
  sid-data copy "$1"/[0-9]*/ "$dir/all"
  rm -f "$dir/all/text"
  sid-data trials --vad="scp:$dir/all/vad.scp" "${@:3}" "$dir/all" "$dir/whole"
  for side in enroll test; do
    sid-data split --nj="$2" "$dir/whole/$side" "$dir/$side"
  done
}
