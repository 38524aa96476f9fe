#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Adds a list of recordings to an archive, as jobs that cmd.sh starts. Those that the archive has are not heard again.
#
# Example: find ~/interviews -name '*.m4a' >list.txt; ./run.sh --list list.txt --archive ~/interviews.db --nj 40
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0        # first stage to run, 0 to 2
stop_stage=2   # last stage to run
force=false    # redo these stages even if they are up to date
nj=2           # parallel jobs
name=default   # of the folder in exp/
list=""        # a file with the path of a recording or a folder on each line
archive=""     # which is made if it is not there
encoder=""     # builtin or campplus, as the archive has it; empty is campplus if it is installed
speakers=""    # a database from sid-enroll, whose names go to the voices
skip_bad=false # end with success even if some files cannot be used
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$name

begin_stage 0 "the recordings that are new, in a list for each job"
step --always "$exp/split" list_new "$caller" "$list" "$archive" "$nj" "${system[@]}"

begin_stage 1 "an archive from each job"
[ ! -s "$exp/split/new.txt" ] || step --over "$exp/split" "$exp/jobs" add_part "${system[@]}"

begin_stage 2 "merging them"
merge_parts
