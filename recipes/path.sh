# shellcheck shell=bash
# Sourced by run.sh and by every job: finds the sid-* commands and loads the recipe's functions.
export PATH="$PWD/../../bin:$PATH"
export LC_COLLATE=C

# A file of functions has no #! line. One that has is a program, which steps may call.
libraries=()
for library in utils/options.sh utils/requests.sh utils/steps.sh utils/results.sh steps/*.sh local/*.sh; do
  [ -f "$library" ] || continue # a recipe may have no local/
  IFS= read -r first_line <"$library" || true
  if [[ $first_line != '#!'* ]]; then
    libraries+=("$library")
    # shellcheck disable=SC1090
    . "./$library"
  fi
done
