"""The terms of use that go wherever a model's graph is written."""

from ..graph.terms import attach_terms, terms_of

__all__ = ["attach_terms", "terms_of"]
