"""The GPU back end against the CPU's, what it asks of the device, and what happens where it cannot go on."""

import gc
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from rendering.props import (
    RAINBOW,
    SURFACE,
    THREADS,
    bead,
    centred,
    cloud_scene,
    clouds,
    favour_slabs,
    oblique_camera,
    vessels,
)

import plenovol as pv
from plenovol.gpu import commands
from plenovol.gpu.adapters import Adapter, adapters
from plenovol.gpu.device import open_device
from plenovol.gpu.twins import TWINS
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import Supersampling
from plenovol.kernels.lanes import lowest
from plenovol.rendering.backends import choose, gpu_rays, gpu_scene, gpu_slabs, trial
from plenovol.rendering.backends import gpu as gpu_backend
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.fallback import GpuWithFallback
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.rendering.backends.trial import LEAST_AGREEMENT, agreement
from plenovol.rendering.methods import estimate
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.plans import March, Plan
from plenovol.rendering.methods.stopwatch import Stopwatch

CAMERA = oblique_camera(size=(37, 30))
GRID = pv.Rig.grid(CAMERA, 2, 3, 2)
ROW = pv.Rig(CAMERA, np.linspace(9, -9, 11))
SLABS = Plan(1, March.QUICK, (1, 1), 0.875)


@pytest.fixture
def backend(gpu):
    return GpuWithFallback(gpu, CpuBackend())


def drawn(backend, scene, plan, rig=GRID, tiles=None):
    canvas = Canvas(backend, PreparedScene(scene), rig, backend.blank(*rig.shape, *rig.camera.size), Stopwatch())
    canvas.draw(plan, tiles or canvas.outline.tiles)
    return backend.download(canvas.views)


def assert_agrees(backend, *job, name="gpu", **options):
    ours, theirs = (drawn(each, *job, **options) for each in (backend, CpuBackend()))
    assert backend.name == name and theirs.std() > 5 and agreement(ours, theirs) >= LEAST_AGREEMENT


SCENES = {
    "haze": cloud_scene(background=(0.1, 0.2, 0.3)),
    "glossy, 16 bits": pv.Scene(
        centred((1000 * clouds() - 400).astype(np.int16), (1.2, 0.7, -1)),
        pv.TransferFunction(SURFACE.points * (1000, 1, 1, 1, 1) - (400, 0, 0, 0, 0)),
        pv.Lighting(0.1, 0.6, 0.8, 10, (1, 0.5, 1)),
        clip_planes=[pv.ClipPlane((1, 2, 0), (-1, -1, 0.3))],
    ),
    "specks": pv.Scene(centred(vessels(40, 8), (0.6, 0.6, 0.6)), THREADS, None),
    "gradient opacity": pv.Scene(
        centred(clouds()), pv.TransferFunction(RAINBOW.points, gradient_opacity=[[0.03, 0], [0.09, 1]])
    ),
    "maximum": cloud_scene(projection="maximum", background=(0, 0.1, 0.2)),
}
PLANS = {
    "rays": (Plan(), GRID),
    "slabs": (SLABS, GRID),
    "a row from two key views": (Plan(2, March.CONVERGED, (2, 1), 1.1), ROW),
}


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("scene", SCENES)
def test_views_are_within_a_grey_level_of_the_cpus(backend, scene, plan):
    assert_agrees(backend, SCENES[scene], *PLANS[plan])


@pytest.mark.parametrize("scale", [0.5, 2, 3])
def test_slabs_of_another_size(backend, scale):
    rig = pv.Rig.grid(replace(CAMERA, size=(23, 14)), 2, 2, 2)
    assert_agrees(backend, SCENES["haze"], SLABS._replace(scale=scale), rig)


def test_what_is_near_the_camera_is_cast_over_slabs(backend):
    scene = pv.Scene(centred(clouds((30, 60, 30), 3)), pv.TransferFunction(RAINBOW.points, 8), None)
    assert_agrees(backend, scene, SLABS, pv.Rig.grid(pv.Camera((1, 25, 2), (0, -10, 0), size=(24, 20)), 2, 2, 1))


def test_views_that_shift_too_far_apart_to_share_a_line(backend):
    rig = pv.Rig(replace(CAMERA, size=(150, 4), fov=0.6), np.linspace(-8, 8, 5), parallel=True)
    assert_agrees(backend, replace(SCENES["haze"], lighting=None), SLABS._replace(spacing=4), rig)


def test_what_a_plate_hides_from_the_key_view_still_shows_in_the_others(backend):
    data = np.zeros((40, 41, 40))
    data[12:28, 36:40, 12:28], data[:, 1:5] = 1, 0.55 + 0.3 * clouds((40, 4, 40))
    rig = pv.Rig(pv.Camera((0, 80, 0), (0, 0, 0), size=(48, 40)), (-22, 22), (-15, 15))
    assert_agrees(backend, pv.Scene(centred(data), pv.TransferFunction(RAINBOW.points, 0.2), None), SLABS, rig)


def test_redrawing_a_tile_keeps_the_rest(backend):
    canvas = Canvas(backend, PreparedScene(SCENES["haze"]), GRID, backend.blank(2, 3, 37, 30), Stopwatch())
    canvas.draw(SLABS, canvas.outline.tiles)
    before = backend.download(canvas.views).copy()
    canvas.draw(Plan(), [Tile(16, 8, 9, 7)])
    changed = (backend.download(canvas.views) != before).any(axis=(0, 1, 4))
    assert changed[8:15, 16:25].any() and changed.sum() == changed[8:15, 16:25].sum()


@pytest.mark.parametrize("plan", [Plan(), SLABS], ids=["rays", "slabs"])
def test_a_scene_with_everything_in_it(backend, plan):
    colours = (255 * np.stack([clouds(seed=seed) for seed in (1, 2, 3)], axis=-1)).astype(np.uint8)
    odd = np.arange(1000) % 2
    stripes = pv.TransferFunction(np.column_stack([np.linspace(150, 255, 1000), odd, 0 * odd, 1 - odd, 0.3 * odd]))
    scene = pv.Scene(
        centred(clouds(), colors=colours),
        RAINBOW,
        pv.Lighting(occlusion=1),
        opacity=0.5,
        overlays=[pv.Overlay(centred((255 * clouds((9, 10, 11), seed=7)).astype(np.uint8), (2, 2, 2)), stripes)],
        labels=pv.Segmentation(centred((clouds(seed=3) > 0.7).astype(np.uint8) + (clouds(seed=4) > 0.8))),
        mask=centred(bead((20, 20, 20), (0, 0, 0), 11) > 0.5),
        cutaway=((0, 0, 0), (30, 30, 30)),
        cut_face=pv.TransferFunction([[0, 0, 0, 0, 1], [1, 1, 1, 1, 1]]),
    )
    assert_agrees(backend, scene, plan, pv.Rig.grid(replace(CAMERA, size=(28, 24), fov=24), 1, 2, 2))


@pytest.fixture(scope="module")
def setup():
    return set_up_rays(PreparedScene(SCENES["glossy, 16 bits"]), pv.Rig.grid(CAMERA, 2, 3, 2))


def both(backend, method, *arguments):
    results = [getattr(each, method)(*arguments) for each in (backend, CpuBackend())]
    assert backend.name == "gpu"
    return results


def assert_close(ours, theirs, within):
    """But for the odd ray that rounding sends another way."""
    assert ours.shape == theirs.shape and np.isclose(ours, theirs, rtol=0, atol=within).mean() >= LEAST_AGREEMENT


def test_probes_and_squares(backend, setup, monkeypatch):
    monkeypatch.setattr(gpu_rays, "MOST_RAY_BYTES", 20_000)  # so that they take several runs
    rng = np.random.default_rng(0)
    views, pixels = rng.integers(0, 6, 30), rng.integers(8, 24, (30, 2))
    patterns = rng.random((4, 3, 32), np.float32)
    (colours, work), (expected, expected_work) = both(backend, "probe", setup, views, pixels, patterns)
    assert_close(colours, expected, 1 / 255)
    assert expected.std() > 0.1 and np.mean(work == expected_work) > 0.9
    assert_close(*both(backend, "probe_means", setup, views, pixels, patterns), 1 / 255)
    plain, adaptive = (
        both(backend, "cast_squares", setup, views, pixels, Supersampling(2, rays, 0.5)) for rays in (2, 6)
    )
    assert_close(*adaptive, 1 / 255)
    assert 0 < (plain[0] != adaptive[0]).any(axis=(1, 2, 3)).mean() < 1


def test_depth_moments(backend):
    setup = set_up_rays(PreparedScene(SCENES["haze"]), pv.Rig(CAMERA))
    (image, moments), (expected_image, expected) = both(backend, "depth_moments", setup)
    assert agreement(image, expected_image) >= LEAST_AGREEMENT and np.isinf(expected).any()
    assert_close(moments, expected, 2e-3)


@pytest.mark.parametrize(
    "warp",
    [pv.Warp(), pv.Warp(mapping="forward"), pv.Warp(mapping="backward", interpolation="nearest", border="black")],
    ids=["projected", "forward", "backward"],
)
def test_warps(gpu, warp, monkeypatch):
    monkeypatch.setattr(gpu_backend, "MOST_PIECE_BYTES", 7000)  # two views are warped at a time
    rng, views = np.random.default_rng(0), []
    image, disparity = rng.integers(0, 256, (21, 37, 3), np.uint8), rng.uniform(-1, 0, (21, 37))
    disparity[5:15, 10:20] = 2.3
    for backend in GpuWithFallback(gpu, CpuBackend()), CpuBackend():
        own = backend.blank(2, 3, 37, 21)
        backend.warp(image, disparity, np.array([-2, 0, 1.5]), np.array([0, 3]), warp, own)
        views.append((backend.name, backend.download(own)))
    assert views[0][0] == "gpu" and agreement(views[0][1], views[1][1]) >= LEAST_AGREEMENT


def test_interleaving(backend):
    rng = np.random.default_rng(0)
    views, phases = (
        rng.integers(0, 256, (5, 9, 7, 3), np.uint8),
        (rng.random((2, 21, 3), np.float32), rng.random(26, np.float32)),
    )
    points = np.linspace(0, 6, 21, dtype=np.float32), np.linspace(0, 8, 26, dtype=np.float32)
    assert agreement(*both(backend, "interleave", views, phases, points)) == 1


@pytest.mark.parametrize("options", [{}, {"quality": "draft"}, {"method": "direct"}, {"method": "warp"}], ids=str)
def test_an_ordinary_frame_takes_three_submissions_and_allocates_nothing(gpu, options, monkeypatch):
    monkeypatch.setattr(estimate, "_PROBES", (600, 600))
    renderer = favour_slabs(pv.Renderer(cloud_scene(lighting=None), device="gpu"))
    renderer.render(pv.Rig.grid(oblique_camera(59, (32, 32)), 4, 4), **options)
    before = asdict(renderer.backend.counters)
    field = renderer.render(pv.Rig.grid(oblique_camera(60, (32, 32)), 4, 4), **options)
    used = {name: count - before[name] for name, count in asdict(renderer.backend.counters).items()}
    assert 2 <= used["submissions"] == used["read_backs"] <= 3 and used["allocations"] == 0
    assert used["uploaded_bytes"] < 100_000 and used["downloaded_bytes"] < field.views.nbytes + 100_000
    assert renderer.backend.name == "gpu" and ("layers" in field.times) == ("method" not in options)


def test_a_volume_stays_on_the_device_for_as_long_as_it_is_drawn(gpu):
    scene = pv.Scene(centred(clouds((120, 120, 120))), RAINBOW)
    renderer, rig = pv.Renderer(scene, device="gpu"), pv.Rig(oblique_camera(400, (4, 4)))
    counters, volumes = renderer.backend.counters, renderer.backend._gpu.commands.memory._volumes

    def uploaded(scene):
        renderer.scene, before = scene, counters.uploaded_bytes
        renderer.backend.look(set_up_rays(renderer.prepared, rig), NO_DEPTH)
        return counters.uploaded_bytes - before

    assert uploaded(scene) > 4 * 120**3 > uploaded(replace(scene, transfer=SURFACE)) > 2e6
    assert uploaded(replace(renderer.scene, lighting=None)) < 2e4
    uploaded(cloud_scene())
    gc.collect()
    assert len(volumes) == 1


def test_changing_the_look_again_and_again_leaves_no_stale_table(gpu):
    renderer, rig = pv.Renderer(scene := cloud_scene(), device="gpu"), pv.Rig(oblique_camera(size=(8, 8)))
    for opacity in np.linspace(0.1, 1, 6):
        renderer.scene = replace(scene, opacity=opacity)
        (ours, _), (theirs, _) = both(renderer.backend, "look", set_up_rays(renderer.prepared, rig), NO_DEPTH)
        assert agreement(ours, theirs) == 1
    assert renderer.backend.counters.allocated_bytes < 40e6


@pytest.mark.parametrize("plan", [Plan(2), SLABS._replace(spacing=0.3)], ids=["rays", "slabs"])
def test_work_that_is_split_to_fit_the_limits_gives_the_same_views(gpu, backend, plan, monkeypatch):
    job = SCENES["haze"], plan, pv.Rig.grid(replace(CAMERA, fov=12), 2, 3, 2)
    whole = drawn(backend, *job)
    for module, name, value in (
        (commands, "MOST_STEPS_PER_DISPATCH", 1 << 13),
        (commands, "MOST_STEPS_PER_SUBMISSION", 1 << 17),
        (gpu_rays, "MOST_RAY_BYTES", 100_000),
        (gpu_backend, "MOST_PIECE_BYTES", 5000),
        (gpu_slabs, "MOST_POOL_BYTES", 100_000),
        (gpu_slabs, "USUAL_FILL", 0.01),  # too little, so it has to start again
    ):
        monkeypatch.setattr(module, name, value)
    small = GpuWithFallback(gpu, CpuBackend())
    assert agreement(drawn(small, *job), whole) >= LEAST_AGREEMENT and small.name == "gpu"
    assert small.counters.submissions > small.counters.read_backs > backend.counters.read_backs == 1
    assert small.counters.dispatches > 4 * backend.counters.dispatches
    assert (small._gpu.slabs.fill == 1) == bool(plan.keys)


def test_nothing_of_an_earlier_frame_shows(backend):
    first, _, again = (drawn(backend, SCENES[name], SLABS) for name in ("specks", "haze", "specks"))
    assert np.array_equal(first, again) and backend.name == "gpu"


def test_a_volume_too_large_to_index_by_shifts(backend, monkeypatch):
    monkeypatch.setattr(gpu_scene, "MOST_INDEX", 1000)
    assert_agrees(backend, SCENES["haze"], Plan(), pv.Rig(CAMERA))


@pytest.fixture
def notes(caplog):
    return lambda: [record.getMessage() for record in caplog.records if record.name.startswith("plenovol")]


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ("max-texture-dimension-3d", "cannot hold a volume that is over 5 voxels long"),
        ("max-texture-array-layers", "cannot hold 6 views of 37 x 30 pixels"),
        ("max-storage-buffer-binding-size", "MB in one buffer"),
    ],
)
def test_past_a_limit_the_cpu_draws_with_a_note(gpu, backend, limit, reason, monkeypatch, notes):
    monkeypatch.setitem(open_device(gpu).limits, limit, 5)
    assert_agrees(backend, SCENES["haze"], Plan(), name="cpu")
    (note,) = notes()
    assert reason in note and note.endswith("so the CPU renders instead")


def test_too_little_memory(gpu, backend, monkeypatch, notes):
    def refuse(**_):
        raise sys.modules["wgpu"].GPUOutOfMemoryError("Not enough memory left")

    monkeypatch.setattr(open_device(gpu).native, "create_texture", refuse)
    assert_agrees(backend, SCENES["haze"], SLABS._replace(scale=0.5), name="cpu")
    assert notes() == ["the GPU has too little memory, so the CPU renders instead"]


def test_maths_that_cannot_be_translated(gpu, monkeypatch, notes):
    monkeypatch.setitem(TWINS, lowest, np.min)
    assert_agrees(GpuWithFallback(replace(gpu, name="fresh"), CpuBackend()), SCENES["haze"], Plan(), name="cpu")
    assert "cannot draw this scene (" in notes()[0]


def test_a_device_that_is_lost_between_two_rounds_of_drawing(gpu, notes):
    adapter = replace(gpu, name="to be lost")
    backend, image = GpuWithFallback(adapter, CpuBackend()), np.full((30, 37, 3), 77, np.uint8)
    canvas = Canvas(backend, PreparedScene(SCENES["haze"]), GRID, backend.blank(2, 3, 37, 30), Stopwatch())
    backend.warp(image, np.zeros((30, 37)), np.zeros(3), np.zeros(2), pv.Warp(mapping="backward"), canvas.views)
    assert (backend.download(canvas.views) == 77).all() and backend.name == "gpu"
    open_device(adapter).native.destroy()
    canvas.draw(Plan(), [Tile(0, 0, 16, 30)])
    views = backend.download(canvas.views)
    assert np.array_equal(views[..., :16, :], drawn(CpuBackend(), SCENES["haze"], Plan())[..., :16, :])
    assert (views[..., 16:, :] == 77).all() and "is lost" in notes()[0]
    assert GpuWithFallback(adapter, CpuBackend()).name == "gpu"  # a new renderer opens it afresh


def test_a_ray_that_the_driver_may_cut_short_is_never_drawn_wrong(backend, notes):
    """Only lavapipe limits a shader's loops."""
    transfer = pv.TransferFunction([[0, 1, 0, 0, 2e-4], [0.9, 1, 0, 0, 2e-4], [1, 0, 1, 0, 1]])
    data = np.zeros((2, 2000, 2))
    data[:, :2] = 1
    setup = set_up_rays(
        PreparedScene(pv.Scene(centred(data, (99, 1, 99)), transfer, None)),
        pv.Rig(pv.Camera((0, 3000, 0), (0, 0, 0), fov=0.1, size=(1, 1))),
        March.FINE.value._replace(strides_per_voxel=12),
    )
    (ours, _), (theirs, _) = (each.look(setup, NO_DEPTH) for each in (backend, CpuBackend()))
    assert agreement(ours, theirs) == 1 and theirs[0, 0, 1] > 20
    assert backend.name == "gpu" or "cuts long rays short" in notes()[0]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sets the adapters that are found."""

    def install(*found):
        monkeypatch.setattr(choose, "adapters", lambda: found)
        for function in choose.best_adapter, choose._trusted_adapter:
            function.cache_clear()

    monkeypatch.setattr(trial, "user_cache_path", lambda _: tmp_path)
    yield install
    install()


def test_a_software_adapter_is_taken_only_by_name_and_with_a_note(gpu, machine, monkeypatch, notes):
    monkeypatch.setattr(choose, "AUTO_MAY_TAKE_GPU", True)
    machine(replace(gpu, kind="software"))
    assert choose.choose_backend("auto").name == "cpu" and not notes()
    assert [choose.choose_backend("gpu").name for _ in range(2)] == ["gpu"] * 2
    assert len(notes()) == 1 and "emulated" in notes()[0]


def test_auto_stays_on_the_cpu_and_loads_no_driver(machine, monkeypatch):
    machine(Adapter("A card", "discrete", "Vulkan", "1.0", None))
    monkeypatch.setattr(choose, "adapters", None)
    assert choose.choose_backend().name == "cpu"


def test_once_allowed_auto_tries_each_adapter_and_driver_once(gpu, machine, monkeypatch, notes):
    trials, agrees = [], trial._agrees
    monkeypatch.setattr(trial, "_agrees", lambda adapter: trials.append(adapter.driver) or agrees(gpu))
    for module, name, value in (choose, "AUTO_MAY_TAKE_GPU", True), (trial, "VOXELS", 48), (trial, "PIXELS", 24):
        monkeypatch.setattr(module, name, value)

    def chosen(driver):
        machine(replace(gpu, kind="discrete", driver=driver))
        return choose.choose_backend().name

    assert [chosen("good"), chosen("good")] == ["gpu", "gpu"] and not notes()
    monkeypatch.setattr(gpu_backend.GpuBackend, "layers", lambda *_: None)
    assert [chosen("bad"), chosen("bad"), chosen("good")] == ["cpu", "cpu", "gpu"]
    assert trials == ["good", "bad"] and "does not draw what the CPU draws" in notes()[0]


def test_info_lists_the_devices(command, machine):
    machine(Adapter("A card", "discrete", "Vulkan", "1.0", None), Adapter("A chip", "integrated", "Metal", "", None))
    status, printed = command("info --devices")
    lines = ["gpu   A card (discrete, Vulkan, 1.0)", "      A chip (integrated, Metal), not used", "auto  cpu"]
    assert status == 0 and printed.splitlines()[1:] == lines


def test_with_no_driver_or_no_extra_the_cause_is_named(command, machine, monkeypatch):
    np.save("scan.npy", clouds())
    machine()
    assert "gpu   none: no Vulkan" in command("info --devices")[1]
    status, printed = command("render scan.npy --device gpu -o views.npz")
    assert status == 1 and "no GPU was found" in printed
    monkeypatch.setattr(choose, "adapters", adapters.__wrapped__)
    monkeypatch.setitem(sys.modules, "wgpu", None)
    for line in "info --devices", "render scan.npy --device gpu -o views.npz":
        assert 'pip install ".[gpu]"' in command(line)[1]
