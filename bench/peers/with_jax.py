"""JAX, with every workload under jax.jit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from .fields import fields
from .formulas import ROW_STEPS, Array, Formula, blur_by_shifts, common, inside_circle
from .peer import Input, Peer, Workload
from .trials import trials


@partial(jax.jit, static_argnums=(1, 2))
def count_inside(key: Array, draws: int, dtype: str) -> Array:
    x, y = jax.random.uniform(key, (2, draws), dtype)
    return inside_circle(x, y).sum(dtype="int32")


@jax.jit
def count_kept(a: Array) -> Array:
    return (a > 0.5).sum(dtype="int32")


@partial(jax.jit, static_argnums=1)
def pack_kept(a: Array, count: int) -> Array:
    """Shapes under jit are static, so a filter takes two calls: one counts, and this one packs."""
    keep = a > 0.5
    return (
        jnp.zeros(count, a.dtype)
        .at[jnp.where(keep, keep.cumsum(dtype="int32") - 1, count)]
        .set(a, mode="drop")
    )


@partial(jax.jit, donate_argnums=0)
def row_updates(u: Array, source: Array) -> Array:
    return jax.lax.fori_loop(1, ROW_STEPS + 1, lambda row, u: u.at[row].set(0.5 * u[row - 1] + source), u)


def repeated(count: int, step: Formula) -> Formula:
    return lambda *state: jax.lax.fori_loop(0, count, lambda _, now: step(*now), state)


class Jax(Peer):
    def __init__(self, gpu: bool) -> None:
        jax.config.update("jax_platforms", "cuda" if gpu else "cpu")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        formulas: dict[str, Formula] = common(jnp, jax.scipy.special.erf) | {
            "softmax": lambda x: jax.nn.softmax(x, 1),
            "sort": lambda a: jnp.sort(a, stable=False),
            "blur": lambda image, weights: blur_by_shifts(jnp.pad(image, weights.shape[0] // 2), weights),
            "gather": lambda table, indices: table[indices],
            "scatter_add": lambda bins, indices, values: bins.at[indices].add(values),
        }
        del formulas["copy"]
        self.xp, self.version = jnp, jax.__version__
        self.formulas = {name: jax.jit(formula) for name, formula in formulas.items()} | {
            "monte_carlo": partial(count_inside, jax.random.key(1)),
            "filter": lambda a: pack_kept(a, count_kept(a).item()),
            "row_updates": row_updates,
        }
        self.formulas |= fields(jnp, jax.jit, repeated) | trials(jnp, jax.jit, repeated)
        self.generate_at_once = jax.jit(self.generate, static_argnums=(0, 1))

    def make_input(self, spec: Input) -> Array:
        arguments = tuple(spec["shape"]), spec["dtype"], spec["seed"], spec["low"], spec["span"]
        return self.generate_at_once(*arguments).block_until_ready()

    def bind(self, workload: Workload, arguments: list[Any]) -> Callable[[], Any]:
        formula = self.formulas[workload["formula"]]

        def evaluate() -> Any:
            result = formula(*arguments)
            # The outputs of one call become ready together.
            (result[-1] if isinstance(result, tuple) else result).block_until_ready()
            return result

        def evaluate_in_place() -> Any:
            arguments[0] = evaluate()
            return arguments[0]

        if workload["read_back"]:
            return super().bind(workload, arguments)
        return evaluate_in_place if formula is row_updates else evaluate
