# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job
# Options, corpora and trials of this recipe.

complete_options() {
  local known='synthetic|aishell|librispeech|librispeech-dev|speechocean762'
  require_counts stage stop_stage seed passes mllr_prior
  require_positive nj window window_shift test_seconds emc_dim ubm_gauss hmm_gauss start_utterances
  require_positive floored_gauss map_gauss relevance joint_gauss
  require '0|1|0?\.[0-9]+|1\.0+' "a number from 0 to 1" alpha variance_floor
  require 'same|across' "same or across" sessions
  require_lists enroll_seconds mfcc_gauss emc_gauss eigen_dims whitened_gauss
  require_booleans force skip_bad cmn drop_silence unit_variance
  require '[0-9]*' "a whole number" test_speakers
  require '[0-9]+( [0-9]+){3}' "four whole numbers" synthetic_size
  require '(hmm|ubm)?' "hmm or ubm" acoustic_model
  require '((mfcc|eigen-dim|emc|joint|improved|cost|fratio|variants|best) ?)+' "some of the names in --help" tables
  require '((builtin|campplus) ?)*' "builtin, campplus or both" encoders
  require_name corpus
  enroll_seconds=$(tr ' ' '\n' <<<"$enroll_seconds" | sort -rnu | paste -sd' ' -)
  ! wanted eigen-dim || [ "${enroll_seconds%% *}" -ge 5 ] || die "the eigen-dim table enrols on 5 s; add 5 to --enroll-seconds"
  [[ " $whitened_gauss " == *" $joint_gauss "* ]] || die "--joint-gauss must be one of --whitened-gauss, which is '$whitened_gauss'"
  [ -z "$lexicon" ] || lexicon=$(absolute "$lexicon")
  [ -z "$lexicon" ] || [ -f "$lexicon" ] || die "there is no file $lexicon; check --lexicon"

  [ -z "$eval_data" ] || eval_data=$(absolute "$eval_data")
  if [ -n "$background_data" ]; then
    [ -n "$eval_data" ] || die "give both --background-data and --eval-data"
    [ "$corpus" != synthetic ] || corpus=own
    background_data=$(absolute "$background_data")
    [ -n "$lexicon" ] || acoustic_model=${acoustic_model:-ubm}
    [ -n "$lexicon" ] || [ "$acoustic_model" = ubm ] || die "phone models need --lexicon; or give --acoustic-model ubm"
    experiment=$corpus
  elif [ -n "$eval_data" ]; then
    require "$known" "a corpus in --help" corpus
    experiment=$corpus+$(basename "$eval_data" | tr -c 'A-Za-z0-9._\n-' _)
  else
    require "$known" "a corpus in --help" corpus
    experiment=$corpus
    [[ $sessions == same || $corpus == librispeech* ]] || die "$corpus has one session of each speaker; use librispeech, or your own data"
    case $corpus in
      synthetic) ;;
      librispeech-dev) # the package's background model has heard these speakers
        [ "$tables" != best ] || die "the default system was trained on librispeech-dev; use --corpus librispeech"
        tables=${tables//best/} ;;
      *) [ "$sessions" = across ] || test_speakers=${test_speakers:-60} ;;
    esac
  fi
  acoustic_model=${acoustic_model:-hmm}
  corpora=$(absolute "${corpora:-$PWD/corpora}")
  if [ -n "$mfcc_config" ]; then mfcc_config=$(absolute "$mfcc_config"); else mfcc_config=conf/mfcc.conf; fi
  if $skip_bad; then reading=scp,p; else reading=scp; fi
  if $drop_silence; then detector=energy; else detector=none; fi
  choose_parts
}

# Sets which data the tables need, and how they describe its sessions.
choose_parts() {
  across=false eval_part=eval sessions_label="enrolment and tests are from one session"
  [ -z "$eval_data" ] || sessions_label="enrolment and tests may share a session"
  if [ "$sessions" = across ]; then
    across=true sessions_label="the tests are from other sessions than the enrolment"
    [ -n "$eval_data" ] || eval_part=eval-sessions
  fi
  needs_background=false needs_lexicon=false parts=$eval_part
  if wanted eigen-dim emc joint improved cost fratio variants best; then
    needs_background=true parts="$parts background"
    [ "$acoustic_model" != hmm ] || [ -n "$lexicon" ] || needs_lexicon=true
  fi
}

prepare_corpus() {
  local prepared=$exp/data
  if [ -n "$background_data" ]; then
    step --always "$exp/data" caller="$caller" name="$corpus" skip_bad="$skip_bad" import_own_data "$background_data" "$eval_data"
    return
  fi
  [ -z "$eval_data" ] || prepared=$exp/corpus
  if [ "$corpus" = synthetic ]; then
    step "$exp/audio" synthesise "$synthetic_size" "$seed"
    step --always "$prepared" prepare_public_data --seed="$seed" aishell "$exp/audio"
  else
    download_corpus --lexicon="$needs_lexicon" "$corpus" "$corpora"
    step --always "$prepared" prepare_public_data --seed="$seed" "$corpus" "$corpora"
  fi
  [ -z "$eval_data" ] || step --always "$exp/data" caller="$caller" skip_bad="$skip_bad" import_beside_corpus "$prepared" "$eval_data"
}

# caller= skip_bad= import_beside_corpus CORPUS EVAL
import_beside_corpus() {
  sid-data copy "$1/background" "$dir/background"
  [ ! -f "$1/lexicon.txt" ] || cp "$1/lexicon.txt" "$dir"
  import_data "$caller" "$dir/eval" --skip-bad="$skip_bad" "$2"
  sid-data disjoint "$dir/background" "$dir/eval"
  echo "$(basename "$2") (the user's data), with the background of $(<"$1/description")" >"$dir/description"
  write_digest "$dir/background" "$dir/eval"
}

# prepare_public_data [OPTION...] CORPUS CORPORA
prepare_public_data() {
  sid-data prepare "$@" "$dir"
  write_digest "$dir/background" "$dir"/eval*
}

# caller= name= skip_bad= import_own_data BACKGROUND EVAL
import_own_data() {
  import_data "$caller" "$dir/background" --skip-bad="$skip_bad" "$1"
  import_data "$caller" "$dir/eval" --skip-bad="$skip_bad" "$2"
  sid-data disjoint "$dir/background" "$dir/eval"
  echo "$name (the user's data)" >"$dir/description"
  write_digest "$dir/background" "$dir/eval"
}

# nj= choose_trials SPLIT [OPTION...]: writes the splits enroll and test, which hold no transcripts.
choose_trials() {
  local side
  sid-data copy "$1"/[0-9]*/ "$dir/all"
  rm -f "$dir/all/text"
  sid-data trials --vad="scp:$dir/all/vad.scp" "${@:2}" "$dir/all" "$dir/whole" 2>&1 | tee "$dir/messages" >&2
  sed -n '/left out/p' "$dir/messages" >"$dir/notice"
  for side in enroll test; do
    sid-data split --nj="$nj" "$dir/whole/$side" "$dir/$side"
  done
}
