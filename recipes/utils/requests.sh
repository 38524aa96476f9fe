# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets exp, and path.sh sets libraries
# What a step's result depends on. Its checksum is the step's request, and the step is redone when that changes.

shared_checksum=""   # of what every job has: the installed code, and what the libraries do outside their functions
programs_checksum="" # of all other files in local/, steps/ and utils/, since one program may load another
followed=""          # the words that describe_code has seen for this step

measure_code() {
  local file
  shared_checksum=$( {
    sid-recipe --checksum
    awk '/^(function +)?[A-Za-z_0-9]+ *(\(\))? *\{/ { inside = !/; *\} *(#.*)?$/; next }
         !inside && !/^ *(#|$)/ { print }
         /^\}/ { inside = 0 }' path.sh "${libraries[@]}"
  } | cksum)
  local folders=(steps utils)
  [ ! -d local ] || folders+=(local)
  programs_checksum=$(find -L "${folders[@]}" -name __pycache__ -prune -o -type f ! -name '.*' -print | sort |
    while IFS= read -r file; do
      [[ " ${libraries[*]} " == *" $file "* ]] || cksum "$file"
    done | cksum)
}

# describe_path PATH: the results of the steps that hold it or that it holds, or else the file itself.
describe_path() {
  local path=$1 result
  if [[ $path == "$exp"/* ]]; then
    for result in "$path"/*/.result; do
      [ ! -f "$result" ] || printf '%s\n' "$(<"$result")"
    done
    while [[ $path == "$exp"/* && ! -f $path/.result ]]; do path=${path%/*}; done
    if [ -f "$path/.result" ]; then printf '%s\n' "$(<"$path/.result")" && return; fi
  fi
  if [ -f "$1" ]; then
    cksum <"$1"
    if [ -x "$1" ] || [[ $1 =~ \.(sh|py|pl|awk)$ ]]; then
      echo "$programs_checksum"
      describe_code "$(grep -I -v '^ *#' "$1")"
    fi
  fi
}

# describe_code TEXT: every function and file that it names, and those that they name. Comments do not count.
describe_code() {
  local word body
  for word in $(printf %s "$1" | LC_ALL=C tr -cs 'A-Za-z0-9_./+-' ' '); do
    [[ $followed != *" $word "* ]] || continue
    followed="$followed $word "
    word=${word#PWD/} && word=${word#./}
    if declare -F -- "$word" >/dev/null; then
      body=$(declare -f "$word")
      printf '%s\n' "$body"
      describe_code "$body"
    elif [ -f "$word" ] || [[ $word == "$exp"/* ]]; then
      describe_path "$word"
    elif [[ $word == conf/* ]]; then # a name that is only known when the job runs
      find -L conf -type f -exec cksum {} + | sort
    elif [[ $word =~ ^(local|steps|utils)[/.] || -f local/$word ]]; then
      echo "$programs_checksum"
    fi
  done
}

# take_path WORD: sets `named` to the word without any NAME=, --option=, ark: or scp: before it.
take_path() {
  named=$1
  [[ ! $named =~ ^(--)?[a-z_-]+=(.*) ]] || named=${BASH_REMATCH[2]}
  [[ ! $named =~ ^(ark|scp)[a-z,]*:(.*) ]] || named=${BASH_REMATCH[2]}
}

# request_of WORD...
request_of() {
  local word named code=""
  {
    echo "$shared_checksum"
    for word in "$@"; do
      printf '%s\n' "$word"
      take_path "$word" && describe_path "$named"
      [[ $named == "$exp"/* ]] || code="$code $word"
    done
    followed=""
    describe_code "$code"
  } | cksum
}
