# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # these functions share run.sh's variables; every job has dir
# Networks and sounds that the user may have.

is_installed() {
  [[ $'\n'$(sid-model list) == *$'\n'"$1"$'\t'installed* ]]
}

installed_encoders() {
  if is_installed campplus; then echo builtin campplus; else echo builtin; fi
}

# Sets sound_options from the option --sounds.
choose_sounds() {
  local kind
  sound_options=()
  [ -n "$sounds" ] || return 0
  sounds=$(absolute "$sounds")
  for kind in noise music rooms; do
    [ ! -d "$sounds/$kind" ] || sound_options+=("--$kind=$sounds/$kind")
  done
  [ ${#sound_options[@]} -gt 0 ] || die "$sounds has none of the folders noise, music and rooms; check --sounds"
}

# list_sounds FOLDER: for write_digest, so that other sounds redo what was made of them.
list_sounds() {
  [ -z "$1" ] || find -L "$1" -type f -exec cksum {} + | sort >"$dir/sounds.txt"
}
