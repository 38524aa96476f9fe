# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job
# Jobs that prepare data and features. A "split" is a directory of data directories 1, 2..., one per job.

# Not a job, so that the size and the progress reach the terminal.
download_corpus() {
  [ "$stage" -gt 0 ] || sid-data download "$1" "$2"
}

# synthesise SIZES SEED
synthesise() {
  local sizes
  read -r -a sizes <<<"$1"
  sid-data synthesise --background-speakers="${sizes[0]}" --background-seconds="${sizes[1]}" \
    --eval-speakers="${sizes[2]}" --eval-seconds="${sizes[3]}" --seed="$2" "$dir"
}

# import_data CALLER TARGET [OPTION...] SOURCE...: relative paths in the user's wav.scp start from where they started run.sh.
import_data() {
  local target=$PWD/$2
  (cd "$1" && sid-data copy "${@:3}" "$target")
}

# join_jobs PREFIX SUFFIX: the files PREFIX.1SUFFIX, PREFIX.2SUFFIX..., in the order of the jobs.
join_jobs() {
  local part jobs
  jobs=$(<"${1%/*}/num_jobs")
  for ((part = 1; part <= jobs; part++)); do cat "$1.$part$2"; done
}

# split_data DATA JOBS
split_data() {
  sid-data split --nj="$2" "$1" "$dir"
}

# Starts this job's part of a new split as a copy of its part of an old one.
copy_part() {
  rm -rf "${dir:?}/$job" "$dir/$job.all"
  mkdir "$dir/$job"
  find "$1/$job" -type f ! -name '*.ark' ! -name '*.wav' -exec cp {} "$dir/$job/" \;
}

# Takes the utterances that were skipped out of this job's part.
drop_skipped() {
  mv "$dir/$job" "$dir/$job.all"
  sid-data subset --having=feats.scp "$dir/$job.all" "$dir/$job"
  mv "$dir/$job.all"/*.ark "$dir/$job/"
  rm -r "$dir/$job.all"
}

# extract_features SPLIT CONFIG SKIP_BAD [OPTION...]
extract_features() {
  local from=$1/$job to=$dir/$job config=$2 skip_bad=$3 flags=scp
  if grep -E '^[^#]*--frame[-_]shift' "$config" | grep -vE '= *10(\.0*)?([^0-9.]|$)' >&2; then
    die "$config: the recipes count 100 frames to a second; leave --frame-shift at 10"
  fi
  copy_part "$1"
  shift 3
  [ ! -f "$from/segments" ] || set -- "$@" --segments="$from/segments"
  ! $skip_bad || flags=scp,p
  sid-feats --config="$config" "$@" --write-vad="ark,scp:$to/vad.ark,$to/vad.scp" \
    "$flags:$from/wav.scp" "ark,scp:$to/feats.ark,$to/feats.scp"
  ! $skip_bad || drop_skipped
}

# transform_features SPLIT [OPTION or MATRIX...]
transform_features() {
  copy_part "$1"
  sid-transform "${@:2}" "scp:$1/$job/feats.scp" "ark,scp:$dir/$job/feats.ark,$dir/$job/feats.scp"
}

# simulate_handsets SPLIT SEED
simulate_handsets() {
  copy_part "$1"
  sid-handset --seed="$2" --utt2handset="$1/$job/utt2handset" "scp:$1/$job/wav.scp" "$dir/$job"
}

# report NAME DATA ARGUMENT...
report() {
  sid-report "$1" --corpus="$(<"$2/description")" "${@:3}" "$dir"
}
