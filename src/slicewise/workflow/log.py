"""Messages and progress bars for scripts and evaluators, on standard error."""

from slicewise.sdk.log import error, info, progress_bar, success, warn

__all__ = ["error", "info", "progress_bar", "success", "warn"]
