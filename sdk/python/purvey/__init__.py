"""Write a Purvey resource provider.

    from purvey import account, provider

    @provider.resource("users://{user_id}", access=lambda: account.has_role("staff"))
    def user(user_id: int) -> dict[str, str]:
        '''One user's profile.'''
        return load(user_id)

`from purvey import http, sql` adds those capabilities. Granted folders are ordinary files.
"""

from . import account, provider
from ._model import Annotations, Cache, Content, Icon, InvalidRequest, Range, Resource, Result, Tool

__all__ = [
    "Annotations",
    "Cache",
    "Content",
    "Icon",
    "InvalidRequest",
    "Range",
    "Resource",
    "Result",
    "Tool",
    "account",
    "provider",
]
