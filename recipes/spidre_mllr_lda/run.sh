#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Dynamic MLLR and spliced-frame LDA on telephone speech: the paper's two tables, and its future work.
# Results go to exp/CORPUS/results. Work that is up to date is not done again.
#
# Example: ./run.sh --corpus spidre --manifest ~/spidre/manifest.csv
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0                  # first stage to run, 0 to 6
stop_stage=6             # last stage to run
force=false              # redo these stages even if they are up to date
nj=2                     # parallel jobs
corpus=synthetic         # or librispeech, librispeech-dev (all through simulated handsets); any name with --manifest
corpora=""               # where corpora are, or are downloaded to; empty is corpora/ in the recipe
manifest=""              # real telephone speech: file, channel, speaker, conversation, handset
background_data=""       # with --manifest, other speakers' telephone speech, for the rows that need a UBM
skip_bad=false           # skip recordings that cannot be read, naming each in the logs
tables="mllr lda extensions"
seed=0
speakers=""              # where handsets are simulated; empty is 45
streams="1-12:16 14-25:16 0,13:2" # COLUMNS:GAUSSIANS of the cepstra, the deltas and the energy
pooling=max              # or mean: how a speaker's models, one per conversation, are joined
mllr_cells="5-0 5-1 5-5 10-0 10-1 10-2 10-5 10-10 15-0 15-1 15-5 15-15 20-0 20-1 20-2 20-5 20-10 20-20" # TEST-PERIOD, in seconds
lda_gauss="2 4 6 10 16"
lda_contexts="1 2 3"
lda_dim=39
lda_sounds=32            # Gaussians that stand for sounds, in the rows whose classes are a speaker with a sound
test_seconds=5           # of the LDA and extension tests
prior_count=1000         # frames, in the rows with a prior
ubm_gauss=256
relevance=4
synthetic_size="40 20 45 85" # background speakers, seconds of each, evaluation speakers, seconds of each
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$corpus
cells=$exp/cells

begin_stage 0 "data: the training and test conversations"
prepare_corpus

begin_stage 1 "features"
for side in train test; do
  telephone_audio "$side"
  step --over "$audio/$side" "$exp/mfcc/$side" skip_bad="$skip_bad" extract_features conf/mfcc.conf
done

begin_stage 2 "speaker models, scored with dynamic MLLR"
if wanted mllr extensions; then
  derive streams mfcc sid-transform --delta-order=1
  step --over "$exp/streams/train" "$exp/models/streams" groups=utt2conversation streams="$streams" train_models --seed="$seed"
fi
mllr=()
for cell in $(! wanted mllr || echo "$mllr_cells"); do
  test_seconds=${cell%-*} score_cell "mllr/$cell" streams streams --mllr-period="${cell#*-}"
  mllr+=("$cells/mllr/$cell")
done

begin_stage 3 "LDA on spliced frames"
! wanted lda extensions || derive lda-none mfcc sid-transform --delta-order=2
handsets=$exp/data/train/utt2handset
lda=()
for context in $(! wanted lda || echo "none $lda_contexts"); do
  if [ "$context" != none ]; then
    fit_lda "lda-$context" "$exp/lda-none/train" "$handsets" --context="$context"
    derive "lda-$context" lda-none sid-transform --context="$context" "$exp/lda/lda-$context/matrix/lda.mat"
  fi
  for gaussians in $lda_gauss; do
    plain_cell "lda/$gaussians-$context" "lda-$context" "$gaussians"
    lda+=("$cells/lda/$gaussians-$context")
  done
done

begin_stage 4 "controls, and the paper's future work"
extensions=()
if wanted extensions; then
  mllr_extensions
  lda_extensions
  [ ! -d "$exp/data/background" ] || background_extensions
fi

begin_stage 5 "tables"
begin_results --sessions="each test is another conversation than the training ones"
! wanted mllr || publish "$exp/tables/mllr" mllr "$exp/data/test" "${mllr[@]}"
! wanted lda || publish "$exp/tables/lda" lda "$exp/data/test" "${lda[@]}"
! wanted extensions || publish "$exp/tables/extensions" extensions "$exp/data/test" "${extensions[@]}"

begin_stage 6 "the report page"
write_page
