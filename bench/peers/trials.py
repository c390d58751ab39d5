"""The workloads of bench/trials.c, in the spelling that the libraries share."""

from typing import Any

from .fields import Compiler, Repeater, repeated, unchanged
from .formulas import Array, Formula

LORENZ_STEPS = 200


def trials(xp: Any, compiled: Compiler = unchanged, repeat: Repeater | None = None) -> dict[str, Formula]:
    """A library that can compile a whole loop gives `repeat`; for the others each step is compiled."""

    def adam(weights: Array, gradient: Array, mean: Array, power: Array) -> Any:
        mean = 0.9 * mean + (1 - 0.9) * gradient
        power = 0.999 * power + (1 - 0.999) * (gradient * gradient)
        return weights - 1e-3 * (mean / (xp.sqrt(power) + 1e-8)), mean, power

    def advection(q: Array, u: Array, v: Array) -> Array:
        here, u, v = q[1:-1, 1:-1], u[1:-1, 1:-1], v[1:-1, 1:-1]
        across = u * xp.where(u > 0, here - q[1:-1, :-2], q[1:-1, 2:] - here)
        return here - 0.25 * (across + v * xp.where(v > 0, here - q[:-2, 1:-1], q[2:, 1:-1] - here))

    def flow(x: Array, y: Array, z: Array) -> Any:
        return x + 0.002 * (10 * (y - x)), y + 0.002 * (x * (28 - z) - y), z + 0.002 * (x * y - 8 / 3 * z)

    def density(points: Array, samples: Array) -> Array:
        return xp.exp(-0.5 * ((points[:, None] - samples) / 0.2) ** 2).mean(1)

    def bonds(cash: Array, rate: Array, years: Array) -> Array:
        return (cash * (1 + rate[:, None]) ** -years).sum(1)

    def focal_loss(score: Array, label: Array) -> Array:
        chance = 1 / (1 + xp.exp(-score))
        right = xp.where(label > 0.5, chance, 1 - chance)
        return ((1 - right) ** 2 * xp.log(right)).mean()

    def ruin(gains: Array) -> Array:
        return xp.amin(xp.cumsum(gains - 0.49, 1), 1)

    def pearson(a: Array, b: Array) -> Array:
        a, b = a - a.mean(1)[:, None], b - b.mean(1)[:, None]
        return (a * b).sum(1) / xp.sqrt((a * a).sum(1) * (b * b).sum(1))

    def beams(angle: Array, place: Array, weight: Array) -> Array:
        phase = xp.sin(angle[:, None]) * place
        return (xp.cos(phase) * weight).sum(1) ** 2 + (xp.sin(phase) * weight).sum(1) ** 2

    def spheres(rays: Array, centres: Array) -> Array:
        along = (rays[:, None] * centres).sum(2) / xp.sqrt((rays * rays).sum(1))[:, None]
        inside = along * along - ((centres * centres).sum(1) - 1)
        return xp.amin(along - xp.sqrt(abs(inside) + 0.25), 1)

    plain: list[Formula] = [adam, advection, density, bonds, focal_loss, ruin, pearson, beams, spheres]
    lorenz = compiled(repeat(LORENZ_STEPS, flow)) if repeat else repeated(LORENZ_STEPS, compiled(flow))
    return {formula.__name__: compiled(formula) for formula in plain} | {"lorenz": lorenz}
