#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Who spoke when: the diarization error rate of each installed system, which is not told the number of speakers.
# Results go to exp/CORPUS/results. Work that is up to date is not done again.
#
# Example: ./run.sh --data ~/meetings
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0              # first stage to run, 0 to 3
stop_stage=3         # last stage to run
force=false          # redo these stages even if they are up to date
nj=2                 # parallel jobs
corpus=synthetic     # or librispeech or librispeech-dev, whose voices make simulated conversations; any name with --data
corpora=""           # where corpora are, or are downloaded to; empty is corpora/ in the recipe
data=""              # a folder of recordings with their RTTM files, and perhaps UEM files
sounds=""            # for simulated conversations, a folder with any of the folders noise, music and rooms
sizes=2,2,3,4,4,6,8,1 # speakers in each simulated conversation
seconds=180          # of each, at most
calls=8              # simulated telephone calls between two like voices
turns=""             # an RTTM file of real conversations, whose turns are also filled with the corpus's voices
systems=""           # ENCODER/SEGMENTATION, such as "builtin/detector campplus/network"; empty is all that are installed
collar=0.25          # seconds on each side of a true boundary that are not scored
seed=0
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$corpus

begin_stage 0 "data: your recordings, or simulated conversations"
prepare_corpus
step --here "$exp/split" split_data "$exp/data" "$nj"

begin_stage 1 "diarization by each system"
rows=()
for system in $systems; do
  step --over "$exp/split" "$exp/turns/$system" diarize --encoder="${system%/*}" --segmentation="${system#*/}"
  rows+=("$exp/turns/$system")
done

begin_stage 2 "the table of error rates"
begin_results
publish "$exp/tables/diarization" diarization --collar="$collar" "$exp/data" "${rows[@]}"
if [ -z "$data" ]; then
  publish "$exp/tables/diarization-kinds" diarization-kinds --collar="$collar" "$exp/data" "${rows[@]}"
fi

begin_stage 3 "the report page"
write_page
