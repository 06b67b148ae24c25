"""From a scene and a rig to a light field: the renderer, its methods and its back ends."""
