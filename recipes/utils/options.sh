# shellcheck shell=bash
# Options of a run.sh: the variables between its lines "# Options" and "# End of options".

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

option_lines() {
  sed -n '/^# Options/,/^# End of options/p' run.sh | grep '^[a-z]'
}

option_names() {
  option_lines | cut -d= -f1
}

print_help() {
  sed -n '3,/^[^#]/s/^# \{0,1\}//p' run.sh
  printf '\nStages:\n'
  sed -n 's/^ *begin_stage \([0-9]*\) "\([^"(]*[^"( ]\).*/  \1  \2/p' run.sh
  printf '\nOptions, as --name value or --name=value, with their defaults:\n'
  option_lines | sed -e :dashes -e 's/^\([a-z-]*\)_/\1-/' -e 't dashes' -e 's/^/  --/'
}

parse_options() {
  local option value
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) print_help && exit 0 ;;
      --*=*) option=${1%%=*} value=${1#*=} && shift ;;
      --*) [ $# -ge 2 ] || die "$1 needs a value; see --help"
        option=$1 value=$2 && shift 2 ;;
      *) die "'$1' is not an option; see --help" ;;
    esac
    option=${option#--}
    [[ $'\n'$(option_names)$'\n' == *$'\n'"${option//-/_}"$'\n'* ]] || die "there is no option --$option; see --help"
    printf -v "${option//-/_}" %s "$value"
  done
}

# require PATTERN WHAT OPTION...: each of these options matches the regular expression.
require() {
  local pattern="^($1)\$" what=$2 option
  shift 2
  for option in "$@"; do
    [[ ${!option} =~ $pattern ]] || die "--${option//_/-} must be $what, not '${!option}'"
  done
}

require_counts() { require '0|[1-9][0-9]*' "a whole number" "$@"; }
require_positive() { require '[1-9][0-9]*' "a whole number above 0" "$@"; }
require_lists() { require '[0-9]+( [0-9]+)*' "whole numbers with spaces between them" "$@"; }
require_booleans() { require 'true|false' "true or false" "$@"; }
require_name() { require '[A-Za-z0-9][A-Za-z0-9._-]*' "a name of letters, digits, dots and dashes" "$@"; }

# A path that the user gave, who may have started run.sh from another directory.
absolute() {
  case $1 in
    /*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "${caller:?}/$1" ;;
  esac
}
