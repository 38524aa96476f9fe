#!/usr/bin/env bash
# Installs a wheel into a new environment outside the checkout, and uses it there as a newcomer would.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/a folder"
cd "$scratch/a folder"

python3 -m venv env
env/bin/python -m pip wheel --quiet --no-deps --wheel-dir . "git+file://$root"
env/bin/python -m pip install --quiet ./*.whl
for command in "$root"/bin/sid-*; do "env/bin/${command##*/}" --version >/dev/null; done

env/bin/sid-recipe mandarin_emc work
work/run.sh --synthetic-size "20 15 6 35" --tables joint --enroll-seconds "5 3" --hmm-gauss 300 --passes 1 --emc-dim 10
grep -q synthetic work/exp/synthetic/results/report.html

mkdir people
for speaker in work/exp/synthetic/audio/data_aishell/wav/dev/*; do
  mkdir "people/${speaker##*/}"
  cp "$speaker"/*W000[123].wav "people/${speaker##*/}"
done
env/bin/sid enroll --encoder=builtin people speakers.h5
answer=$(env/bin/sid-identify --closed-set speakers.h5 "$speaker"/*W0004.wav | tail -n 1 | cut -f2)
[ "$answer" = "${speaker##*/}" ]
env/bin/sid-data converse --sizes=2 --seconds=20 people talks
env/bin/sid-diarize --speakers=speakers.h5 --html=page.html talks/*.wav | env/bin/sid-eval talks/*.rttm - >rates.txt
grep -q '^der ' rates.txt
env/bin/sid-verify --encoder=builtin "$speaker"/*W000[12].wav | grep p_same
env/bin/sid-cluster --encoder=builtin people | grep group
env/bin/sid-speakers recordings --files=people speakers.h5 | grep -c W0001
env/bin/sid-info speakers.h5 | grep '^version '
env/bin/sid-data copy people data
env/bin/sid-feats scp:data/wav.scp ark:feats.ark
env/bin/sid-cmvn-stats ark:feats.ark ark:- | env/bin/sid-cmvn ark:- ark:feats.ark ark:normalised.ark

env/bin/sid-recipe diarization turns
turns/run.sh --data talks --systems builtin/detector
env/bin/sid-recipe verification pairs
pairs/run.sh --synthetic-size "14 10 4 10" --encoders eigen --ubm-gauss 48
echo "The wheel works."
