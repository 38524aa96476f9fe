#!/usr/bin/env bash
# Runs jobs on this machine, all at once or --max-jobs-run at a time. Options for a queue are ignored.
set -euo pipefail
# shellcheck source=recipes/utils/launcher.sh
. "$(dirname "$0")/launcher.sh"
parse_launch "$@"

limit=$((last - first + 1))
for ((index = 0; index < ${#settings[@]}; index += 2)); do
  [ "${settings[index]}" != --max-jobs-run ] || limit=${settings[index + 1]}
done

# Each worker leads a process group, so that an interrupt reaches its whole pipeline.
workers=()
stop() {
  for worker in ${workers[@]+"${workers[@]}"}; do kill -- "-$worker" 2>/dev/null || true; done
  wait
  exit 130
}
trap stop INT TERM HUP
remove_logs
set -m
for ((lane = 0; lane < limit; lane++)); do
  (
    set +m
    for ((job = first + lane; job <= last; job += limit)); do run_job "$job" || true; done
  ) &
  workers+=($!)
done
set +m
wait
check_logs
