"""A chain is one task hitting one error again and again. Each hit is a strike."""
