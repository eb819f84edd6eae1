#!/usr/bin/env bash
# Trains and adapts on the CPU and on a CUDA GPU, times both, and fails unless their labels agree:
#
#     scripts/gpu-check.sh target/release/colabel [ROWS [PICTURE_FOLDER]]
#
# The data is synthetic: 20 source classes, and a shifted target with 10 of them and 10 of its own. With a folder that
# has pictures in a subfolder for each class, both backbones and their fine-tuning are compared too. Without a network,
# set WEIGHTS to a folder that has each backbone's weights under its name. Needs python3 with NumPy.
set -euo pipefail

colabel=$(realpath "${1:?usage: $0 COLABEL [ROWS [PICTURE_FOLDER]]}")
rows=${2:-20000}
pictures=${3:+$(realpath "$3")}
weights=${WEIGHTS:+$(realpath "$WEIGHTS")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 - "$rows" <<'PYTHON'
import sys
import numpy as np

rows, width, random = int(sys.argv[1]), 1024, np.random.default_rng(0)
centres = random.normal(size=(30, width))
source = np.arange(rows) % 20
target = source + 10
for name, classes, shift in (("source", source, 0), ("target", target, random.normal(size=width))):
    np.save(name, (centres[classes] + shift + 2 * random.standard_normal((rows, width), np.float32)).astype(np.float32))
for name, classes in (("source", source), ("truth", target)):
    with open(f"{name}.csv", "w") as file:
        file.write("id,label\n")
        file.writelines(f"{i},{f'class-{c}' if c < 20 else 'unknown'}\n" for i, c in enumerate(classes))
PYTHON

# timed DEVICE NAME ARGUMENTS...: runs colabel there, and fails unless it reports that device.
timed() {
    local TIMEFORMAT="$2 on $1: %1R s"
    time "$colabel" "${@:3}" --device "$1" --json >result.json
    grep -Eq "\"device\": ?\"$1\"" result.json
}

# agree NAME A B PERCENT: fails unless at least that share of the labels in two files are equal.
agree() {
    paste -d, <(cut -d, -f2 "$2") <(cut -d, -f2 "$3") | awk -F, -v name="$1" -v least="$4" '
        NR > 1 { same += $1 == $2 }
        END { share = 100 * same / (NR - 1); printf "%s: %.2f%% of labels\n", name, share; exit share < least }'
}

for device in cuda cpu; do
    timed "$device" train train source.npy --labels source.csv --out "$device-model"
    # Both devices predict with one model, so that only rounding separates them.
    timed "$device" predict predict target.npy --model cuda-model --out "$device-predict"
    timed "$device" adapt adapt target.npy --model "$device-model" --out "$device-steady"
    timed "$device" "adapt (paper, 3 epochs)" adapt target.npy --model "$device-model" --out "$device-paper" \
        --recipe paper --epochs 3
done
agree "predict, CUDA = CPU" {cuda,cpu}-predict/labels.csv 99.9
agree "train and adapt, CUDA = CPU" {cuda,cpu}-steady/labels.csv 98
agree "train and adapt (paper), CUDA = CPU" {cuda,cpu}-paper/labels.csv 95
agree "train and adapt, CUDA = truth" cuda-steady/labels.csv truth.csv 90

for backbone in ${pictures:+dinov2-small resnet50}; do
    network=(--backbone "$backbone" ${weights:+--weights "$weights/$backbone"})
    blocks=$([ "$backbone" = resnet50 ] && echo 16 || echo 12)
    for device in cuda cpu; do
        timed "$device" "embed ($backbone)" embed "$pictures" "${network[@]}" --out "$device-$backbone.npy"
        timed "$device" "fine-tune ($backbone)" train "$pictures" "${network[@]}" --labels-from-folders \
            --tune-blocks "$blocks" --out "$device-tuned"
        "$colabel" predict "$pictures" "${network[@]}" --model "$device-tuned" --out "$device-pictures" >/dev/null
    done
    agree "fine-tuning ($backbone), CUDA = CPU" {cuda,cpu}-pictures/labels.csv 95
    python3 - {cuda,cpu}-"$backbone.npy" <<'PYTHON'
import sys
import numpy as np

a, b = (np.load(path).astype(np.float64) for path in sys.argv[1:])
least = ((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min()
print(f"least cosine, CUDA to CPU: {least:.6f}")
sys.exit(not least > 0.999)
PYTHON
done
echo "CUDA and CPU agree"
