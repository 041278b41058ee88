"""Generalised pattern search."""

from dataclasses import dataclass

import numpy as np

from kernelcast.search.protocol import Cube, Steps


@dataclass(frozen=True)
class Pattern:
    """Poll one mesh step each way on each axis. Move and widen the mesh on success; halve it on failure.

    It starts where an earlier search ended, or at the centre. It stops on a mesh under `least_mesh`, or on a
    success that lowers the loss by less than `tolerance` of itself.
    """

    mesh: float = 0.25
    expansion: float = 2.0
    least_mesh: float = 0.004
    tolerance: float = 0.0
    budget: int = 80

    def steps(self, cube: Cube) -> Steps:
        x = np.full(cube.dimensions, 0.5) if cube.start is None else cube.start
        loss, mesh = float((yield x[None])[0]), self.mesh
        directions = np.vstack([np.eye(cube.dimensions), -np.eye(cube.dimensions)])
        while mesh >= self.least_mesh:
            # Rounding makes a step there and back land on the very point, which then costs nothing.
            poll = np.where(directions, (x + mesh * directions).clip(0, 1).round(12), x)
            losses = yield poll
            if losses.min() >= loss:
                mesh /= 2
            elif loss - losses.min() < self.tolerance * abs(loss):
                return
            else:
                x, loss, mesh = poll[losses.argmin()], float(losses.min()), min(mesh * self.expansion, 0.5)
