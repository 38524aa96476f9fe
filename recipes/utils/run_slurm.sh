#!/usr/bin/env bash
# Runs jobs as one Slurm job array and waits for it. Options go to sbatch: --partition, --mem, --time and
# any other. Kaldi's --num-threads and --max-jobs-run are understood too.
set -euo pipefail
library=$(cd "$(dirname "$0")" && pwd)/launcher.sh
# shellcheck source=recipes/utils/launcher.sh
. "$library"
parse_launch "$@"

array=$first-$last
requests=(--parsable --wait --job-name=speakertools)
for ((index = 0; index < ${#settings[@]}; index += 2)); do
  name=${settings[index]} value=${settings[index + 1]}
  case $name in
    --max-jobs-run) array=$array%$value ;;
    --num-threads) requests+=("--cpus-per-task=$value") ;;
    --*) requests+=("$name=$value") ;;
    *) requests+=("$name" "$value") ;;
  esac
done

folder=$(dirname "${log//$variable/$first}")
mkdir -p "$folder"
script=$(mktemp "$folder/slurm.XXXXXX")
trap 'rm -f "$script" "$script.id"' EXIT
{
  echo '#!/usr/bin/env bash'
  printf '. %q\nvariable=%q log=%q command=%q\n' "$library" "$variable" "$log" "$command"
  # shellcheck disable=SC2016  # for the job to expand
  echo 'run_job "$SLURM_ARRAY_TASK_ID"'
} >"$script"

# shellcheck disable=SC2329  # the trap calls it
cancel() {
  # The interrupt may come before sbatch has printed the id.
  while [ ! -s "$script.id" ] && kill -0 "$waiter" 2>/dev/null; do sleep 0.1; done
  [ ! -s "$script.id" ] || scancel "$(cut -d';' -f1 "$script.id")"
  kill "$waiter" 2>/dev/null || true
  exit 130
}
remove_logs
# Slurm's own messages, such as a time limit, go to a second file per job.
sbatch "${requests[@]}" --array="$array" --output="$folder/slurm-%a.out" "$script" >"$script.id" &
waiter=$!
trap cancel INT TERM HUP
status=0
wait "$waiter" || status=$?
if [ ! -s "$script.id" ]; then
  echo "${0##*/}: sbatch took no job; check the options in cmd.sh" >&2
  exit 1
fi
# A shared file system may show the logs a moment after the jobs end.
if [ $status -eq 0 ] && ! check_logs 2>/dev/null; then sleep 10; fi
check_logs
exit $status
