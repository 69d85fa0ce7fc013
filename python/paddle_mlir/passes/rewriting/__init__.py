"""Rewriting by patterns, for users' passes and for ours."""

from paddle_mlir.passes.rewriting.drivers import rewrite_greedily, rewrite_once, rewrite_to_fixpoint
from paddle_mlir.passes.rewriting.patterns import Pattern, pattern
from paddle_mlir.passes.rewriting.rewriter import Rewriter

__all__ = [
    "Pattern",
    "Rewriter",
    "pattern",
    "rewrite_greedily",
    "rewrite_once",
    "rewrite_to_fixpoint",
]
