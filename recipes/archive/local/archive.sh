# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir and job

complete_options() {
  require_counts stage stop_stage
  require_positive nj
  require_booleans force skip_bad
  require_name name
  require '.+' "a file" list archive
  require '|builtin|campplus' "builtin or campplus" encoder
  list=$(absolute "$list")
  archive=$(absolute "$archive")
  system=(--channel=auto)
  [ -z "$encoder" ] || system+=(--encoder="$encoder")
  [ -z "$speakers" ] || system+=(--speakers="$(absolute "$speakers")")
  umask 077 # the lists and logs hold paths, which are as private as the archive
}

# list_new CALLER LIST ARCHIVE JOBS OPTION...: paths in the list start from the caller's folder.
list_new() {
  (cd "$1" && sid-archive add --dry-run --skip-bad --list="$2" "${@:5}" "$3") >"$dir/new.txt"
  awk -v jobs="$4" -v dir="$dir" '
    { file = dir "/" (NR - 1) % jobs + 1 ".txt"; print >>file; close(file) }
    END { print (NR < jobs ? NR : jobs) >(dir "/num_jobs") }' "$dir/new.txt"
  cat "$dir/new.txt" "$dir/num_jobs" | cksum >"$dir/.digest"
}

# add_part OPTION...: a job that is run again goes on with its archive. A bad file is named at the end, by merge_parts.
add_part() {
  sid-archive add --skip-bad --list="$part.txt" "$@" "$dir/$job.db" || [ "$(sid-archive recordings "$dir/$job.db" | wc -l)" -eq 1 ]
}

# The last command notes moved files and new transcripts, and names the files that no job could use.
merge_parts() {
  local file
  for file in "$exp"/jobs/*.db; do
    [ ! -e "$file" ] || sid-archive merge "$archive" "$file"
  done
  rm -rf "$exp/jobs" # or its voiceprints would outlast a removal from the archive
  (cd "$caller" && sid-archive add --skip-bad="$skip_bad" --list="$list" "${system[@]}" "$archive")
}
