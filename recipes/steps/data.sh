# shellcheck shell=bash
# shellcheck disable=SC2154  # step sets dir, job, part and the variables that a function's comment names
# Jobs that prepare data and features. A "split" is a directory of data directories 1, 2..., one per job.

# download_corpus [OPTION...] CORPUS CORPORA: not a job, so that the size and the progress reach the terminal.
download_corpus() {
  [ "$stage" -gt 0 ] || sid-data download "$@"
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

# write_digest DATA...: ends a step with --always. Any text files in $dir count too.
write_digest() {
  (sid-data digest "$@" && find "$dir" -type f \( -name description -o -name '*.txt' \) -exec cksum {} + | sort) | cksum >"$dir/.digest"
}

# join_jobs PREFIX SUFFIX: the files PREFIX1SUFFIX, PREFIX2SUFFIX..., in the order of the jobs.
join_jobs() {
  local number jobs
  jobs=$(<"${1%/*}/num_jobs")
  for ((number = 1; number <= jobs; number++)); do cat "$1$number$2"; done
}

# join_arks STEP: in the order of the jobs, so that their number does not change a model.
join_arks() {
  join_jobs "$1/" .ark
}

# split_data DATA JOBS
split_data() {
  sid-data split --nj="$2" "$1" "$dir"
}

# Starts this job's part of a new split as a copy of its part of an old one.
copy_part() {
  rm -rf "${dir:?}/$job" "$dir/$job.all"
  mkdir "$dir/$job"
  find "$part" -type f ! -name '*.ark' ! -name '*.wav' -exec cp {} "$dir/$job/" \;
}

# Takes the utterances that were skipped out of this job's part.
drop_skipped() {
  mv "$dir/$job" "$dir/$job.all"
  sid-data subset --having=feats.scp "$dir/$job.all" "$dir/$job"
  mv "$dir/$job.all"/*.ark "$dir/$job/"
  rm -r "$dir/$job.all"
}

# skip_bad= extract_features CONFIG [OPTION...]
extract_features() {
  local to=$dir/$job config=$1 reading=scp
  if grep -E '^[^#]*--frame[-_]shift' "$config" | grep -vE '= *10(\.0*)?([^0-9.]|$)' >&2; then
    die "$config: the recipes count 100 frames to a second; leave --frame-shift at 10"
  fi
  copy_part
  shift
  [ ! -f "$part/segments" ] || set -- "$@" --segments="$part/segments"
  ! $skip_bad || reading=scp,p
  sid-feats --config="$config" "$@" --write-vad="ark,scp:$to/vad.ark,$to/vad.scp" \
    "$reading:$part/wav.scp" "ark,scp:$to/feats.ark,$to/feats.scp"
  ! $skip_bad || drop_skipped
}

# new_features COMMAND [OPTION...]: a copy of the split, with its features passed through that command.
new_features() {
  copy_part
  "$@" "scp:$part/feats.scp" "ark,scp:$dir/$job/feats.ark,$dir/$job/feats.scp"
}

# simulate_handsets [OPTION...]
simulate_handsets() {
  copy_part
  sid-handset "$@" --utt2handset="$part/utt2handset" "scp:$part/wav.scp" "$dir/$job"
}

# data= report NAME ARGUMENT...
report() {
  sid-report "$1" --corpus="$(<"$data/description")" "${@:2}" "$dir"
}
