"""The registered model and readers, the forward pass that skips padding, and archives."""

import aeae.compat  # noqa: F401
