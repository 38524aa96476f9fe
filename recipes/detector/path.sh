# shellcheck shell=bash
# Sourced by run.sh and by every job: finds the sid-* commands and loads the recipe's functions.
export PATH="$PWD/../../bin:$PATH"
export LC_COLLATE=C

for library in utils/options.sh utils/steps.sh utils/results.sh steps/*.sh local/*.sh; do
  # shellcheck disable=SC1090
  . "./$library"
done
