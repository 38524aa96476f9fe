# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets exp and stage; utils/steps.sh sets current_stage and outdated
# Keeps $exp/results, which holds the tables of one set of options and one state of the data.

print_settings() {
  local name configs=("${mfcc_config:-/dev/null}")
  [ ! -d conf ] || configs+=(conf/*)
  printf 'option\tvalue\n'
  for name in $(option_names); do
    case $name in
      stage | stop_stage | force | nj | tables | corpora) ;;
      *) printf '%s\t%s\n' "${name//_/-}" "${!name//[[:cntrl:]]/ }" ;;
    esac
  done
  printf 'checksum\t%s\n' "$(cat "$exp/data/.result" "${configs[@]}" run.sh "${libraries[@]}" - \
    <<<"$shared_checksum $programs_checksum" | cksum | tr ' ' -)"
  [ -z "$outdated" ] || printf 'kept-although-outdated\t%s\n' "${outdated# }"
}

# begin_results [OPTION...]: these options of sid-report label every table.
begin_results() {
  labels=("$@")
  [ "$current_stage" -ge "$stage" ] || return 0
  local settings
  if [ -n "$outdated" ]; then
    labels+=(--caveat="--stage $stage kept steps that were made with other options, data or code")
    echo "Note: the tables say that these steps were kept, although they are out of date:$outdated" >&2
  fi
  settings=$(print_settings)
  if [ "$(cat "$exp/results/settings.tsv" 2>/dev/null)" != "$settings" ]; then
    if [ -d "$exp/results" ]; then
      mkdir -p "$exp/earlier"
      mv "$exp/results" "$(mktemp -d "$exp/earlier/$(date +%Y%m%d-%H%M%S).XXX")"
      echo "Results of other options, data or code were moved to $exp/earlier" >&2
    fi
    mkdir -p "$exp/results"
    printf '%s\n' "$settings" >"$exp/results/settings.tsv"
  fi
}

# publish DIR NAME ARGUMENT...: runs `sid-report NAME` as a step, prints its table and copies it to the results.
publish() {
  local dir=$1 name=$2
  shift 2
  step --here "$dir" data="$exp/data" report "$name" ${labels[@]+"${labels[@]}"} "$@"
  [ "$current_stage" -ge "$stage" ] || return 0
  find "$dir" -name '*.tsv' -exec cp {} "$exp/results/" \;
  sid-report show "$exp/results/$name.tsv"
}

write_page() {
  sid-report page "$exp/results"
}
