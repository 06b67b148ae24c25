"""Preparing a grid of labels: how deep each voxel lies in its label, and which labels each block holds."""

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.inputs import BLOCK, MARGIN_BITS, PADDING
from plenovol.kernels.lanes import Array

REACH = 2  # voxels, of the smoothing
_WHOLE = 16**3  # the sum of its weights
_BINOMIAL = 1, 4, 6, 4, 1
_LEAST_MARGIN = 1 / 16
_THIN = int(0.26 * _WHOLE)  # a cube of two voxels a side has less of its own label around each voxel


@device
def _margin_of(share: float) -> float:
    """From 0 to a half. Smoothing would erase a voxel with under half a share, so the thinner, the firmer it stands."""
    excess = share - 0.5
    return max(excess, _LEAST_MARGIN) if excess >= 0 else min(_LEAST_MARGIN + 2 * excess * excess, 0.5)


@kernel
def smooth_labels(words: Array, z: int, shares: Array, thin: Array) -> int:
    """Give one sheet of `words` its margins, but for a border. They start at their greatest.

    `shares` is room for a row, in 16 bits. Thin voxels are listed in `thin`, as x, y, z, label and share.
    Returns how many those are.
    """
    _, height, width = words.shape
    count, length, most = 0, width - 2 * REACH, (1 << MARGIN_BITS) - 1
    for y in range(REACH, height - REACH):
        own = words[z, y, REACH:]
        for x in range(length):
            shares[x] = 0
        for k in range(2 * REACH + 1):
            for j in range(2 * REACH + 1):
                for i in range(2 * REACH + 1):
                    other = words[z + k - REACH, y + j - REACH, i:]
                    weight = shares.dtype.type(_BINOMIAL[i] * _BINOMIAL[j] * _BINOMIAL[k])
                    for x in range(length):
                        shares[x] += weight if words.dtype.type(own[x] ^ other[x]) <= most else shares.dtype.type(0)
        for x in range(length):
            if shares[x] < _WHOLE:
                label = own[x] >> MARGIN_BITS
                own[x] = label << MARGIN_BITS | int(2 * most * _margin_of(shares[x] / _WHOLE) + 0.5)
                if label and shares[x] < _THIN:
                    thin[count, 0], thin[count, 1] = x + REACH - PADDING[0], y - PADDING[0]
                    thin[count, 2], thin[count, 3], thin[count, 4] = z - PADDING[0], label, shares[x] / _WHOLE
                    count += 1
    return count


@device
def _distinct_labels(words: Array, labels: Array) -> int:
    """List them, without the background, and return how many there are."""
    count = latest = 0
    for z in range(words.shape[0]):
        for y in range(words.shape[1]):
            for x in range(words.shape[2]):
                label = words[z, y, x] >> MARGIN_BITS
                if label and label != latest:
                    latest, known = label, False
                    for earlier in range(count):
                        known |= labels[earlier] == label
                    labels[count] = label
                    count += not known
    return count


@kernel
def labels_in_blocks(words: Array, sheet: int, low: Array, high: Array, pairs: Array) -> int:
    """List each block of one sheet with each label that its cells touch. `low` and `high` are the blocks' words."""
    count, (rows, columns) = 0, low.shape
    for row in range(rows):
        for column in range(columns):
            if high[row, column] >> MARGIN_BITS == 0:
                continue
            side = 1 if low[row, column] >> MARGIN_BITS == high[row, column] >> MARGIN_BITS else BLOCK + 1
            z, y, x = PADDING[0] + sheet * BLOCK, PADDING[0] + row * BLOCK, PADDING[0] + column * BLOCK
            found = _distinct_labels(words[z : z + side, y : y + side, x : x + side], pairs[count:, 1])
            for pair in range(count, count + found):
                pairs[pair, 0] = (sheet * rows + row) * columns + column
            count += found
    return count
