"""Where torch works, and in which precision."""

import ctypes
import platform

import torch

from aeae.formats import InputError

PRECISIONS = ("auto", "bf16", "float32")

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def choose_device(cuda_device: int | None) -> int:
    """The first GPU if there is one, unless told otherwise. -1 is the CPU."""
    if cuda_device is None:
        return 0 if torch.cuda.is_available() else -1
    check_device(cuda_device)
    return cuda_device


def check_device(cuda_device: object) -> None:
    if isinstance(cuda_device, int) and cuda_device >= torch.cuda.device_count():
        raise InputError(f"There is no GPU {cuda_device} here. -1 is the CPU.")


def choose_precision(precision: str, device: torch.device) -> str:
    """`"auto"` is bf16 on a GPU that has it, and float32 elsewhere."""
    if precision != "auto":
        return precision
    return "bf16" if device.type == "cuda" and torch.cuda.is_bf16_supported(False) else "float32"


def autocast(precision: str, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy without waiting for the device."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def reuse_freed_memory() -> None:
    """Have glibc keep large blocks for the next step.

    It otherwise returns each big tensor to the kernel, and on a CPU every step then pays to
    fault the same gradients and activations back in, page by page.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
