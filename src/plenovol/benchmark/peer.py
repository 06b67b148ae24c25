"""The same scenes drawn by VTK, on the CPU through OSMesa."""

import os
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.core.scene import Overlay, Scene
from plenovol.errors import InputError


class VtkPeer:
    """`mapper` is "fixed", VTK's fastest on a CPU, or "float", its OpenGL one.

    The voxels must not be sheared. Up to three overlays are drawn, and must lie on the scan's grid.
    """

    def __init__(self, scene: Scene, mapper: Literal["fixed", "float"] = "fixed") -> None:
        os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")
        try:
            import vtkmodules.vtkRenderingOpenGL2  # noqa: F401 (registers the window)
            from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindow, vtkVolume
            from vtkmodules.vtkRenderingVolume import vtkFixedPointVolumeRayCastMapper
            from vtkmodules.vtkRenderingVolumeOpenGL2 import vtkOpenGLGPUVolumeRayCastMapper
        except ImportError:
            raise InputError("the benchmark needs VTK: pip install vtk, and the system's OSMesa (libosmesa6)") from None
        from vtkmodules.vtkCommonMath import vtkMatrix4x4

        volume = scene.volume
        caster = vtkFixedPointVolumeRayCastMapper() if mapper == "fixed" else vtkOpenGLGPUVolumeRayCastMapper()
        caster.SetInputData(_image(scene))
        caster.AutoAdjustSampleDistancesOff()
        caster.SetSampleDistance(volume.spacing.min() / 2)
        if scene.projection == "maximum":
            caster.SetBlendModeToMaximumIntensity()
        placement = vtkMatrix4x4()
        placement.DeepCopy((volume.world_from_voxel / [*volume.spacing, 1]).ravel())
        actor = vtkVolume(mapper=caster, property=_property(scene), user_matrix=placement)

        self._renderer = vtkRenderer(background=scene.background)
        self._renderer.AddVolume(actor)
        self._window = vtkRenderWindow(off_screen_rendering=True, multi_samples=0)
        self._window.AddRenderer(self._renderer)
        if not self._window.SupportsOpenGL():
            raise InputError("VTK cannot draw off screen: install the system's OSMesa (libosmesa6)")

    def view(self, rig: Rig, row: int, column: int) -> NDArray[np.uint8]:
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

        camera, (width, height) = rig.camera, rig.camera.size
        eye = np.array([rig.right[column], rig.down[row]])
        slide = eye @ camera.axes[:2]
        lens = self._renderer.GetActiveCamera()
        lens.SetPosition(camera.position + slide)
        lens.SetFocalPoint(camera.target + slide)
        lens.SetViewUp(-camera.axes[1])
        lens.SetViewAngle(camera.fov)
        lens.SetWindowCenter(*(eye * rig.convergence * camera.focal_length * (-2 / width, 2 / height)))
        self._renderer.ResetCameraClippingRange()
        self._window.SetSize(width, height)
        self._window.Render()
        pixels = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return vtk_to_numpy(pixels).reshape(height, width, 3)[::-1].copy()

    def close(self) -> None:
        self._window.Finalize()


def _image(scene: Scene) -> object:
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData

    image = vtkImageData(dimensions=scene.volume.data.shape, spacing=scene.volume.spacing)
    components = [each.volume.data.ravel(order="F") for each in scene.overlays]
    image.GetPointData().SetScalars(
        numpy_to_vtk(np.column_stack([scene.volume.data.ravel(order="F"), *components]), deep=True)
    )
    return image


def _property(scene: Scene) -> object:
    from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
    from vtkmodules.vtkRenderingCore import vtkColorTransferFunction, vtkVolumeProperty

    look = vtkVolumeProperty()
    look.SetInterpolationTypeToLinear()
    for component, entry in enumerate([Overlay(scene.volume, scene.transfer, scene.opacity), *scene.overlays]):
        colour, opacity = vtkColorTransferFunction(), vtkPiecewiseFunction()
        for value, red, green, blue, alpha in entry.transfer.faded(entry.opacity).points:
            colour.AddRGBPoint(value, red, green, blue)
            opacity.AddPoint(value, alpha)
        look.SetColor(component, colour)
        look.SetScalarOpacity(component, opacity)
        look.SetScalarOpacityUnitDistance(component, entry.transfer.unit_distance)
        if (lighting := scene.lighting) and entry.lit:
            look.ShadeOn(component)
            look.SetAmbient(component, lighting.ambient)
            look.SetDiffuse(component, lighting.diffuse)
            look.SetSpecular(component, lighting.specular)
            look.SetSpecularPower(component, lighting.shininess)
    return look
