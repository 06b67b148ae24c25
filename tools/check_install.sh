#!/usr/bin/env bash
# Install plenovol in a clean environment outside the checkout and run the main job there, twice.
# With no argument it installs a wheel built from this checkout; an argument is anything else that pip installs.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH NUMBA_CACHE_DIR

fail() {
    echo "install check failed: $1" >&2
    exit 1
}

"${PYTHON:-python3}" -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
if (($# == 0)); then
    pip wheel --quiet --no-deps --wheel-dir "$scratch" "$checkout"
    set -- "$scratch"/plenovol-*.whl
fi
pip install --quiet --constraint "$checkout/requirements-dev.txt" "$1"
cd "$scratch"
for optional in torch h5py onnxruntime flip_evaluator; do
    if python -c "import $optional" 2>/dev/null; then fail "it brought $optional"; fi
done

python - <<'PYTHON'
import nibabel
from plenovol.readers.phantom import heart

volume = heart(96).volume
nibabel.Nifti1Image(abs(volume.data), volume.world_from_voxel).to_filename("heart.nii.gz")
PYTHON

plenovol render heart.nii.gz -o field.npy -o field.png -o field.gif 2>&1 | tee first.log
plenovol render heart.nii.gz -o again.npy 2>&1 | tee second.log
grep -q Compiling first.log || fail "the first run did not say that it was compiling"
if grep -q Compiling second.log; then fail "the second run compiled again"; fi

python - <<'PYTHON'
import numpy as np
from PIL import Image

views = np.load("field.npy")
assert views.shape == (8, 8, 512, 512, 3)
assert views.any(axis=-1).mean() > 0.05, "the views are empty"
assert not np.array_equal(views[0, 0], views[7, 7]), "there is no parallax"
assert np.array_equal(views, np.load("again.npy"))
assert np.array_equal(np.asarray(Image.open("field.png"))[:512, :512], views[0, 0])
assert Image.open("field.gif").n_frames > 1
PYTHON
echo "install check passed"
