"""Says which fixes are of a kind known to be harmless. Whatever is not known is not harmless."""

from ekglog.advice.lessons.safety.arguments import is_harmless_argument
from ekglog.advice.lessons.safety.guards import respects_refusal
from ekglog.advice.lessons.safety.steps import is_harmless_step, is_inert
from ekglog.advice.lessons.safety.variants import drops_only_refused_options, is_harmless_variant, is_safeguard

__all__ = [
    "drops_only_refused_options",
    "is_harmless_argument",
    "is_harmless_step",
    "is_harmless_variant",
    "is_inert",
    "is_safeguard",
    "respects_refusal",
]
