# shellcheck shell=bash
# shellcheck disable=SC2154  # step sets dir, job and part
# From MLLR transforms to their eigenspace.

# Writes $dir/$job.groups: the utterances of each recording session where those are known, or else of each speaker.
invert_sessions() {
  local groups=utt2spk
  [ ! -f "$part/utt2session" ] || groups=utt2session
  sid-data invert "$part/$groups" "$dir/$job.groups"
}

# estimate_eigenspace TRANSFORMS [OPTION...]
estimate_eigenspace() {
  cat "$1"/*.scp |
    sid-eigen "${@:2}" --write-coordinates="ark:$dir/coordinates.ark" --write-size="$dir/directions" scp:- "$dir/eigen.h5"
}

# usable_dim EIGENSPACE DIM: K transforms give only K - 1 directions. The tables show the dimension that was used.
usable_dim() {
  local most=$2
  [ ! -f "${1%/*}/directions" ] || most=$(<"${1%/*}/directions")
  [ "$2" -le "$most" ] || echo "Note: the background gives $most directions, not $2" >&2
  echo $(($2 < most ? $2 : most))
}
