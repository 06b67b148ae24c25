"""What cuts do to a ray besides clipping it: the cutaway, the mask, and the faces that they leave."""

from plenovol.kernels.blending import Matter
from plenovol.kernels.classify import classify_peak, fine_level
from plenovol.kernels.compile import device
from plenovol.kernels.inputs import BEFORE_CUTAWAY, WHOLE, Grid, Medium, Part, Space
from plenovol.kernels.labels import corners_of, majority
from plenovol.kernels.lanes import HUGE, TINY, ZERO, Floats, Mask, any_ray, maximum, select, single
from plenovol.kernels.maths import along, mix
from plenovol.kernels.mixing import ray_in_part
from plenovol.kernels.rays import NEVER, STRIDE, Ray, between, cell_at, clipped, narrowed
from plenovol.kernels.sampling import inside, locate, value_in

_EDGE = single(0.01)  # voxels: a ray that enters this near the volume's border was not cut


@device
def kept_ray(part: Part, ray: Ray) -> Ray:
    """A ray of the mixture in the part's voxels, between the ends of what the part keeps."""
    space, own = part.medium.space, ray_in_part(ray, part.geometry)
    kept = clipped(space, own)
    if part.side == WHOLE:
        return kept
    hole = clipped(Space(space.clearance, space.row, space.sheet, part.cutaway), own)
    if part.side == BEFORE_CUTAWAY:
        return narrowed(kept, ZERO, hole.enter)
    return narrowed(kept, select(hole.enter < NEVER, hole.leave, NEVER), NEVER)


@device
def depth_in_mask(grid: Grid, ray: Ray, place: Floats) -> Floats:
    """Positive inside. A mask is one label, with background all round."""
    return majority(corners_of(grid, locate(grid, inside(grid, along(ray.origin, ray.step, place)))), 1)


@device
def _root(front: Floats, back: Floats) -> Floats:
    return select(front > back, front, ZERO - front) / maximum(maximum(front - back, back - front), TINY)


@device
def run_in_mask(grid: Grid, ray: Ray, plane: float, last: float) -> tuple[Ray, float]:
    """The ray within the mask from `plane` on, and the plane up to which that holds: no ray enters twice before it."""
    front = depth_in_mask(grid, ray, plane)
    enter, leave = select(front > ZERO, ZERO, HUGE), front * ZERO + HUGE
    while plane < last:
        back = depth_in_mask(grid, ray, plane + STRIDE)
        entering, leaving = (front <= ZERO) & (back > ZERO), (front > ZERO) & (back <= ZERO)
        if any_ray(entering & (leave < HUGE)):
            break
        if any_ray(entering | leaving):
            guess = plane + STRIDE * _root(front, back)
            there = depth_in_mask(grid, ray, guess)
            earlier = there * back > ZERO
            place = select(
                earlier, mix(plane, guess, _root(front, there)), mix(guess, plane + STRIDE, _root(there, back))
            )
            enter, leave = select(entering, place, enter), select(leaving, place, leave)
        plane, front = plane + STRIDE, back
    return between(ray, enter, leave), plane


@device
def enters_between(ray: Ray, first: float, last: float) -> Mask:
    """Between two planes. A ray that starts at the camera has entered nothing."""
    return (ray.enter >= first) & (ray.enter < last) & (ray.enter > STRIDE)


@device
def cut_face(medium: Medium, ray: Ray, shown: Mask) -> Matter:
    """Where the ray enters, if a cut lets it in. The face's tables are laid out as for maximum intensity."""
    grid, point = medium.grid, along(ray.origin, ray.step, ray.enter)
    for axis in range(3):
        shown = shown & (point[axis] > _EDGE) & (point[axis] < grid.last[axis] - _EDGE)
    value = value_in(grid, cell_at(grid, ray, ray.enter))
    opacity, colour = classify_peak(medium.tables, fine_level(medium.tables, value))
    return Matter(select(shown, opacity, ZERO), colour, (opacity * ZERO, opacity * ZERO))
