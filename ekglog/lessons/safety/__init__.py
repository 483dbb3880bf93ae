"""Says which fixes are of a kind known to be harmless. Whatever is not known is not harmless."""

from ekglog.lessons.safety.arguments import is_harmless_argument
from ekglog.lessons.safety.steps import is_harmless_step
from ekglog.lessons.safety.variants import is_harmless_variant

__all__ = ["is_harmless_argument", "is_harmless_step", "is_harmless_variant"]
