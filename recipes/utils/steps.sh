# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets exp, stage, stop_stage, force and tables; cmd.sh sets cmd
# Runs a recipe as steps. A step is a shell function that fills one directory, in one job or in several.
#
# A job runs in a new shell, where it sees only its arguments, $dir and $job. So the arguments, with
# the files and earlier steps that they name, say all that a result depends on. Their checksum is the
# step's request. A step is skipped when its directory holds the answer to the same request.

current_stage=0
unusable=""   # directories of skipped stages that are missing, or were made with other options
launchers=""  # process ids
visited=""    # directories that this run has seen to
code_checksum=""

# begin_stage NUMBER TITLE
begin_stage() {
  [ "$1" -le "$stop_stage" ] || exit 0
  current_stage=$1
  [ "$1" -lt "$stage" ] || echo "Stage $1: $2" >&2
}

# wanted TABLE...: whether any of these tables is to be made.
wanted() {
  local name
  for name in "$@"; do
    case " $tables " in *" $name "*) return 0 ;; esac
  done
  return 1
}

describe_input() {
  local path=${1#--*=} result
  printf '%s\n' "$1"
  if [[ $path == "$exp"/* ]]; then
    for result in "$path"/*/.result; do
      [ ! -f "$result" ] || printf '%s\n' "$(<"$result")"
    done
    while [[ $path == "$exp"/* && ! -f $path/.result ]]; do path=${path%/*}; done
    [ ! -f "$path/.result" ] || printf '%s\n' "$(<"$path/.result")"
  elif [ -f "$path" ]; then
    cksum <"$path"
  fi
}

first_unusable() {
  local input known
  for input in "$@"; do
    for known in $unusable; do
      if [[ ${input#--*=}/ == "$known"/* || $known/ == "$input"/* ]]; then
        echo "$known" && return
      fi
    done
  done
}

is_complete() {
  local file
  [ -f "$1/.result" ] && [ "$(<"$1/.request")" = "$2" ] || return 1
  while IFS= read -r file; do
    [ -e "$file" ] || return 1
  done <"$1/.files"
}

stop_launchers() {
  trap - INT TERM HUP
  # shellcheck disable=SC2086  # a list
  [ -z "$launchers" ] || kill $launchers 2>/dev/null || true
  wait
  exit 130
}

# run_jobs LAUNCHER DIR COUNT: one call of the launcher for each run of jobs that are not done.
run_jobs() {
  local job first="" launcher failed=false
  trap stop_launchers INT TERM HUP
  for ((job = 1; job <= $3 + 1; job++)); do
    if [ "$job" -le "$3" ] && [ ! -f "$2/.done.$job" ]; then
      first=${first:-$job}
    elif [ -n "$first" ]; then
      $1 "JOB=$first:$((job - 1))" "$2/log/JOB.log" bash "$2/job.sh" JOB &
      launchers="$launchers $!" first=""
    fi
  done
  for launcher in $launchers; do wait "$launcher" || failed=true; done
  launchers=""
  for ((job = 1; job <= $3; job++)); do
    if [ ! -f "$2/.done.$job" ]; then
      grep -m 1 ': error: ' "$2/log/$job.log" >&2 2>/dev/null || true
      die "job $job of $2 failed; see $PWD/$2/log/$job.log, then run again to go on from here"
    fi
  done
  ! $failed || die "the launcher '$1' failed on $2; check cmd.sh"
}

# step [--over SPLIT | --here | --always] DIR FUNCTION ARGUMENT...
#   --over    one job for each part of SPLIT, which is also the function's first argument
#   --here    light work, which is not worth a queue
#   --always  as --here, but it reads the user's files, so it runs every time and writes $dir/.digest
step() {
  local launcher=$cmd split="" always=false jobs=1
  case $1 in
    --over) split=$2 && set -- "$3" "$4" "$2" "${@:5}" ;;
    --here) launcher=utils/run_local.sh && shift ;;
    --always) launcher=utils/run_local.sh always=true && shift ;;
  esac
  local dir=$1 request blocker input
  shift
  [[ "$visited " != *" $dir "* ]] || return 0
  [ "$current_stage" -lt "$stage" ] || visited="$visited $dir"
  [ -n "$code_checksum" ] || code_checksum=$( (sid-recipe --checksum && cat utils/steps.sh steps/*.sh local/*.sh) | cksum)
  request=$( (echo "$code_checksum" && for input in "$@"; do describe_input "$input"; done) | cksum)
  blocker=$(first_unusable "$@")

  if [ "$current_stage" -lt "$stage" ]; then
    [ -z "$blocker" ] && is_complete "$dir" "$request" || unusable="$unusable $dir"
    return
  fi
  [ -z "$blocker" ] || die "$blocker is missing, or was made with other options or code; run with an earlier --stage"
  if ! $always && ! $force && is_complete "$dir" "$request"; then return; fi

  # The finished jobs of an unfinished step are kept, if it still has the same request.
  if [ -z "$split" ] || $force || [ -f "$dir/.result" ] || [ "$(cat "$dir/.request" 2>/dev/null)" != "$request" ]; then
    rm -rf "$dir"
    mkdir -p "$dir/log"
    echo "$request" >"$dir/.request"
  fi
  {
    # shellcheck disable=SC2016  # for the job to expand
    printf 'set -euo pipefail\n. ./path.sh\ndir=%q job=$1\n' "$dir"
    printf '%q ' "$@"
    # shellcheck disable=SC2016
    printf '\ntouch "$dir/.done.$job"\n'
  } >"$dir/job.sh"
  [ -z "$split" ] || { jobs=$(<"$split/num_jobs") && echo "$jobs" >"$dir/num_jobs"; }
  echo "  $dir" >&2
  run_jobs "$launcher" "$dir" "$jobs"
  [ ! -f "$dir/notice" ] || sort -u "$dir/notice" >&2 # what a job wants the user to see
  find "$dir" -type f ! -name '.*' ! -path "$dir/log/*" >"$dir/.files"
  if $always; then cp "$dir/.digest" "$dir/.result"; else echo "$request" >"$dir/.result"; fi
}
