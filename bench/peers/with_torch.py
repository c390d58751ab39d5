"""PyTorch, eager and under torch.compile."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .fields import fields
from .formulas import Array, blur_by_shifts, common, inside_circle
from .peer import Peer
from .trials import trials


class Torch(Peer):
    def __init__(self, gpu: bool) -> None:
        device = torch.device("cuda" if gpu else "cpu")
        torch.set_grad_enabled(False)
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False

        def monte_carlo(draws: int, dtype: str) -> Array:
            x = torch.rand(draws, dtype=getattr(torch, dtype), device=device)
            return inside_circle(x, torch.rand_like(x)).sum()

        def blur(image: Array, weights: Array) -> Array:
            return functional.conv2d(image[None, None], weights.flip(0, 1)[None, None], padding="same")[0, 0]

        self.gpu, self.device, self.version = gpu, device, torch.__version__
        self.formulas = common(torch, torch.erf) | {
            "softmax": lambda x: torch.softmax(x, 1),
            "monte_carlo": monte_carlo,
            "sort": lambda a: torch.sort(a).values,
            "dense": lambda x, w, b: torch.tanh(torch.addmm(b, x, w)),
            "blur": blur,
            "median": lambda a: torch.quantile(a, 0.5),  # torch.median gives the lower middle element
            "gather": lambda table, indices: table[indices],
            "scatter_add": lambda bins, indices, values: bins.index_add(0, indices, values),
        }
        self.formulas |= fields(torch) | trials(torch)

    def counter(self, count: int) -> Array:
        return torch.arange(count, dtype=torch.int32, device=self.device)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(torch, dtype))

    def to_host(self, array: Array) -> Any:
        return array.cpu().numpy()

    def waiter(self) -> Callable[[], None] | None:
        return torch.cuda.current_stream().synchronize if self.gpu else None

    def trim(self) -> None:
        if self.gpu:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    def device_peak(self) -> int | None:
        return int(torch.cuda.max_memory_allocated()) if self.gpu else None


class CompiledTorch(Torch):
    def __init__(self, gpu: bool) -> None:
        from torch._inductor import cpu_vec_isa

        super().__init__(gpu)
        if not gpu and not cpu_vec_isa.pick_vec_isa():
            raise RuntimeError(
                "torch.compile found no vector instructions, so its times would be unfair to it"
            )
        # One formula serves several sizes, and past this limit it would silently run uncompiled.
        torch._dynamo.config.recompile_limit = 64
        self.formulas["blur"] = lambda image, weights: blur_by_shifts(
            functional.pad(image, (weights.shape[0] // 2,) * 4), weights
        )
        # It hands these to the eager kernels unchanged.
        for name in ("filter", "sort", "copy", "spectrum", "solve", "median"):
            del self.formulas[name]
        self.formulas = (
            {name: torch.compile(formula, dynamic=False) for name, formula in self.formulas.items()}
            | fields(torch, torch.compile)
            | trials(torch, torch.compile)
        )
