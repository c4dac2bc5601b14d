"""Where torch works, and in which precision."""

import ctypes
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from aeae.formats import InputError

PRECISIONS = ("auto", "bf16", "float32")

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_LEAST_WIDTH_FOR_BF16 = 384
"""On a CPU, casting costs a narrower model about what its products gain."""


def choose_device(cuda_device: int | None) -> int:
    """The first GPU if there is one, unless told otherwise. -1 is the CPU."""
    if cuda_device is None:
        return 0 if torch.cuda.is_available() else -1
    check_device(cuda_device)
    return cuda_device


def check_device(cuda_device: object) -> None:
    if isinstance(cuda_device, int) and cuda_device >= torch.cuda.device_count():
        raise InputError(f"There is no GPU {cuda_device} here. -1 is the CPU.")


def choose_precision(precision: str, device: torch.device, config: Any) -> str:
    """`"auto"` is the faster one on this device, for a model of this Hugging Face config."""
    if precision != "auto":
        return precision
    if device.type == "cuda":
        is_faster = torch.cuda.is_bf16_supported(False)
    else:
        is_faster = cpu_has_bf16() and getattr(config, "hidden_size", 0) >= _LEAST_WIDTH_FOR_BF16
    overflows = config.model_type == "deberta"  # the first DeBERTa masks with float32's least value
    return "bf16" if is_faster and not overflows else "float32"


def cpu_has_bf16() -> bool:
    return bool(_cpu().get("avx512_bf16"))


def onednn_is_faster() -> bool:
    """Than MKL in float32, which torch would use. MKL leaves AVX-512 unused on AMD's CPUs."""
    return bool(_cpu().get("avx512_f")) and "AMD" in _cpu().get("cpu_name", "")


@cache
def _cpu() -> dict[str, Any]:
    """What oneDNN can use here. An older torch does not say."""
    can_tell = torch.backends.mkldnn.is_available() and hasattr(torch.cpu, "get_capabilities")
    return dict(torch.cpu.get_capabilities()) if can_tell else {}


def autocast(precision: str, device: torch.device) -> AbstractContextManager[Any]:
    """Its cache of cast weights ends with the block, so a captured block casts them anew."""
    return torch.autocast(device.type, torch.bfloat16) if precision == "bf16" else nullcontext()


def attention_without_cudnn() -> AbstractContextManager[Any]:
    """cuDNN plans anew for each shape of batch, and batches of text have many."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy without waiting for the device."""
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def reuse_freed_memory() -> None:
    """Have glibc keep large blocks for the next step.

    It otherwise returns each big tensor to the kernel, and on a CPU every step then pays to
    fault the same gradients and activations back in, page by page.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
