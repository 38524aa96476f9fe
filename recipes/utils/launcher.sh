# shellcheck shell=bash
# What the job launchers share. They are called as Kaldi's are:
#   LAUNCHER [--name value]... [JOB=FIRST:LAST] LOG COMMAND...

# Sets settings (the options), variable, first, last, log and command.
# shellcheck disable=SC2034  # the launchers use them
parse_launch() {
  settings=() variable=JOB first=1 last=1
  local range='^([A-Za-z_]+)=([0-9]+)(:([0-9]+))?$' word
  while [ $# -gt 2 ]; do
    if [[ $1 =~ $range ]]; then
      variable=${BASH_REMATCH[1]} first=${BASH_REMATCH[2]} last=${BASH_REMATCH[4]:-${BASH_REMATCH[2]}}
      shift
    elif [[ $1 == --*=* ]]; then
      settings+=("${1%%=*}" "${1#*=}") && shift
    elif [[ $1 == -* ]]; then
      settings+=("$1" "$2") && shift 2
    else
      break
    fi
  done
  if [ $# -lt 2 ] || [ "$first" -gt "$last" ]; then
    echo "usage: ${0##*/} [--name value]... [JOB=FIRST:LAST] LOG COMMAND..." >&2
    exit 2
  fi
  log=$1 command=""
  shift
  # As in Kaldi, the words are joined into a shell command, and one that holds a space stays one word.
  for word in "$@"; do
    if [[ $word == *[[:space:]]* ]]; then word=$(printf %q "$word"); fi
    command="$command $word"
  done
}

# run_job NUMBER
run_job() {
  local file=${log//$variable/$1} status=0
  mkdir -p "$(dirname "$file")"
  echo "#${command//$variable/$1}" >"$file"
  echo "# Started $(date) on $HOSTNAME" >>"$file"
  bash -o pipefail -c "${command//$variable/$1}" >>"$file" 2>&1 </dev/null || status=$?
  echo "# Ended $(date) with status $status" >>"$file"
  return $status
}

# Fails, naming each log that does not end well. That covers jobs that were killed or never started.
check_logs() {
  local job failed=0
  for ((job = first; job <= last; job++)); do
    if ! tail -n 1 "${log//$variable/$job}" 2>/dev/null | grep -q '^# Ended .* with status 0$'; then
      echo "${0##*/}: job $job failed; see ${log//$variable/$job}" >&2
      failed=1
    fi
  done
  return $failed
}

remove_logs() {
  local job
  for ((job = first; job <= last; job++)); do rm -f "${log//$variable/$job}"; done
}
