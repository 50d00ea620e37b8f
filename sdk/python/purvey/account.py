"""The caller.

The host shares a cached result only among callers who would answer alike, so ask as little as
you need: `has_role` keeps one result per answer, `id` one per account.
"""

from wit.imports.purvey.provider_v0_1.account import claim, has_role, has_scope, id

__all__ = ["claim", "has_role", "has_scope", "id"]
