from itertools import count

from accounts.models import User

_numbers = count(1)


def make_user(role="researcher", username=None, password=None, **fields):
    username = username or f"{role}{next(_numbers)}"
    return User.objects.create_user(username, password=password, role=role, **fields)
